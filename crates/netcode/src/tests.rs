//! Tests the handshake, connections and the control channel in memory, with no sockets.

use crate::connection::US_PER_S;
use crate::replay::ReplayWindow;
use crate::*;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use std::collections::HashSet;
use std::net::SocketAddr;

const NOW_US: u64 = 1_800_000_000 * US_PER_S;
const OPEN: Capacity = Capacity {
    for_logins: true,
    for_resumes: true,
    for_stranded_resumes: false,
};

fn address(port: u16) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], port))
}

fn ticket(key: u8, gateways: &[SocketAddr]) -> Vec<u8> {
    let claims = TicketClaims {
        admission: Admission {
            character: 7,
            spawn: vec![1, 2, 3],
            ..Admission::default()
        },
        gateways: gateways.to_vec(),
        issued_unix_s: NOW_US / US_PER_S,
        expires_unix_s: NOW_US / US_PER_S + 30,
        timeout_s: 10,
    };
    TicketKey::from([key; 32])
        .issue(&claims, &mut StdRng::seed_from_u64(1))
        .unwrap()
}

fn listener() -> Listener {
    Listener::new(vec![[1; 32].into(), [2; 32].into()], address(1), [0; 32])
}

/// The datagrams that `action` transmits.
fn sent(action: impl FnOnce(&mut Transmit)) -> Vec<Vec<u8>> {
    let mut datagrams = Vec::new();
    action(&mut |_, datagram| datagrams.push(datagram.to_vec()));
    datagrams
}

fn request(ticket: &[u8]) -> Vec<u8> {
    sent(|transmit| {
        Dialer::new(NOW_US, ticket)
            .unwrap()
            .poll(NOW_US, transmit)
            .unwrap()
    })
    .remove(0)
}

fn no_reply(_: SocketAddr, _: &[u8]) {
    panic!("it got a reply");
}

/// Returns the client's end and the gateway's.
fn connect(listener: &mut Listener, ticket: &[u8]) -> (Connection, Connection) {
    let mut dialer = Dialer::new(NOW_US, ticket).unwrap();
    let mut client = None;
    let mut gateway = None;
    for _ in 0..2 {
        let mut up = sent(|transmit| dialer.poll(NOW_US, transmit).unwrap()).remove(0);
        let mut down = sent(|transmit| {
            gateway = listener
                .receive(NOW_US, address(9), &mut up, OPEN, transmit)
                .unwrap()
        });
        assert!(
            down.len() == 1 && down[0].len() < up.len(),
            "a reply is smaller than its request"
        );
        client = dialer.receive(NOW_US, address(1), &mut down[0]).unwrap();
    }
    let (gateway, AcceptedTicket { admission, .. }) = gateway.unwrap();
    assert_eq!((admission.character, admission.spawn), (7, vec![1, 2, 3]));
    (client.unwrap(), gateway)
}

#[test]
fn either_of_two_keys_admits() {
    for key in [1, 2] {
        let (client, gateway) = connect(
            &mut listener(),
            &ticket(key, &[address(1), "[::1]:5".parse().unwrap()]),
        );
        assert_eq!((client.peer(), gateway.peer()), (address(1), address(9)));
    }
}

#[test]
fn an_expired_ticket_gets_a_short_denial_that_says_so() {
    let ticket = ticket(1, &[address(1)]);
    let mut dialer = Dialer::new(NOW_US, &ticket).unwrap();
    let mut up = sent(|transmit| dialer.poll(NOW_US, transmit).unwrap()).remove(0);
    let mut down = sent(|transmit| {
        let later_us = NOW_US + 30 * US_PER_S;
        let outcome = listener().receive(later_us, address(9), &mut up, OPEN, transmit);
        assert_eq!(outcome.err(), Some(Dropped::Expired));
    });
    assert!(down.len() == 1 && down[0].len() < up.len());
    dialer.receive(NOW_US, address(1), &mut down[0]).unwrap();
    let outcome = dialer.poll(NOW_US, &mut no_reply);
    assert_eq!(outcome, Err(crate::DialError::Expired));
}

#[test]
fn bad_requests_get_no_reply() {
    let good = request(&ticket(1, &[address(1)]));
    let check = |now_us, mut datagram: Vec<u8>, expected| {
        assert_eq!(
            listener()
                .receive(now_us, address(9), &mut datagram, OPEN, &mut no_reply)
                .err(),
            Some(expected)
        );
    };
    check(NOW_US, vec![], Dropped::Malformed);
    check(NOW_US, good[..1000].to_vec(), Dropped::Malformed);
    check(NOW_US, request(&ticket(3, &[address(1)])), Dropped::Forged);
    check(
        NOW_US,
        request(&ticket(1, &[address(2)])),
        Dropped::WrongGateway,
    );
    for index in 0..good.len() {
        let mut changed = good.clone();
        changed[index] ^= 1;
        assert!(
            listener()
                .receive(NOW_US, address(9), &mut changed, OPEN, &mut no_reply)
                .is_err(),
            "byte {index}"
        );
    }
}

