fn main() -> Result<(), Box<dyn std::error::Error>> {
    const ROOT: &str = "../../proto";
    println!("cargo::rerun-if-changed={ROOT}");
    let files = protox::compile(["throng/cluster/v1/services.proto", "throng/cluster/v1/store.proto"], [ROOT])?;
    tonic_prost_build::configure()
        .bytes(".")
        .type_attribute(".throng.cluster.v1.Epoch", "#[derive(PartialOrd, Ord)]")
        .type_attribute(".throng.cluster.v1.ZoneId", "#[derive(PartialOrd, Ord)]")
        .compile_fds(files)?;
    Ok(())
}
