//! The C interface to the client library, from which `include/throng.h` is generated. The comment
//! at the top of that header gives the rules for callers.

// Each unsafe function has the same contract: a pointer is null, or points to as many items as are
// claimed.
#![allow(clippy::missing_safety_doc)]

pub mod body;
pub mod client;
pub mod event;
pub mod instance;
pub mod level;
/// cbindgen:ignore
#[cfg(target_family = "wasm")]
mod memory;
mod pointers;
pub mod simulation;
pub mod socketless;
pub mod status;
mod transport;
pub mod values;

#[cfg(test)]
mod tests {
    #[test]
    fn the_header_is_current() {
        let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
        let mut header = Vec::new();
        cbindgen::Builder::new()
            .with_config(config)
            .with_src("src/lib.rs")
            .generate()
            .unwrap()
            .write(&mut header);
        if std::env::var_os("THRONG_BLESS").is_some() {
            std::fs::write("include/throng.h", &header).unwrap();
        }
        let committed = std::fs::read_to_string("include/throng.h").unwrap();
        let header = String::from_utf8(header).unwrap();
        assert!(
            committed.lines().eq(header.lines()),
            "run THRONG_BLESS=1 cargo test -p throng-c"
        );
    }
}
