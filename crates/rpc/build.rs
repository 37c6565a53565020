//! Generates the gRPC clients, servers and messages from `proto/`.

use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const ROOT: &str = "../../proto";
    println!("cargo::rerun-if-changed={ROOT}");

    let public = protox::Compiler::new([ROOT])?
        .include_imports(true)
        .include_source_info(true)
        .open_file("throng/v1/game.proto")?
        .encode_file_descriptor_set();
    let out = std::env::var("OUT_DIR")?;
    std::fs::write(Path::new(&out).join("public.bin"), public)?;

    let names = [
        "cluster/v1/services",
        "cluster/v1/store",
        "cluster/v1/operator",
        "v1/game",
    ];
    let files = names.map(|name| format!("throng/{name}.proto"));
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .boxed(".throng.cluster.v1.Input.trace")
        .boxed(".throng.cluster.v1.RegistryEntry.body.level")
        .boxed(".throng.cluster.v1.ResultItem.item.single")
        .compile_fds(protox::compile(files, [ROOT])?)?;
    Ok(())
}
