//! Tests services behind relays on loopback, and on an address that the system would not pick.

use crate::faults::Deployment;
use crate::process::{ANY_PORT, Process, eventually, free_address, load_test};
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(10);

/// Forwards TCP to `target`, except while the returned flag is set. Dropping the flag stops the
/// relay.
fn tcp_relay(target: SocketAddr) -> (SocketAddr, Arc<AtomicBool>) {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let is_frozen = Arc::new(AtomicBool::new(false));
    let address = listener.local_addr().unwrap();
    let flag = Arc::downgrade(&is_frozen);
    listener.set_nonblocking(true).unwrap();
    thread::spawn(move || {
        while flag.strong_count() > 0 {
            let Ok((near, far)) = listener
                .accept()
                .and_then(|(near, _)| Ok((near, TcpStream::connect(target)?)))
            else {
                thread::sleep(POLL);
                continue;
            };
            for (from, to) in [(&near, &far), (&far, &near)] {
                let from = from.try_clone().unwrap();
                let to = to.try_clone().unwrap();
                let flag = flag.clone();
                thread::spawn(move || pump(from, to, &flag));
            }
        }
    });
    (address, is_frozen)
}

fn pump(mut from: TcpStream, mut to: TcpStream, is_frozen: &Weak<AtomicBool>) {
    let mut buffer = [0; 16_384];
    _ = from.set_nonblocking(false);
    _ = to.set_nodelay(true);
    loop {
        let length = from.read(&mut buffer).unwrap_or(0);
        while is_frozen.upgrade().is_some_and(|flag| flag.load(Relaxed)) {
            thread::sleep(POLL);
        }
        if length == 0 || to.write_all(&buffer[..length]).is_err() {
            _ = to.shutdown(Shutdown::Both);
            return;
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_host_that_falls_silent_without_closing_is_noticed_and_linked_again() {
    let deployment = Deployment::new();
    let grpc = free_address();
    let (relay, is_frozen) = tcp_relay(grpc);
    let director = deployment.director();
    let gateway = deployment.gateway();
    gateway.says("waiting for a zone host");
    let _host = deployment.start(&[
        "zone",
        "--grpc",
        &grpc.to_string(),
        "--advertise",
        &relay.to_string(),
    ]);
    let becomes = |status| {
        eventually(
            || (gateway.get("/readyz").0 == status).then_some(()),
            || gateway.output(),
        )
    };
    let outage = || {
        becomes(200);
        is_frozen.store(true, Relaxed);
        becomes(503);
        is_frozen.store(false, Relaxed);
        becomes(200);
    };
    outage();
    let bots = deployment.play(&director, 5);
    outage();
    bots.all_stayed();
}

#[test]
fn clients_are_sent_to_the_advertised_address_of_a_gateway_behind_a_relay() {
    let relay = UdpSocket::bind(ANY_PORT).unwrap();
    let dev = Process::dev(&["--advertise", &relay.local_addr().unwrap().to_string()]);
    let gateway = dev.address("--udp").parse().unwrap();
    let is_done = AtomicBool::new(false);
    relay.set_read_timeout(Some(POLL)).unwrap();
    let (report, relayed) = thread::scope(|scope| {
        let forward = scope.spawn(|| {
            let mut buffer = [0; 2048];
            let mut client = gateway;
            let mut count = 0;
            while !is_done.load(Relaxed) {
                let Ok((length, from)) = relay.recv_from(&mut buffer) else {
                    continue;
                };
                if from != gateway {
                    client = from;
                }
                let to = if from == gateway { client } else { gateway };
                if relay.send_to(&buffer[..length], to).is_ok() {
                    count += 1;
                }
            }
            count
        });
        let report = scope
            .spawn(|| load_test(&dev, &[], &["--bots", "1", "--duration", "1s"]))
            .join();
        is_done.store(true, Relaxed);
        (report.unwrap(), forward.join().unwrap())
    });
    assert!(
        report["connected"] == 1 && relayed > 10,
        "{relayed} datagrams, {report}"
    );
}

#[test]
#[ignore = "needs unshare and ip"]
fn replies_come_from_the_address_that_was_dialled_in_a_namespace() {
    // Bots ignore a datagram from any other address, and the system would pick 127.0.0.1.
    for wildcard in ["0.0.0.0:7777", "[::]:7777"] {
        let mut command = Command::new("unshare");
        command.args([
            "-rn",
            "sh",
            "-c",
            r#"ip link set lo up && exec "$0" "$@""#,
            env!("CARGO_BIN_EXE_throng"),
        ]);
        command.args([
            "dev",
            "--builtin-size",
            "256",
            "--bots",
            "3",
            "--udp",
            wildcard,
            "--advertise",
            "127.0.0.2:7777",
        ]);
        let dev = Process::start(&mut command);
        eventually(
            || {
                dev.output()
                    .lines()
                    .find(|line| line.contains("3 players") && !line.contains("| 0 moves"))
                    .map(drop)
            },
            || dev.output(),
        );
    }
}
