//! Tests the listeners for browsers, and the playground's routes. `tests/browser` has real browsers.

use crate::certificates::Certificates;
use crate::process::{ANY_PORT, Process, fails, keygen, load_test, throng};
use serde_json::json;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

const TRANSPORTS: [&str; 2] = ["webtransport", "websocket"];

fn assert_bots_play(dev: &Process, variables: &[(String, String)]) {
    for transport in TRANSPORTS {
        let flags = ["--transport", transport, "--bots", "5", "--duration", "1s"];
        let report = load_test(dev, variables, &flags);
        assert_eq!([&report["connected"], &report["disconnects"]], [5, 0]);
        assert!(report["moves"].as_u64() > Some(0), "{report}");
        let opened = format!("throng_gateway_web_opened_total{{transport=\"{transport}\"}}");
        assert!(dev.metric(&opened) >= 5.0);
    }
    let logouts = "throng_gateway_sessions_ended_total{reason=\"logged_out\"}";
    dev.wait_for_metric(logouts, |count| count == 10.0);
}

#[test]
fn bots_play_over_both_transports_while_connections_without_a_ticket_are_closed() {
    let dev = Process::dev(&[]);
    let idle = ["", "GET / HTTP/1.1\r\n"].map(|start| {
        let mut stream = TcpStream::connect(dev.address("--websocket")).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    assert_bots_play(&dev, &[]);
    let closed = "throng_gateway_web_closed_total{reason=\"no_ticket\"}";
    dev.wait_for_metric(closed, |count| count == 2.0);
    for mut stream in idle {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    dev.wait_for_metric("throng_gateway_web_connections", |count| count == 0.0);
}

#[test]
fn with_a_certificate_both_use_it_and_the_advertised_name() {
    let files = Certificates::new("127.0.0.1");
    let dev = Process::dev(&["--web-cert-file", &files.cert, "--web-key-file", &files.key]);
    assert_bots_play(&dev, &[("SSL_CERT_FILE".into(), files.ca.clone())]);
    let mut plain = TcpStream::connect(dev.address("--websocket")).unwrap();
    plain.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    const TLS_ALERT: u8 = 21;
    let mut answer = [0];
    plain.read_exact(&mut answer).unwrap();
    assert_eq!(answer, [TLS_ALERT]);
}

#[test]
fn a_websocket_port_that_is_taken_is_an_error_only_if_it_was_asked_for() {
    let taken = TcpListener::bind(crate::process::free_address()).unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let dev = |flags: &[&str]| {
        let mut command = throng(&["dev", "--log", "info", "--builtin-size", "256"]);
        command
            .args(["--api", ANY_PORT, "--http", ANY_PORT])
            .args(flags);
        command
    };
    let asked = ["--udp", ANY_PORT, "--websocket", &address];
    fails(
        &mut dev(&asked),
        &["cannot listen on --websocket", &address],
    );
    let running = Process::start(&mut dev(&["--udp", &address, "--webtransport", "OFF"]));
    running.says("Throng is running");
    assert_ne!(running.address("--websocket"), address);
    assert!(!running.output().contains("--webtransport"));
}

#[test]
fn the_playground_is_printed_and_served_and_its_tickets_need_the_token_if_there_is_one() {
    let dev = Process::dev_with(&[], &keygen());
    let printed = format!("http://{}/play", dev.address("--http"));
    assert_eq!(dev.says("  play     "), printed);
    assert!(dev.get("/").1.contains("href=\"/play\""));
    for path in ["/play", "/play/main.js", "/sdk/index.js"] {
        assert_eq!(dev.get(path).0, 200, "{path}");
    }
    assert_eq!(dev.get("/sdk/..%2Fpackage.json").0, 404);
    let guest = json!({"name": "Guest", "world": 0});
    assert_eq!(dev.post("/api/play", &guest).0, 401);
}
