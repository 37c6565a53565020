//! Tests the connections: their timeouts on a paused clock, and their packets over loopback.

use crate::client::Client;
use crate::{Clients, Dialer, Listeners, Metrics, Outbox, Server, Transport, websocket};
use bytes::Bytes;
use futures_util::StreamExt;
use std::future::{pending, ready};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;
use throng_netcode::WebAccess;
use tokio::time::{Instant, sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;

fn connection() -> (Arc<Client>, Clients, Metrics) {
    let metrics = Metrics::register(&Default::default());
    let clients = Clients::new(metrics.clone());
    let peer = ([127, 0, 0, 1], 1).into();
    let client = Client::new(peer, 1, clients.inbox(), metrics.clone());
    (client, clients, metrics)
}

#[tokio::test(start_paused = true)]
async fn a_silent_connection_is_closed_after_5_s() {
    let (client, _clients, metrics) = connection();
    let start = Instant::now();
    client.run(pending()).await;
    assert_eq!(start.elapsed(), Duration::from_secs(5));
    assert_eq!(metrics.closed.get("no_ticket"), 1);
    assert_eq!(metrics.connections.get(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_players_connection_lasts_until_5_s_after_the_gateway_last_had_a_use_for_it() {
    let (client, mut clients, metrics) = connection();
    let start = Instant::now();
    let shard = async {
        client.deliver(Bytes::from("request")).await;
        loop {
            clients.receive();
            clients.keep_open(|_| start.elapsed() <= Duration::from_secs(60));
            sleep(Duration::from_millis(10)).await;
        }
    };
    client.run(shard).await;
    assert_eq!(start.elapsed(), Duration::from_secs(65));
    assert_eq!(metrics.closed.get("unused"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_flood_closes_a_connection_without_a_ticket_and_is_slowed_on_one_with() {
    for (is_admitted, expected) in [(false, 0..200), (true, 1100..1200)] {
        let (client, mut clients, metrics) = connection();
        if is_admitted {
            client.keep_open();
        }
        let flood = async {
            loop {
                client.deliver(Bytes::from("junk")).await;
            }
        };
        _ = timeout(Duration::from_millis(1050), client.run(flood)).await;
        let packets = clients.receive().len();
        assert!(expected.contains(&packets), "{packets}");
        assert_eq!(metrics.closed.get("no_ticket"), u64::from(!is_admitted));
    }
}

#[tokio::test(start_paused = true)]
async fn a_websocket_that_carries_half_the_snapshots_gets_fresh_ones_for_as_long_as_it_lasts() {
    // The pipe holds two snapshots, and the reader takes one for each two that are sent.
    let (near, far) = tokio::io::duplex(1000);
    let config = Some(websocket::config());
    let gateway = WebSocketStream::from_raw_socket(near, Role::Server, config).await;
    let mut reader = WebSocketStream::from_raw_socket(far, Role::Client, config).await;
    let outbox = Outbox::default();
    let play = async {
        for tick in 0..2000u32 {
            outbox.push(&tick.to_le_bytes().repeat(125));
            sleep(Duration::from_millis(50)).await;
            if tick % 2 == 1 {
                let snapshot = reader.next().await.unwrap().unwrap().into_data();
                let sent_in = u32::from_le_bytes(*snapshot.first_chunk().unwrap());
                // 5 ticks in the outbox, and 2 for each of the 5 snapshots in buffers on the way.
                assert!(tick - sent_in <= 5 + 2 * 5, "{sent_in} came in {tick}");
            }
        }
    };
    tokio::select! {
        result = websocket::carry(gateway, &outbox, |_| ready(())) => panic!("{result:?}"),
        () = play => {}
    }
}

struct Loopback {
    server: Server,
    clients: Clients,
    access: WebAccess,
    metrics: Metrics,
}

fn loopback() -> Loopback {
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut access = WebAccess {
        webtransport_url: format!("https://{}", udp.local_addr().unwrap()),
        websocket_url: format!("ws://{}", tcp.local_addr().unwrap()),
        certificate_hashes: Vec::new(),
    };
    let listeners = Listeners {
        webtransport: Some(udp),
        websocket: Some(tcp),
        identity: None,
    };
    let metrics = Metrics::register(&Default::default());
    let clients = Clients::new(metrics.clone());
    let inbox = clients.inbox();
    let choose_inbox = move || Some(inbox.clone());
    let threads = NonZero::<usize>::MIN;
    let server = Server::start(listeners, threads, choose_inbox, metrics.clone()).unwrap();
    access.certificate_hashes = server.certificate_hashes().borrow().clone();
    Loopback {
        server,
        clients,
        access,
        metrics,
    }
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it did not happen");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn packets_of_every_size_go_there_and_back_on_both_transports() {
    let Loopback {
        server,
        mut clients,
        access,
        ..
    } = loopback();
    let dialer = Dialer::new(1).unwrap();
    for transport in [Transport::WebTransport, Transport::WebSocket] {
        let (sender, echoes) = std::sync::mpsc::channel();
        let connection = dialer.dial(transport, access.clone(), move |it| _ = sender.send(it));
        // The longest comes first, before QUIC has found out that it fits a datagram.
        for length in [1200, 1, 1078] {
            let packet = vec![length as u8; length];
            wait_until(|| {
                assert_eq!(connection.failure(), None);
                connection.send(&packet);
                for (from, packet) in clients.receive() {
                    assert!(crate::is_web_address(from));
                    clients.send(from, &packet);
                }
                clients.keep_open(|_| true);
                echoes.try_iter().any(|echo| echo == packet)
            });
        }
    }
    server.stop();
}

#[test]
fn another_certificates_hash_is_refused_and_so_is_a_message_longer_than_a_packet() {
    let mut gateway = loopback();
    gateway.access.certificate_hashes = vec![[0; 32]];
    let dialer = Dialer::new(1).unwrap();
    for transport in [Transport::WebTransport, Transport::WebSocket] {
        let connection = dialer.dial(transport, gateway.access.clone(), drop);
        wait_until(|| {
            connection.send(&[1; 1201]);
            connection.failure().is_some()
        });
        assert_eq!(gateway.clients.receive(), []);
    }
    gateway.server.stop();
}

#[test]
fn a_half_open_quic_handshake_and_silent_connections_of_both_kinds_are_closed() {
    let gateway = loopback();
    let dialer = Dialer::new(1).unwrap();
    let _silent = [Transport::WebTransport, Transport::WebSocket]
        .map(|transport| dialer.dial(transport, gateway.access.clone(), drop));
    // This passes on a handshake's first datagram, and nothing more in either direction.
    let relay = UdpSocket::bind("127.0.0.1:0").unwrap();
    let through_relay = WebAccess {
        webtransport_url: format!("https://{}", relay.local_addr().unwrap()),
        ..gateway.access.clone()
    };
    let _half_open = dialer.dial(Transport::WebTransport, through_relay, drop);
    let mut first = [0; 1500];
    let length = relay.recv(&mut first).unwrap();
    let address = &gateway.access.webtransport_url["https://".len()..];
    relay.send_to(&first[..length], address).unwrap();

    wait_until(|| gateway.metrics.closed.get("no_ticket") == 3);
    assert_eq!(gateway.metrics.opened.total(), 2);
    wait_until(|| gateway.metrics.connections.get() == 0);
    gateway.server.stop();
}

#[test]
fn a_websocket_that_is_not_read_has_little_queued_for_it_even_in_the_system() {
    let mut gateway = loopback();
    let mut stream = TcpStream::connect(&gateway.access.websocket_url["ws://".len()..]).unwrap();
    let request = "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
        Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_exact(&mut [0]).unwrap();
    let one_masked_byte = [0x82, 0x81, 0, 0, 0, 0, 1];
    stream.write_all(&one_masked_byte).unwrap();
    let mut arrivals = Vec::new();
    wait_until(|| {
        arrivals = gateway.clients.receive();
        !arrivals.is_empty()
    });
    let mut sent = 0;
    wait_until(|| {
        gateway.clients.keep_open(|_| true);
        for _ in 0..50 {
            gateway.clients.send(arrivals[0].0, &[0; 1000]);
        }
        sent += 50;
        sent == 10_000
    });
    // Of these 10 MB, the reader's own buffer holds about 0.1, and Linux's usual send buffer 4.
    assert!(gateway.metrics.dropped.get("stale") > 9_000);
    gateway.server.stop();
}
