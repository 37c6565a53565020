//! What each crate may link.

use std::process::Command;

#[track_caller]
fn assert_links(package: &str, wanted: &str, unwanted: &[&str]) {
    let mut tree = Command::new(env!("CARGO"));
    let output = tree
        .args([
            "tree", "--locked", "--edges", "normal", "--prefix", "none", "-p", package,
        ])
        .output()
        .unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let links = |name: &str| {
        listing
            .lines()
            .any(|line| line.split(' ').next() == Some(name))
    };
    assert!(links(wanted), "{}", String::from_utf8_lossy(&output.stderr));
    unwanted
        .iter()
        .for_each(|name| assert!(!links(name), "{package} links {name}"));
}

#[test]
fn the_gateway_links_no_physics() {
    assert_links(
        "throng-gateway",
        "throng-netcode",
        &["throng-collision", "throng-movement", "rapier3d", "parry3d"],
    );
}

#[test]
fn the_client_links_no_importer_authority_or_async_runtime() {
    assert_links(
        "throng-client",
        "rapier3d",
        &[
            "throng-level",
            "throng-authority",
            "tokio",
            "actix",
            "tonic",
        ],
    );
}
