//! Tests the console's HTTP API and `throng explain`. Browser tests cover the page.

use crate::process::{Process, eventually, fails, throng};
use serde_json::{Value, json};

#[test]
fn dev_refuses_other_origins_and_names_and_needs_the_token_if_there_is_one() {
    let status = |dev: &Process, headers: &str| {
        dev.request(&format!("GET /api/world HTTP/1.0\r\n{headers}\r\n\r\n"))
            .0
    };
    let dev = Process::dev(&[]);
    assert_eq!(
        status(&dev, "Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1"),
        200
    );
    for foreign in [
        "Origin: http://127.0.0.1:2",
        "Origin: null",
        "Sec-Fetch-Site: cross-site",
    ] {
        assert_eq!(
            status(&dev, &format!("Host: 127.0.0.1:1\r\n{foreign}")),
            403
        );
    }
    assert_eq!(
        status(
            &dev,
            "Host: rebound.example\r\nOrigin: http://rebound.example"
        ),
        403
    );
    assert_eq!(
        ["/", "/console/main.js", "/console/..%2fCargo.toml"].map(|path| dev.get(path).0),
        [200, 200, 404]
    );
    assert_eq!(dev.get("/api/heights?x=NaN&z=0&side_m=8").0, 400);

    let dev = Process::dev_with(&[], &[("THRONG_API_TOKEN".into(), "right".into())]);
    let with = |token| {
        status(
            &dev,
            &format!("Host: named.example\r\nAuthorization: Bearer {token}"),
        )
    };
    assert_eq!(
        [dev.get("/api/cluster").0, with("wrong"), with("right")],
        [401, 401, 200]
    );
    assert_eq!(dev.post("/api/dev/shove", &json!({})).0, 401);
}

#[test]
fn a_correction_is_explained_and_its_moves_replay_to_where_the_authority_was() {
    let dev = Process::dev(&[]);
    let folder = tempfile::tempdir().unwrap();
    let explain = |character| throng(&["explain", character, "--api", &dev.address("--api")]);
    fails(&mut explain("7"), &["character 7 is not playing"]);
    let steer = |loss: f64| {
        let controls =
            json!({"direction": [0, 1], "jump": false, "crouch": false, "rtt_ms": 0, "loss": loss});
        serde_json::from_str::<Value>(&dev.post("/api/dev/pilot", &controls).1).unwrap()
    };
    eventually(
        || (steer(0.0)["mode"] == "walking").then_some(()),
        || dev.output(),
    );
    // The server gets no inputs and stops the character, while the client runs on.
    let lead_m = |state: &Value| {
        state["predicted"][2].as_f64().unwrap() - state["authoritative"][2].as_f64().unwrap()
    };
    eventually(
        || (lead_m(&steer(1.0)) > 3.0).then_some(()),
        || dev.output(),
    );
    let corrections = || {
        serde_json::from_str::<Value>(&dev.get("/api/characters/999999").1).unwrap()["corrections"]
            .clone()
    };
    eventually(
        || (steer(0.0)["corrections"] != 0 && corrections() != json!([])).then_some(()),
        || dev.output(),
    );

    let script = folder.path().join("moves.json");
    let mut command = Process::start(
        explain("999999")
            .args(["--at", "1h", "--export"])
            .arg(&script),
    );
    command.succeeds();
    command.says("Forced update: the client was silent");
    let mut simulate =
        Process::start(throng(&["simulate", "--builtin-size", "256", "--script"]).arg(script));
    simulate.succeeds();
    assert!(
        !simulate.output().contains("warning"),
        "{}",
        simulate.output()
    );
    let last: Value = serde_json::from_str(simulate.output().lines().last().unwrap()).unwrap();
    let [x, y, z] = [0, 1, 2].map(|axis| last["feet"][axis].as_f64().unwrap());
    assert_eq!(command.says("] to "), format!("[{x:.3}, {y:.3}, {z:.3}]."));
}
