//! A C client has a socket of its own, or leaves its datagrams and its clock to the game.

use crate::status::{Failure, ThrongStatus};
use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::Deref;
use std::sync::Arc;
use throng_client::{ActionError, Client, Event, Input, Session, Stats, Transmit, World};

/// A game that never takes its datagrams loses the oldest past this many.
const MAX_OUTGOING_DATAGRAMS: usize = 1024;

pub(crate) enum Transport {
    Udp(Session),
    Socketless(Socketless),
}

pub(crate) struct Socketless {
    client: Client,
    pub(crate) outgoing: VecDeque<(SocketAddr, Vec<u8>)>,
    /// The latest time that the game has given.
    now_us: u64,
    sent_bytes: u64,
    received_bytes: u64,
}

impl Socketless {
    pub(crate) fn new(client: Client, now_us: u64) -> Self {
        Self {
            client,
            outgoing: VecDeque::new(),
            now_us,
            sent_bytes: 0,
            received_bytes: 0,
        }
    }

    /// Calls the client, on a clock that never steps back, and queues what it sends.
    fn call(&mut self, now_us: u64, call: impl FnOnce(&mut Client, u64, &mut Transmit)) {
        self.now_us = self.now_us.max(now_us);
        call(&mut self.client, self.now_us, &mut |to, datagram| {
            self.sent_bytes += datagram.len() as u64;
            if self.outgoing.len() == MAX_OUTGOING_DATAGRAMS {
                self.outgoing.pop_front();
            }
            self.outgoing.push_back((to, datagram.to_vec()));
        });
    }

    pub(crate) fn receive(&mut self, now_us: u64, from: SocketAddr, datagram: &mut [u8]) {
        self.received_bytes += datagram.len() as u64;
        self.call(now_us, |client, now_us, transmit| {
            // Late and repeated datagrams are refused, which is routine.
            _ = client.receive(now_us, from, datagram, transmit);
        });
    }

    pub(crate) fn update(&mut self, now_us: u64, input: Input) {
        self.call(now_us, |client, now_us, transmit| {
            client.update(now_us, input, transmit)
        });
    }
}

impl Deref for Transport {
    type Target = Client;

    fn deref(&self) -> &Client {
        match self {
            Self::Udp(session) => session,
            Self::Socketless(socketless) => &socketless.client,
        }
    }
}

impl Transport {
    pub(crate) fn udp(&mut self) -> Result<&mut Session, Failure> {
        let cause = "the client is socketless: call throng_client_update_at";
        match self {
            Self::Udp(session) => Ok(session),
            Self::Socketless(_) => Err(ThrongStatus::InvalidArgument.because(cause)),
        }
    }

    pub(crate) fn socketless(&mut self) -> Result<&mut Socketless, Failure> {
        let cause = "the client has its own socket: it is not from throng_client_join_socketless";
        match self {
            Self::Udp(_) => Err(ThrongStatus::InvalidArgument.because(cause)),
            Self::Socketless(socketless) => Ok(socketless),
        }
    }

    /// Fails with the reason, once the session has ended.
    pub(crate) fn require_running(&self) -> Result<(), Failure> {
        match self.disconnect_reason() {
            Some(reason) => Err(ThrongStatus::of_disconnect(reason).because(reason)),
            None => Ok(()),
        }
    }

    pub(crate) fn set_max_visible(&mut self, characters: usize) {
        match self {
            Self::Udp(session) => session.set_max_visible(characters),
            Self::Socketless(socketless) => socketless.client.set_max_visible(characters),
        }
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        match self {
            Self::Udp(session) => {
                let mut events = std::iter::from_fn(|| session.poll_event());
                events.find(|event| *event != Event::NeedsNewPort)
            }
            Self::Socketless(socketless) => socketless.client.poll_event(),
        }
    }

    pub(crate) fn act(&mut self, payload: &[u8]) -> Result<u32, ActionError> {
        match self {
            Self::Udp(session) => session.act(payload),
            Self::Socketless(socketless) => socketless.client.act(payload),
        }
    }

    pub(crate) fn add_level(&mut self, level: Arc<World>) {
        match self {
            Self::Udp(session) => session.add_level(level),
            Self::Socketless(socketless) => socketless.client.add_level(level),
        }
    }

    pub(crate) fn disconnect(&mut self) {
        match self {
            Self::Udp(session) => session.disconnect(),
            Self::Socketless(socketless) => socketless.call(0, Client::disconnect),
        }
    }

    pub(crate) fn stats(&self) -> Stats {
        match self {
            Self::Udp(session) => session.stats(),
            Self::Socketless(socketless) => {
                let mut stats = socketless.client.stats();
                stats.sent_bytes = socketless.sent_bytes;
                stats.received_bytes = socketless.received_bytes;
                stats
            }
        }
    }
}
