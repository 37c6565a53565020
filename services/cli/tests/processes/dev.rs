//! Tests `throng dev`, `throng ready` and `throng keygen`.

use crate::process::{ANY_PORT, Process, fails, free_address, keygen, load_test, throng};
use rustix::process::Signal;

#[test]
fn dev_plays_its_bots_shows_its_status_and_stops_on_ctrl_c() {
    let mut dev = Process::dev(&["--bots", "20"]);
    assert_eq!(dev.says("udp://"), dev.address("--udp"));
    assert_eq!([dev.get("/healthz").0, dev.get("/readyz").0], [200, 200]);
    dev.says("20 players | ");
    dev.signal(Signal::INT);
    dev.succeeds();
    assert!(dev.output().ends_with("Stopped.\n"), "{}", dev.output());
}

#[test]
fn a_load_test_reports_what_its_bots_saw() {
    let dev = Process::dev(&["--zone-size", "32", "--view-radius", "128"]);
    let report = load_test(
        &dev,
        &[],
        &["--bots", "20", "--duration", "4s", "--rtt", "100ms"],
    );
    let number = |pointer: &str| {
        report
            .pointer(pointer)
            .and_then(|value| value.as_f64())
            .expect(pointer)
    };
    assert_eq!(
        ["/bots", "/connected", "/disconnects"].map(number),
        [20.0, 20.0, 0.0]
    );
    assert!(
        number("/ack_ms/p50") >= 100.0 && (10.0..=19.0).contains(&number("/visible_mean")),
        "{report}"
    );
    for measured in [
        "/moves",
        "/handoffs",
        "/down_bytes_per_s",
        "/up_bytes_per_s",
        "/snapshot_gap_ms/max",
    ] {
        assert!(number(measured) > 0.0, "{measured} in {report}");
    }
    dev.wait_for_metric("throng_gateway_players", |players| players == 0.0);
}

#[test]
fn ready_says_what_a_service_is_waiting_for() {
    let ready =
        |service: &Process| throng(&["ready", &format!("http://{}", service.address("--http"))]);
    let dev = Process::dev(&[]);
    Process::start(&mut ready(&dev)).succeeds();
    let redis = format!("redis://{}", free_address());
    let zone = Process::start(
        throng(&[
            "zone", "--grpc", ANY_PORT, "--http", ANY_PORT, "--redis", &redis,
        ])
        .envs(keygen()),
    );
    zone.says("waiting for the store");
    fails(&mut ready(&zone), &["waiting for the store", &redis[8..]]);
}

#[test]
fn keygen_fills_a_folder_once_and_takes_a_value_that_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let fill = |api_token| {
        Process::start(
            throng(&["keygen", "--folder"])
                .arg(folder.path())
                .env("THRONG_API_TOKEN", api_token),
        )
        .succeeds();
        ["ticket-key", "api-token"]
            .map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap())
    };
    let first = fill("");
    assert!(first[0].len() == 65 && first[0] != first[1] && fill("") == first);
    assert_eq!(fill("new, old"), [&first[0], "new,old\n"]);
}
