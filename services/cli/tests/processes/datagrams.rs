//! Tests the gateway with an independent netcode client, and with bad datagrams.

use crate::process::{ANY_PORT, Process, eventually};
use std::net::UdpSocket;
use std::time::Instant;
use throng_movement::{Input, State, Vec3};
use throng_netcode::Acks;
use throng_protocol::{
    Correction, Header, Move, MovePacket, MoveResult, Reason, Reply, ViewAcks, read_snapshot,
};
use throng_rpc::v1::game_service_client::GameServiceClient;
use throng_rpc::v1::{GetWorldRequest, IssueTicketRequest};

/// A ticket, and the world's hash.
fn ticket(dev: &Process, character_id: u64) -> (Vec<u8>, u64) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let address = dev.address("--api");
    let mut api = runtime
        .block_on(GameServiceClient::connect(format!("http://{address}")))
        .unwrap();
    let request = IssueTicketRequest {
        character_id,
        ..IssueTicketRequest::default()
    };
    let issued = eventually(
        || runtime.block_on(api.issue_ticket(request.clone())).ok(),
        || dev.output(),
    );
    let mut parts = runtime
        .block_on(api.get_world(GetWorldRequest::default()))
        .unwrap()
        .into_inner();
    let info = runtime
        .block_on(parts.message())
        .unwrap()
        .unwrap()
        .info
        .unwrap();
    (issued.into_inner().ticket.into(), info.hash)
}

/// The reference netcode client, with just enough of Throng's payloads on top.
struct ReferenceClient {
    client: netcode::Client,
    started: Instant,
}

impl ReferenceClient {
    fn payload(&mut self, is_wanted: impl Fn(&[u8]) -> bool, resend: &[u8]) -> Vec<u8> {
        let attempt = || {
            self.client.update(self.started.elapsed().as_secs_f64());
            assert!(
                !self.client.state().is_disconnected(),
                "{:?}",
                self.client.state()
            );
            if self.client.state() == netcode::ClientState::Connected {
                self.client.send_packet(resend).unwrap();
            }
            std::iter::from_fn(|| self.client.receive_packet())
                .map(|packet| packet.0)
                .find(|bytes| is_wanted(bytes))
        };
        eventually(attempt, || "the payload never came".into())
    }

    fn correction(&mut self, id: u8, resend: &[u8]) -> (Header, Correction) {
        let read = |payload: &[u8]| {
            let (header, _) = read_snapshot(payload.strip_prefix(&[0])?).unwrap();
            let Reply::Correction(correction) = header.reply.clone() else {
                return None;
            };
            (correction.id == id).then_some((header, *correction))
        };
        read(&self.payload(|payload| read(payload).is_some(), resend)).unwrap()
    }
}

#[test]
fn an_independent_netcode_client_joins_and_is_corrected_when_it_lies_about_its_position() {
    let dev = Process::dev(&[]);
    let (ticket, world_hash) = ticket(&dev, 42);
    let mut client = netcode::Client::new(ANY_PORT.parse().unwrap(), 0.0).unwrap();
    client.connect(&ticket.try_into().unwrap()).unwrap();
    let mut reference = ReferenceClient {
        client,
        started: Instant::now(),
    };
    // The last fragment of a message, number 0: hello, version 2.
    let hello = [&[2, 0, 0, 0, 2][..], &world_hash.to_le_bytes()].concat();
    // The welcome follows the two fragments of a resume ticket.
    assert_eq!(
        reference.payload(|payload| payload.starts_with(&[2, 2, 0]), &hello),
        [2, 2, 0, 0, 42]
    );

    let (header, spawn) = reference.correction(1, &hello);
    assert_eq!(spawn.reason, Reason::Spawn);
    let start = spawn.state;
    let input = Input::default();
    let lie = MovePacket {
        acks: ViewAcks {
            view: header.view,
            snapshots: Acks::starting_at(header.sequence),
            wants_steady_updates: false,
            unwanted_slots: 0,
            lacks_attributes: None,
        },
        correction: spawn.id,
        outcome: MoveResult::of(&State::dropped_at(start.feet + Vec3::X * 50.0, 0)),
        moves: vec![Move {
            number: 1,
            end_us: 20_000,
            duration_us: 20_000,
            world_time_us: start.time_us,
            input,
            contacts: Default::default(),
            view_lag: Default::default(),
        }],
    };
    let (_, verdict) = reference.correction(2, &[&[0][..], &lie.encode()].concat());
    assert_eq!(
        (verdict.after_move, verdict.state.feet.with_y(0.0)),
        (Some(1), start.feet.with_y(0.0))
    );
    assert!(!verdict.reason.is_relocation());

    reference.client.disconnect();
    dev.wait_for_metric(
        "throng_gateway_sessions_ended_total{reason=\"logged_out\"}",
        |count| count == 1.0,
    );
}

