fn main() -> Result<(), Box<dyn std::error::Error>> {
    const ROOT: &str = "../../proto";
    println!("cargo::rerun-if-changed={ROOT}");
    let files = ["services", "store", "operator"].map(|name| format!("throng/cluster/v1/{name}.proto"));
    let files = protox::compile(files, [ROOT])?;
    tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .boxed(".throng.cluster.v1.Input.trace")
        .type_attribute(".throng.cluster.v1.Epoch", "#[derive(PartialOrd, Ord)]")
        .type_attribute(".throng.cluster.v1.ZoneId", "#[derive(PartialOrd, Ord)]")
        .compile_fds(files)?;
    Ok(())
}
