//! Checks the rules of the code map in `docs/architecture.md`: what each crate may link, and what
//! the services' logic may import.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What only a service's shell, in its `io` folder, may use.
const SHELL_ONLY: [&str; 8] = [
    "tonic",
    "prost",
    "throng_rpc",
    "throng_stored",
    "throng_store",
    "tokio",
    "tokio_util",
    "actix",
];

#[track_caller]
fn assert_links(package: &str, wanted: &str, unwanted: &[&str]) {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--locked", "--edges", "normal", "--prefix", "none"])
        .args(["-p", package])
        .output()
        .unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let links = |name: &str| {
        listing
            .lines()
            .any(|line| line.split(' ').next() == Some(name))
    };
    assert!(links(wanted), "{}", String::from_utf8_lossy(&output.stderr));
    for name in unwanted {
        assert!(!links(name), "{package} links {name}");
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}

/// The crates of [`SHELL_ONLY`] that a file names outside its comments.
fn shell_crates_in(file: &Path) -> Vec<&'static str> {
    let text = fs::read_to_string(file).unwrap();
    let words: Vec<_> = text
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .collect();
    SHELL_ONLY
        .into_iter()
        .filter(|name| words.contains(name))
        .collect()
}

#[test]
fn no_file_of_the_gateways_or_the_zone_hosts_logic_imports_grpc_protobuf_or_an_async_runtime() {
    for service in ["gateway", "zone"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{service}/src"));
        let (shell, logic): (Vec<_>, Vec<_>) = files_under(&source)
            .into_iter()
            .partition(|file| file.starts_with(source.join("io")));
        // The shell does use tonic, which shows that the search can find something.
        assert!(
            shell
                .iter()
                .any(|file| shell_crates_in(file).contains(&"tonic"))
        );
        assert!(!logic.is_empty());
        for file in logic {
            assert_eq!(shell_crates_in(&file), [""; 0], "in {}", file.display());
            let imports_shell = fs::read_to_string(&file).unwrap().contains("crate::io");
            assert!(!imports_shell, "{} imports the shell", file.display());
        }
    }
}

#[test]
fn the_crates_under_that_logic_link_no_grpc_and_only_the_stored_format_needs_protobuf() {
    for package in ["throng-domain", "throng-replication"] {
        assert_links(package, "bytes", &["tonic", "prost", "tokio", "actix"]);
    }
    for package in ["throng-authority", "throng-worlds"] {
        assert_links(
            package,
            "throng-stored",
            &["tonic", "throng-rpc", "tokio", "actix"],
        );
    }
}

#[test]
fn the_gateway_links_no_physics() {
    let physics = ["throng-collision", "throng-movement", "rapier3d", "parry3d"];
    assert_links("throng-gateway", "throng-netcode", &physics);
}

#[test]
fn the_client_links_no_importer_authority_or_async_runtime() {
    let unwanted = [
        "throng-level",
        "throng-authority",
        "tokio",
        "actix",
        "tonic",
    ];
    assert_links("throng-client", "rapier3d", &unwanted);
}
