use crate::process::{Process, load_test};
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
    let report = load_test(&dev, &[], &["--bots", "20", "--duration", "4s", "--rtt", "100ms"]);
    let number = |pointer: &str| report.pointer(pointer).and_then(|value| value.as_f64()).expect(pointer);
    assert_eq!(["/bots", "/connected", "/disconnects"].map(number), [20.0, 20.0, 0.0]);
    assert!(number("/ack_ms/p50") >= 100.0 && (10.0..=19.0).contains(&number("/visible_mean")), "{report}");
    for measured in ["/moves", "/handoffs", "/down_bytes_per_s", "/up_bytes_per_s", "/snapshot_gap_ms/max"] {
        assert!(number(measured) > 0.0, "{measured} in {report}");
    }
    dev.wait_for_metric("throng_gateway_players", |players| players == 0.0);
}
