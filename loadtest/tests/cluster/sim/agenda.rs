//! The virtual clock, and what is due to happen on it.

use super::gateways::AtGateway;
use super::hosts::AtHost;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use throng_ownership::NodeId;
use throng_rpc::Message;
use throng_rpc::cluster::AttendRequest;

pub(super) enum Happening {
    Frame(usize),
    ToPlayer {
        to: SocketAddr,
        from: SocketAddr,
        datagram: Vec<u8>,
    },
    AtServer(Errand),
    Wake(NodeId),
    AtDirector,
}

pub(super) struct Errand {
    pub(super) to: NodeId,
    /// None for its own timers, and for datagrams.
    pub(super) from: Option<NodeId>,
    pub(super) work: Work,
}

pub(super) enum Work {
    Gateway(AtGateway),
    Host(AtHost),
    /// For the director, on the stream with this number.
    Report(u64, AttendRequest),
    /// Talks to the store, and looks after its streams.
    Refresh,
    CheckStreams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Call {
    /// A gateway's stream to a host or a director, or the end of it.
    Stream,
    Mirror,
    Handoff,
}

impl Work {
    /// The call that carries it, and the size of its message.
    pub(super) fn on_the_wire(&self) -> (Call, usize) {
        match self {
            Self::Gateway(AtGateway::Batch(_, batch)) => (Call::Stream, batch.encoded_len()),
            Self::Gateway(AtGateway::Errands(_, batch)) => (Call::Stream, batch.encoded_len()),
            Self::Host(AtHost::Batch(_, batch)) => (Call::Stream, batch.encoded_len()),
            Self::Report(_, batch) => (Call::Stream, batch.encoded_len()),
            Self::Host(AtHost::Ghosts(ghosts)) => (Call::Mirror, ghosts.encoded_len()),
            Self::Host(AtHost::Handoff(_, record)) => (Call::Handoff, record.encoded_len()),
            Self::Host(AtHost::HandoffEnded(..)) => (Call::Handoff, 0),
            _ => (Call::Stream, 0),
        }
    }
}

pub(super) struct Agenda {
    now_us: u64,
    /// By time, and then in the order added, which keeps each stream in order.
    due: BTreeMap<(u64, u64), Happening>,
    added: u64,
}

impl Agenda {
    pub(super) fn starting_at(now_us: u64) -> Self {
        Self {
            now_us,
            due: BTreeMap::new(),
            added: 0,
        }
    }

    pub(super) fn now_us(&self) -> u64 {
        self.now_us
    }

    pub(super) fn after(&mut self, delay_us: u64, happening: Happening) {
        self.added += 1;
        self.due
            .insert((self.now_us + delay_us, self.added), happening);
    }

    /// Moves the clock to the next happening, or to `until_us` if that comes first.
    pub(super) fn next_until(&mut self, until_us: u64) -> Option<Happening> {
        let next = self
            .due
            .first_entry()
            .filter(|next| next.key().0 <= until_us);
        self.now_us = next.as_ref().map_or(until_us, |next| next.key().0);
        next.map(|next| next.remove())
    }
}
