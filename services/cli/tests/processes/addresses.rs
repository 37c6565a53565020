//! Tests the addresses at which services listen, and those that they give out.

use crate::faults::Deployment;
use crate::process::{ANY_PORT, Process, eventually, free_address, load_test};
use std::net::{SocketAddr, UdpSocket};
use std::os::unix::fs::FileExt;
use std::process::Command;
use tempfile::NamedTempFile;
use throng_netcode::Dialer;
use throng_rpc::v1::IssueTicketRequest;
use throng_rpc::v1::game_service_client::GameServiceClient;

/// The addresses on a new ticket, sorted.
fn offered(dev: &Process) -> Vec<SocketAddr> {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut api = runtime
        .block_on(GameServiceClient::connect(format!(
            "http://{}",
            dev.address("--api")
        )))
        .unwrap();
    let request = IssueTicketRequest {
        character_id: 1,
        ..IssueTicketRequest::default()
    };
    let issued = eventually(
        || runtime.block_on(api.issue_ticket(request.clone())).ok(),
        || dev.output(),
    );
    let mut addresses = Dialer::new(0, &issued.into_inner().ticket)
        .unwrap()
        .gateways()
        .to_vec();
    addresses.sort();
    addresses
}

#[test]
#[ignore = "needs unshare"]
fn tickets_follow_every_address_of_a_name_in_a_namespace() {
    // The gateway is at the third address. The first two take datagrams and never answer.
    let silent = UdpSocket::bind("127.0.0.2:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let _also_silent = UdpSocket::bind(("127.0.0.3", port)).unwrap();
    let at = |hosts: [u8; 2]| hosts.map(|host| SocketAddr::from(([127, 0, 0, host], port)));
    let hosts_file = NamedTempFile::new().unwrap();
    let point_name_at = |hosts| {
        let lines = at(hosts).map(|address| format!("{} balancer.test\n", address.ip()));
        hosts_file
            .as_file()
            .write_all_at(lines.concat().as_bytes(), 0)
            .unwrap();
    };
    point_name_at([2, 3]);

    let mut command = Command::new("unshare");
    command
        .args([
            "-rm",
            "sh",
            "-c",
            r#"mount --bind "$0" /etc/hosts && exec "$@""#,
        ])
        .arg(hosts_file.path());
    command.args([
        env!("CARGO_BIN_EXE_throng"),
        "dev",
        "--log",
        "info",
        "--builtin-size",
        "256",
    ]);
    command.args([
        "--api",
        ANY_PORT,
        "--http",
        ANY_PORT,
        "--udp",
        &format!("127.0.0.4:{port}"),
    ]);
    command
        .args(["--advertise", &format!("balancer.test:{port}")])
        .env("RESOLV_MULTI", "on");
    let dev = Process::start(&mut command);
    dev.says("Throng is running");
    assert_eq!(offered(&dev), at([2, 3]));

    point_name_at([3, 4]);
    eventually(
        || (offered(&dev) == at([3, 4])).then_some(()),
        || dev.output(),
    );
    let report = load_test(&dev, &[], &["--bots", "4", "--duration", "1s"]);
    assert!(
        report["connected"] == 4 && report["disconnects"] == 0,
        "{report}"
    );
}

/// Starts the services as the chart does, for pods at `pod_ip`.
fn play_as_in_a_pod(pod_ip: &str) {
    let deployment = Deployment::new();
    let start = |command: &[&str], flag: &str| {
        let port = free_address().port();
        let listen = format!("{flag}=[::]:{port}");
        let advertise = format!("--advertise=[{pod_ip}]:{port}");
        let service = deployment.start(&[command, &[listen.as_str(), advertise.as_str()]].concat());
        service.says("is ready");
        service
    };
    let director = deployment.start(&["director", "--builtin-size=256", "--api", ANY_PORT]);
    let _host = start(&["zone"], "--grpc");
    let _gateway = start(&["gateway"], "--udp");
    deployment.play(&director, 3).all_stayed();
}

#[test]
#[ignore = "needs redis-server"]
fn the_charts_flags_suit_an_ipv4_pod() {
    play_as_in_a_pod("127.0.0.1");
}

#[test]
#[ignore = "needs redis-server, and IPv6 on loopback"]
fn the_charts_flags_suit_an_ipv6_pod() {
    play_as_in_a_pod("::1");
}
