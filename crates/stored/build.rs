//! Generates the types of the stored format from `proto/throng/stored`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const ROOT: &str = "../../proto";
    println!("cargo::rerun-if-changed={ROOT}/throng/stored");
    let files = ["character", "object"].map(|name| format!("throng/stored/v1/{name}.proto"));
    prost_build::Config::new()
        .btree_map(["."])
        .compile_fds(protox::compile(files, [ROOT])?)?;
    Ok(())
}