#[test]
fn a_client_of_protocol_1_is_told_that_its_version_is_wrong() {
    let dev = Process::dev(&[]);
    let (ticket, world_hash) = ticket(&dev, 42);
    let mut client = netcode::Client::new(ANY_PORT.parse().unwrap(), 0.0).unwrap();
    client.connect(&ticket.try_into().unwrap()).unwrap();
    let mut reference = ReferenceClient {
        client,
        started: Instant::now(),
    };
    let hello = [&[2, 0, 0, 0, 1][..], &world_hash.to_le_bytes()].concat();
    // In place of the welcome: goodbye, for reason 0.
    assert_eq!(
        reference.payload(|payload| payload.starts_with(&[2, 2, 0]), &hello),
        [2, 2, 0, 1, 0]
    );
    dev.wait_for_metric(
        "throng_gateway_sessions_ended_total{reason=\"wrong_version\"}",
        |count| count == 1.0,
    );
}

#[test]
fn bad_datagrams_are_counted_and_get_no_reply() {
    let dev = Process::dev(&[]);
    let (ticket, _) = ticket(&dev, 1);
    // A request is a zero, then the ticket without its issue time, up to the end of its sealed
    // part.
    let request = [&[0], &ticket[..21], &ticket[29..29 + 8 + 24 + 1024]].concat();
    let [holder, stranger] = [(); 2].map(|()| UdpSocket::bind(ANY_PORT).unwrap());
    for socket in [&holder, &stranger] {
        socket.connect(dev.address("--udp")).unwrap();
        socket.set_nonblocking(true).unwrap();
    }
    // The stranger's copy is sent at once. Sent later, it could pass for the holder on a new port.
    for socket in [&holder, &stranger] {
        socket.send(&request).unwrap();
    }
    let challenge_bytes = eventually(|| holder.recv(&mut [0; 2048]).ok(), || dev.output());
    dev.wait_for_metric(
        "throng_gateway_datagrams_dropped_total{reason=\"replayed\"}",
        |count| count == 1.0,
    );
    assert!(challenge_bytes < request.len());

    let changed =
        |at: usize, bytes: &[u8]| [&request[..at], bytes, &request[at + bytes.len()..]].concat();
    let cases = [
        (
            "malformed",
            vec![
                vec![],
                b"GET / HTTP/1.0".to_vec(),
                vec![0; 5000],
                request[..500].to_vec(),
            ],
        ),
        // The seal covers the expiry too.
        (
            "forged",
            vec![changed(500, &[0; 16]), changed(22, &1u64.to_le_bytes())],
        ),
        ("unknown_sender", vec![vec![0x15; 40]]),
    ];
    for (reason, datagrams) in cases {
        for datagram in &datagrams {
            stranger.send(datagram).unwrap();
        }
        let dropped = format!("throng_gateway_datagrams_dropped_total{{reason=\"{reason}\"}}");
        dev.wait_for_metric(&dropped, |count| count == datagrams.len() as f64);
    }
    assert_eq!(
        dev.metric("throng_gateway_sent_bytes_total"),
        challenge_bytes as f64
    );
    assert!(stranger.recv(&mut [0; 2048]).is_err());
}
