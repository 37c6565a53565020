//! What the gateway keeps per connection, and per character.

use std::net::SocketAddr;
use throng_netcode::{Admission, Connection, GatewayMessage, Goodbye, Transmit};
use throng_ownership::Custody;

/// Packets a second that a client may keep up: a little over the fastest send rate.
const PACKETS_PER_S: u64 = 150;
/// What it may send at once, as when its network or this gateway has stalled.
const PACKET_BURST: u64 = 150;
const US_PER_PACKET: u64 = 1_000_000 / PACKETS_PER_S;
/// How long a connection may hold a place without saying hello.
const HELLO_US: u64 = 10_000_000;
/// How long a goodbye is repeated for a client that does not hang up.
const GOODBYE_US: u64 = 1_000_000;

pub(crate) enum Stage {
    /// Connected, but yet to say hello.
    Greeting {
        admission: Box<Admission>,
        until_us: u64,
    },
    Playing {
        character: u64,
    },
    Dismissed {
        until_us: u64,
    },
}

/// One client's connection.
pub(crate) struct Peer {
    pub(crate) connection: Connection,
    pub(crate) stage: Stage,
    /// When the packets so far would have been due at the permitted rate.
    paced_to_us: u64,
}

impl Peer {
    pub(crate) fn new(now_us: u64, connection: Connection, admission: Admission) -> Self {
        let stage = Stage::Greeting { admission: Box::new(admission), until_us: now_us + HELLO_US };
        Self { connection, stage, paced_to_us: 0 }
    }

    pub(crate) fn is_within_rate(&mut self, now_us: u64) -> bool {
        let is_within = self.paced_to_us < now_us + PACKET_BURST * US_PER_PACKET;
        if is_within {
            self.paced_to_us = self.paced_to_us.max(now_us) + US_PER_PACKET;
        }
        is_within
    }

    pub(crate) fn say(&mut self, now_us: u64, message: &GatewayMessage, transmit: &mut Transmit) {
        self.connection.queue_message(&message.encode()).expect("a session has only two messages");
        self.connection.poll(now_us, transmit);
    }

    pub(crate) fn dismiss(&mut self, now_us: u64, reason: Goodbye, transmit: &mut Transmit) {
        if !matches!(self.stage, Stage::Dismissed { .. }) {
            self.stage = Stage::Dismissed { until_us: now_us + GOODBYE_US };
            self.say(now_us, &GatewayMessage::Goodbye(reason), transmit);
        }
    }
}

/// One character's time in the world.
pub(crate) struct Session {
    pub(crate) custody: Custody,
    /// None once the client has gone, while its last moves are still being applied.
    pub(crate) client: Option<SocketAddr>,
    pub(crate) report_silence_at_us: u64,
    pub(crate) checkpoint_at_us: u64,
}

pub(crate) fn goodbye_label(reason: Goodbye) -> &'static str {
    match reason {
        Goodbye::WrongVersion => "wrong_version",
        Goodbye::WrongWorld => "wrong_world",
        Goodbye::Replaced => "replaced",
        Goodbye::Unavailable => "unavailable",
        Goodbye::ShuttingDown => "shutting_down",
        Goodbye::UnreadableRecord => "unreadable_record",
    }
}
