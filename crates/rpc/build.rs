fn main() -> Result<(), Box<dyn std::error::Error>> {
    const ROOT: &str = "../../proto";
    println!("cargo::rerun-if-changed={ROOT}");
    let files =
        ["services", "store", "operator"].map(|name| format!("throng/cluster/v1/{name}.proto"));
    let stored = ["character", "object"].map(|name| format!("throng/stored/v1/{name}.proto"));
    let files = protox::compile(files.iter().chain(&stored), [ROOT])?;
    let public = protox::Compiler::new([ROOT])?
        .include_imports(true)
        .include_source_info(true)
        .open_file("throng/v1/game.proto")?
        .encode_file_descriptor_set();
    std::fs::write(
        std::path::Path::new(&std::env::var("OUT_DIR")?).join("public.bin"),
        public,
    )?;
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .boxed(".throng.cluster.v1.Input.trace")
        .type_attribute(".throng.cluster.v1.Epoch", "#[derive(PartialOrd, Ord)]")
        .type_attribute(".throng.cluster.v1.ZoneId", "#[derive(PartialOrd, Ord)]")
        .message_attribute(".throng.cluster.v1.FactKey", "#[derive(PartialOrd, Ord)]")
        .compile_fds(files)?;
    Ok(())
}
