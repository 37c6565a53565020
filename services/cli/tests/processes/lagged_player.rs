//! A player on a real socket, whose datagrams take 100 ms there and back, and of which 2% are lost.

use rand::SeedableRng;
use rand::rngs::StdRng;
use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Instant;
use throng_client::{Client, Event, Input, MAX_DATAGRAM_BYTES, Options, World};
use throng_loadtest::LinkProfile;

const LINK: LinkProfile = LinkProfile {
    round_trip_us: 100_000,
    jitter_us: 0,
    loss: 0.02,
};

/// The datagrams on their way in one direction, each with the time at which it arrives.
struct DelayLine {
    rng: StdRng,
    datagrams: VecDeque<(u64, SocketAddr, Vec<u8>)>,
}

impl DelayLine {
    fn new(seed: u64) -> Self {
        Self {
            rng: StdRng::seed_from_u64(seed),
            datagrams: VecDeque::new(),
        }
    }

    fn push(&mut self, now_us: u64, peer: SocketAddr, bytes: &[u8]) {
        if let Some(delay_us) = LINK.delay_us(&mut self.rng) {
            self.datagrams
                .push_back((now_us + delay_us, peer, bytes.to_vec()));
        }
    }

    fn pop(&mut self, now_us: u64) -> Option<(SocketAddr, Vec<u8>)> {
        self.datagrams.front().filter(|next| next.0 <= now_us)?;
        let (_, peer, bytes) = self.datagrams.pop_front()?;
        Some((peer, bytes))
    }
}

pub(crate) struct LaggedPlayer {
    pub(crate) client: Client,
    pub(crate) input: Input,
    pub(crate) events: Vec<Event>,
    socket: UdpSocket,
    started: Instant,
    up: DelayLine,
    down: DelayLine,
}

impl LaggedPlayer {
    pub(crate) fn connect(level: Arc<World>, ticket: &[u8]) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        Self {
            client: Client::new(level, ticket, 0, &Options::default()).unwrap(),
            input: Input::default(),
            events: Vec::new(),
            socket,
            started: Instant::now(),
            up: DelayLine::new(1),
            down: DelayLine::new(2),
        }
    }

    pub(crate) fn run_frame(&mut self) {
        let now_us = self.started.elapsed().as_micros() as u64;
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        while let Ok((length, from)) = self.socket.recv_from(&mut buffer) {
            self.down.push(now_us, from, &buffer[..length]);
        }
        let transmit = &mut |to, bytes: &[u8]| self.up.push(now_us, to, bytes);
        while let Some((from, mut bytes)) = self.down.pop(now_us) {
            _ = self.client.receive(now_us, from, &mut bytes, transmit);
        }
        self.client.update(now_us, self.input, transmit);
        while let Some((to, bytes)) = self.up.pop(now_us) {
            self.socket.send_to(&bytes, to).unwrap();
        }
        while let Some(event) = self.client.poll_event() {
            self.events.push(event);
        }
    }
}