#[test]
fn a_ticket_connects_once_and_from_one_address() {
    let ticket = ticket(1, &[address(1)]);
    let mut listener = listener();
    let replay = |listener: &mut Listener, port| {
        listener
            .receive(
                NOW_US,
                address(port),
                &mut request(&ticket),
                OPEN,
                &mut no_reply,
            )
            .err()
    };
    listener
        .receive(
            NOW_US,
            address(9),
            &mut request(&ticket),
            OPEN,
            &mut |_, _| (),
        )
        .unwrap();
    assert_eq!(replay(&mut listener, 8), Some(Dropped::Replayed));
    connect(&mut listener, &ticket);
    listener.expire(NOW_US + 29 * US_PER_S);
    assert_eq!(replay(&mut listener, 9), Some(Dropped::Replayed));
}

#[test]
fn a_dialer_tries_each_gateway_then_names_them() {
    let gateways = [address(1), address(2)];
    let mut dialer = Dialer::new(0, &ticket(1, &gateways)).unwrap();
    let mut tried = Vec::new();
    for second in 0..3 {
        dialer
            .poll(second * US_PER_S, &mut |to, _| tried.push(to.port()))
            .unwrap();
    }
    assert_eq!(tried, [1, 2, 1]);
    assert_eq!(
        dialer.poll(10 * US_PER_S, &mut no_reply),
        Err(DialError::NoAnswer(gateways.to_vec()))
    );
}

#[test]
fn a_full_gateway_denies() {
    let ticket = ticket(1, &[address(1)]);
    let mut dialer = Dialer::new(NOW_US, &ticket).unwrap();
    let mut denial = sent(|transmit| {
        drop(listener().receive(
            NOW_US,
            address(9),
            &mut request(&ticket),
            Capacity {
                for_logins: false,
                ..OPEN
            },
            transmit,
        ))
    });
    dialer.receive(NOW_US, address(1), &mut denial[0]).unwrap();
    assert_eq!(dialer.poll(NOW_US, &mut no_reply), Err(DialError::Denied));
}

#[test]
fn changed_and_replayed_packets_are_dropped_without_effect() {
    let (mut client, mut gateway) = connect(&mut listener(), &ticket(1, &[address(1)]));
    let packet = sent(|transmit| client.send_unreliable(NOW_US, b"move", transmit)).remove(0);
    for bit in 0..packet.len() * 8 {
        let mut changed = packet.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        assert!(
            gateway
                .receive(NOW_US, &mut changed, &mut no_reply)
                .is_err(),
            "bit {bit}"
        );
    }
    assert_eq!(
        gateway.receive(NOW_US, &mut packet.clone(), &mut no_reply),
        Ok(Incoming::Unreliable(b"move"))
    );
    let later_us = NOW_US + 9 * US_PER_S;
    assert_eq!(
        gateway.receive(later_us, &mut packet.clone(), &mut no_reply),
        Err(Dropped::Replayed)
    );
    assert!(!gateway.has_timed_out(later_us) && gateway.has_timed_out(later_us + US_PER_S));
}

#[test]
fn the_longest_message_fills_a_datagram() {
    let (_, mut gateway) = connect(&mut listener(), &ticket(1, &[address(1)]));
    assert_eq!(
        sent(|transmit| gateway.send_unreliable(NOW_US, &[0; MAX_BODY_BYTES], transmit))[0].len(),
        1200
    );
}

#[test]
fn control_messages_arrive_once_and_in_order_over_a_bad_link() {
    let (mut client, mut gateway) = connect(&mut listener(), &ticket(1, &[address(1)]));
    let mut rng = StdRng::seed_from_u64(2);
    // More fragments than their 16-bit numbers count.
    let lengths = [0, 1, 1024, 1025, MAX_MESSAGE_BYTES]
        .into_iter()
        .chain(std::iter::repeat_n(2, 66_000));
    let messages: Vec<Vec<u8>> = lengths
        .map(|length| (0..length).map(|_| rng.random()).collect())
        .collect();
    let mut queued = 0;
    let mut received = Vec::new();
    let mut now_us = NOW_US;
    while received.len() < messages.len() {
        now_us += 100_000;
        while queued < messages.len() && client.queue_message(&messages[queued]).is_ok() {
            queued += 1;
        }
        let mut up = sent(|transmit| client.poll(now_us, transmit));
        up.retain(|_| rng.random_bool(0.8));
        up.shuffle(&mut rng);
        for mut datagram in up {
            let down = sent(|transmit| {
                if let Ok(Incoming::Messages(messages)) =
                    gateway.receive(now_us, &mut datagram, transmit)
                {
                    received.extend(messages);
                }
            });
            for mut datagram in down.into_iter().filter(|_| rng.random_bool(0.8)) {
                client
                    .receive(now_us, &mut datagram, &mut no_reply)
                    .unwrap();
            }
        }
    }
    assert!(received == messages);
}

