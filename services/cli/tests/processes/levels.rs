//! Tests `throng level`, and `throng dev` with imported levels.

use crate::process::{ANY_PORT, Process, fails, load_test, throng};
use serde_json::{Value, json};
use std::process::Command;
use tempfile::TempDir;

const FLOOR_OBJ: &str = "v -20 1 -30\nv -20 1 30\nv 20 1 30\nv 20 1 -30\nf 1 2 3 4\n";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let world = "version = 1\n[[models]]\nfile = 'floor.obj'";
        for (name, text) in [
            ("floor.obj", FLOOR_OBJ),
            ("world.toml", world),
            ("bad.obj", "f 1 2 3"),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// `throng` in this folder, with the arguments that `line` holds.
    fn throng(&self, line: &str) -> Command {
        let mut command = throng(&line.split(' ').collect::<Vec<_>>());
        command.current_dir(self.0.path());
        command
    }

    fn check(&self, name: &str) -> Value {
        serde_json::from_slice(
            &self
                .throng(&format!("level check {name} --json"))
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn path_prints_the_way_between_two_points_or_why_there_is_none() {
    let folder = Folder::new();
    let path = |to: &str| -> Value {
        let line = format!("level path world.toml --from -3,1,-4 --to {to} --json");
        serde_json::from_slice(&folder.throng(&line).output().unwrap().stdout).unwrap()
    };
    let near = path("3,1,4");
    assert_eq!(
        json!([near["is_complete"], near["reason"]]),
        json!([true, ""])
    );
    assert_eq!(near["points"].as_array().unwrap().len(), 2);
    assert!((near["length_m"].as_f64().unwrap() - 10.0).abs() < 1e-6);
    let beyond = path("50,1,-4");
    assert_eq!(beyond["reason"], "off_mesh");
    assert!((22.4..23.0).contains(&beyond["length_m"].as_f64().unwrap()));
    let mut short = folder.throng("level path world.toml --from 1,2 --to 0,0,0");
    fails(&mut short, &["--from", "three numbers"]);
}

#[test]
fn check_gives_the_same_figures_for_a_level_and_its_baked_file() {
    let folder = Folder::new();
    let report = folder.check("floor.obj");
    let figures = ["triangles", "area", "min", "max", "warnings"].map(|key| &report[key]);
    assert_eq!(
        json!(figures),
        json!([2, 2400.0, [-20.0, 1.0, -30.0], [20.0, 1.0, 30.0], []])
    );
    Process::start(&mut folder.throng("level bake world.toml -o floor.level")).succeeds();
    assert_eq!(folder.check("floor.level"), report);
}

#[test]
fn a_bake_that_fails_changes_no_file() {
    let folder = Folder::new();
    fails(
        &mut folder.throng("level bake floor.obj -o ./floor.obj"),
        &["floor.obj", "read from it"],
    );
    fails(
        &mut folder.throng("level bake world.toml -o floor.obj"),
        &["floor.obj", "read from it"],
    );
    fails(
        &mut folder.throng("level bake bad.obj -o floor.obj"),
        &["bad.obj", "out of range"],
    );
    fails(
        &mut folder.throng("level bake floor.obj -o absent/a.level"),
        &["cannot write absent/a.level"],
    );
    assert_eq!(folder.text("floor.obj"), FLOOR_OBJ);
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 3);
}

#[test]
fn dev_serves_an_imported_level_and_refuses_a_bad_one() {
    let folder = Folder::new();
    let dev_on = |name| {
        format!("dev --log info --udp {ANY_PORT} --api {ANY_PORT} --http {ANY_PORT} --level {name}")
    };
    fails(&mut folder.throng(&dev_on("absent.glb")), &["absent.glb"]);
    let dev = Process::start(&mut folder.throng(&dev_on("floor.obj")));
    dev.says("Throng is running");
    let report = load_test(&dev, &[], &["--bots", "3", "--duration", "1s"]);
    assert_eq!([&report["connected"], &report["disconnects"]], [3, 0]);
}

#[test]
fn a_level_over_the_message_limit_of_grpc_reaches_hosts_and_bots() {
    let folder = tempfile::tempdir().unwrap();
    let [heights, baked] = ["flat.r16", "flat.level"]
        .map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&heights, [0, 200].repeat(1700 * 1700)).unwrap();
    Process::start(&mut throng(&["level", "bake", &heights, "-o", &baked])).succeeds();
    assert!(std::fs::metadata(&baked).unwrap().len() > 5 << 20);
    let mut command = throng(&["dev", "--log", "info", "--level", &baked]);
    let dev = Process::start(
        command.args(
            ["--udp", "--api", "--http"]
                .map(|flag| [flag, ANY_PORT])
                .concat(),
        ),
    );
    dev.says("Throng is running");
    assert_eq!(
        load_test(&dev, &[], &["--bots", "2", "--duration", "100ms"])["connected"],
        2
    );
}
