//! Tests `throng simulate` on a flat floor.

use crate::process::{fails, throng};
use serde_json::Value;
use std::process::Command;
use tempfile::TempDir;

const FLOOR: &str = "v -99 0 -99\nv -99 0 99\nv 99 0 99\nv 99 0 -99\nf 1 2 3 4\n";
const CONFIG: &str = "[movement]\nwalk_speed_m_s = 4\n[profiles.Moon-Man]\ngravity_m_s2 = 1\n\
                      [abilities.sprint]\nspeed_scale = 2\n[abilities.roll]\nflag = 1\nclip = 'Roll'\n\
                      [clips]\nRoll = [[0, 0, 0], [0, 0, 3]]";

fn simulate(script: &str) -> (Command, TempDir) {
    let mut command = throng(&["simulate", "--level", "floor.obj", "--script", "run.json"]);
    let folder = TempDir::new().unwrap();
    for (name, text) in [
        ("floor.obj", FLOOR),
        ("run.json", script),
        ("game.toml", CONFIG),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    command.current_dir(&folder);
    (command, folder)
}

fn lines(script: &str, args: &[&str]) -> Vec<Value> {
    let (mut command, _folder) = simulate(script);
    let output = command.args(args).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!(
        (value.as_f64().unwrap() - expected).abs() < 1e-3,
        "{value} is not {expected}"
    );
}

#[test]
fn a_script_prints_each_frame_however_it_was_saved() {
    let script = r#"{"start": [0, 0.0215, 0], "fps": 60,
        "inputs": [{"seconds": 1, "jump": true}, {"seconds": 0.3, "move": [1, 0, 0]}, {"seconds": 0.1, "launch": [0, 5, 0]}]}"#;
    let frames = lines(script, &[]);
    assert_eq!(
        (frames.len(), &frames[0]["mode"], &frames[59]["mode"]),
        (84, &"falling".into(), &"walking".into())
    );
    assert_near(&frames[25]["feet"][1], 0.0215 + 0.8999);
    assert_near(&frames[77]["feet"][0], 0.9704);
    assert_near(&frames[83]["velocity"][1], 5.0 - 0.98);
    assert_near(&frames[83]["t"], 1.4);
    assert_eq!(
        lines(
            &format!(
                "\u{feff}{}\r\n",
                script.replace('\n', "\r\n").replace("move", "Move")
            ),
            &[]
        ),
        frames
    );
}

#[test]
fn profiles_inherit_the_usual_tunables_and_abilities_are_named() {
    let script = r#"{"start": [0, 0, 0], "profile": "moon-man", "inputs": [{"seconds": 0.2, "abilities": ["roll"]},
        {"seconds": 2, "move": [1, 0, 0], "abilities": ["sprint"]}, {"seconds": 1, "jump": true}]}"#;
    let frames = lines(script, &["--config", "game.toml"]);
    assert_near(&frames[11]["feet"][2], 3.0);
    assert_near(&frames[131]["velocity"][0], 8.0);
    assert_near(&frames[191]["velocity"][1], 4.2 - 1.0);
}

#[test]
fn a_wrong_script_is_named_with_its_cause() {
    let cases = [
        (r#"{"inputs": [{"seconds": 1}"#, "line 1"),
        (
            r#"{"inputs": [{"seconds": 1}, {"second": 1}]}"#,
            "inputs[1]",
        ),
        (r#"{"inputs": [{"seconds": -1}]}"#, "negative"),
        (r#"{"inputs": [{"seconds": 1e9}]}"#, "limit"),
        (
            r#"{"inputs": [{"seconds": 1, "launch": [1e9, 0, 0]}]}"#,
            "out of range",
        ),
        (
            r#"{"inputs": [{"seconds": 1, "abilities": ["fly"]}]}"#,
            "no ability",
        ),
        (r#"{"inputs": [], "fps": 0}"#, "fps"),
        (r#"{"inputs": [], "start": [1e5, 0, 0]}"#, "supported range"),
    ];
    for (script, cause) in cases {
        let (mut command, _folder) = simulate(script);
        fails(&mut command, &["run.json", cause]);
    }
}
