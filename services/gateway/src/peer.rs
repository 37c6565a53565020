//! What the gateway keeps per connection.

use crate::gateway::Mailbox;
use throng_netcode::{Connection, GatewayMessage, Goodbye, AcceptedTicket, Transmit};

/// A client may keep up 150 packets a second, a little over the fastest send rate.
const US_PER_PACKET: u64 = 1_000_000 / 150;
/// What it may send at once, as when its network or this gateway has stalled.
const PACKET_BURST: u64 = 150;
/// A client that gets this many packets ahead of that rate is dismissed.
const FLOOD_PACKETS: u64 = 1500;
/// How long a connection may hold a place, and its ticket, without a greeting.
const GREETING_US: u64 = 3_000_000;
/// Four of its keep-alives.
const UNHEARD_US: u64 = 1_000_000;
/// How long a goodbye is repeated for a client that does not hang up.
const GOODBYE_US: u64 = 1_000_000;
const FIRST_PING_US: u64 = 300_000;
const US_PER_TRACE: u64 = 100_000;
const TRACE_BURST: u64 = 20;

/// A limit on how often something happens.
#[derive(Default)]
pub(crate) struct Pace {
    /// When all that was allowed so far would have been due at the permitted rate.
    paced_to_us: u64,
}

impl Pace {
    pub(crate) fn allows(&mut self, now_us: u64, interval_us: u64, burst: u64) -> bool {
        let is_allowed = self.paced_to_us < now_us + burst * interval_us;
        if is_allowed {
            self.paced_to_us = self.paced_to_us.max(now_us) + interval_us;
        }
        is_allowed
    }

    pub(crate) fn is_rested(&self, now_us: u64) -> bool {
        self.paced_to_us <= now_us
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Connected, but yet to greet.
    Greeting {
        until_us: u64,
    },
    Playing,
    Dismissed {
        until_us: u64,
    },
}

pub(crate) enum Traffic {
    Usual,
    Excess,
    Flood,
}

pub(crate) struct Peer {
    pub(crate) connection: Connection,
    pub(crate) grant: AcceptedTicket,
    pub(crate) stage: Stage,
    pub(crate) renew_ticket_at_us: u64,
    /// Which list of gateways its resume ticket has.
    pub(crate) ticket_edition: u32,
    pub(crate) asked_to_leave_at_us: Option<u64>,
    pub(crate) ping_at_us: u64,
    pub(crate) mailbox: Mailbox,
    traces: Pace,
    taken: Pace,
    offered: Pace,
}

impl Peer {
    pub(crate) fn new(now_us: u64, connection: Connection, grant: AcceptedTicket) -> Self {
        Self {
            connection,
            grant,
            stage: Stage::Greeting {
                until_us: now_us + GREETING_US,
            },
            renew_ticket_at_us: 0,
            ticket_edition: 0,
            asked_to_leave_at_us: None,
            ping_at_us: now_us + FIRST_PING_US,
            mailbox: Mailbox::default(),
            traces: Pace::default(),
            taken: Pace::default(),
            offered: Pace::default(),
        }
    }

    /// A player that is not heard is sent nothing. If only its way up is broken, that makes it open a new port.
    pub(crate) fn is_muted(&self, now_us: u64) -> bool {
        self.stage == Stage::Playing && self.connection.silence_us(now_us) >= UNHEARD_US
    }

    pub(crate) fn count_packet(&mut self, now_us: u64) -> Traffic {
        if !self.offered.allows(now_us, US_PER_PACKET, FLOOD_PACKETS) {
            Traffic::Flood
        } else if self.taken.allows(now_us, US_PER_PACKET, PACKET_BURST) {
            Traffic::Usual
        } else {
            Traffic::Excess
        }
    }

    pub(crate) fn may_trace(&mut self, now_us: u64) -> bool {
        self.traces.allows(now_us, US_PER_TRACE, TRACE_BURST)
    }

    pub(crate) fn say(&mut self, now_us: u64, message: &GatewayMessage, transmit: &mut Transmit) {
        self.connection
            .queue_message(&message.encode())
            .expect("only a few messages are ever unacknowledged");
        self.connection.poll(now_us, transmit);
    }

    pub(crate) fn dismiss(&mut self, now_us: u64, reason: Goodbye, transmit: &mut Transmit) {
        self.part(now_us, &GatewayMessage::Goodbye(reason), transmit);
    }

    pub(crate) fn kick(&mut self, now_us: u64, reason: &str, transmit: &mut Transmit) {
        self.part(now_us, &GatewayMessage::Kicked(reason.into()), transmit);
    }

    fn part(&mut self, now_us: u64, last_word: &GatewayMessage, transmit: &mut Transmit) {
        if !matches!(self.stage, Stage::Dismissed { .. }) {
            self.stage = Stage::Dismissed {
                until_us: now_us + GOODBYE_US,
            };
            self.say(now_us, last_word, transmit);
        }
    }
}