#[test]
fn the_control_channel_refuses_past_its_limits() {
    let (mut client, _) = connect(&mut listener(), &ticket(1, &[address(1)]));
    assert_eq!(
        client.queue_message(&[0; MAX_MESSAGE_BYTES + 1]),
        Err(SendError::TooLong(MAX_MESSAGE_BYTES + 1))
    );
    for _ in 0..4 {
        client.queue_message(&[0; MAX_MESSAGE_BYTES]).unwrap();
    }
    assert_eq!(client.queue_message(&[]), Err(SendError::Full));
}

#[test]
fn the_replay_window_agrees_with_a_set() {
    let mut rng = StdRng::seed_from_u64(3);
    let mut window = ReplayWindow::default();
    let mut seen = HashSet::new();
    let mut newest = 0u64;
    for _ in 0..50_000 {
        let reach = if rng.random_bool(0.01) { 600 } else { 20 };
        let sequence = newest.saturating_add_signed(rng.random_range(-300..reach));
        let expected = seen.contains(&sequence) || sequence + 256 <= newest;
        assert_eq!(
            window.contains(sequence),
            expected,
            "{sequence} after {newest}"
        );
        if !expected {
            window.insert(sequence);
            seen.insert(sequence);
            newest = newest.max(sequence);
        }
    }
}

#[test]
fn acknowledgements_tell_lost_from_pending_across_the_wrap() {
    let mut acks = Acks::starting_at(65_534);
    assert!(acks.take(1) && !acks.take(0) && acks.take(2));
    let verdicts = [65_533, 65_534, 65_535, 0, 1, 2, 3].map(|sequence| acks.arrived(sequence));
    assert_eq!(
        verdicts,
        [
            Some(false),
            Some(true),
            Some(false),
            Some(false),
            Some(true),
            Some(true),
            None
        ]
    );
    assert!(acks.take(34));
    assert_eq!(
        [acks.arrived(1), acks.arrived(2)],
        [Some(false), Some(true)]
    );
}

#[test]
fn a_corrupt_ticket_is_named() {
    assert_eq!(
        Dialer::new(0, &[0; 10]).err(),
        Some(TicketError::Length(10))
    );
    assert_eq!(
        Dialer::new(0, &[0; TICKET_BYTES]).err(),
        Some(TicketError::Corrupt)
    );
}

#[test]
fn a_resuming_dialer_gives_each_gateway_300_ms_and_returns_to_one_that_denied_it() {
    let ticket = ticket(1, &[address(1), address(2), address(3)]);
    let mut dialer = Dialer::new(NOW_US, &ticket)
        .unwrap()
        .resuming(Some(address(3)));
    let mut tried = Vec::new();
    for tenth in 0..5 {
        dialer
            .poll(NOW_US + tenth * 100_000, &mut |to, _| tried.push(to.port()))
            .unwrap();
        let full = Capacity {
            for_logins: false,
            for_resumes: false,
            for_stranded_resumes: false,
        };
        let mut denial = sent(|out| {
            drop(listener().receive(NOW_US, address(9), &mut request(&ticket), full, out))
        });
        dialer.receive(NOW_US, address(1), &mut denial[0]).unwrap();
    }
    assert_eq!(tried, [1, 2, 2, 2, 1]);
}

#[test]
fn a_ticket_that_is_dialled_again_repeats_no_sequence_number() {
    let response = |earlier| {
        let ticket = ticket(1, &[address(1)]);
        let mut dialer = Dialer::new(NOW_US, &ticket)
            .unwrap()
            .after_attempts(earlier);
        let mut challenge = sent(|out| {
            drop(listener().receive(NOW_US, address(9), &mut request(&ticket), OPEN, out))
        });
        dialer
            .receive(NOW_US, address(1), &mut challenge[0])
            .unwrap();
        sent(|transmit| dialer.poll(NOW_US, transmit).unwrap()).remove(0)
    };
    // The prefix holds the length of the sequence number and the kind.
    assert_eq!(
        (&response(0)[..2], &response(1)[..7]),
        (&[0x13, 0][..], &[0x63, 0, 0, 0, 0, 0, 1][..])
    );
}
