//! These types name everything that can happen in a simulation.
//!
//! Messages between servers travel as protobuf structs, so every run exercises the conversions and
//! the splitting of batches in `throng-rpc`.

use std::net::SocketAddr;
use throng_domain::{NodeId, ZoneId};
use throng_gateway::Lookup;
use throng_navigation::PathJob;
use throng_rpc::Message;
use throng_rpc::cluster::{
    HandoffRequest, StreamGhostsRequest, StreamInputsRequest, StreamInputsResponse,
    StreamSessionsRequest, StreamSessionsResponse,
};
use throng_zone::LevelJob;

pub(crate) enum Event {
    /// The player with this index runs a frame.
    Frame(usize),
    ToPlayer(Datagram),
    ToServer(Delivery),
    /// A paused server goes on.
    Wake(NodeId),
    /// The director starts, crashes, or talks to the store.
    RefreshDirector,
}

pub(crate) struct Datagram {
    pub(crate) from: SocketAddr,
    pub(crate) to: SocketAddr,
    pub(crate) bytes: Vec<u8>,
}

/// Work for one server. It waits while the server is paused or cut off from the sender.
pub(crate) struct Delivery {
    pub(crate) to: NodeId,
    /// None for the server's own timers, and for datagrams.
    pub(crate) from: Option<NodeId>,
    pub(crate) work: Work,
}

impl Delivery {
    pub(crate) fn is_timer(&self) -> bool {
        self.from.is_none() && !matches!(self.work, Work::Gateway(GatewayWork::Datagram(_)))
    }
}

/// Tells a stream from earlier ones between the same two servers, whose messages are dropped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StreamId(pub(crate) u64);

/// Matches the end of a handoff call with its start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CallId(pub(crate) u64);

pub(crate) enum Work {
    Gateway(GatewayWork),
    Host(HostWork),
    /// A gateway's message to the director.
    Director(StreamId, StreamSessionsRequest),
    /// A gateway or a host talks to the store, and opens or closes streams.
    Refresh,
    /// A peer has died, and the server sees their stream reset.
    CheckStreams,
}

pub(crate) enum GatewayWork {
    /// The gateway runs its timers, and sends its batches.
    Turn,
    Datagram(Datagram),
    FromHost(StreamId, StreamInputsResponse),
    FromDirector(StreamId, StreamSessionsResponse),
    /// The store answers a request for a character's record.
    LookedUp(Lookup),
}

pub(crate) enum HostWork {
    /// A zone's tick is due.
    PollRouter,
    /// The time that a zone's last message took has passed.
    ResumeZone(ZoneId),
    /// The time that these searches took has passed.
    FindPaths(Vec<PathJob>),
    /// The time that this load took has passed.
    LoadLevel(Box<LevelJob>),
    FromGateway(StreamId, StreamInputsRequest),
    Ghosts(StreamGhostsRequest),
    Handoff(CallId, HandoffRequest),
    HandoffEnded {
        call: CallId,
        is_accepted: bool,
    },
}

/// A kind of gRPC call. Messages stay in order only within one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rpc {
    /// A gateway's stream to a host or a director, or the reset of that stream.
    Stream,
    Ghosts,
    Handoff,
}

impl Work {
    /// The call that carries this work, and the size of its message in bytes.
    pub(crate) fn on_the_wire(&self) -> (Rpc, usize) {
        match self {
            Self::Gateway(GatewayWork::FromHost(_, message)) => {
                (Rpc::Stream, message.encoded_len())
            }
            Self::Gateway(GatewayWork::FromDirector(_, message)) => {
                (Rpc::Stream, message.encoded_len())
            }
            Self::Host(HostWork::FromGateway(_, message)) => (Rpc::Stream, message.encoded_len()),
            Self::Director(_, message) => (Rpc::Stream, message.encoded_len()),
            Self::Host(HostWork::Ghosts(message)) => (Rpc::Ghosts, message.encoded_len()),
            Self::Host(HostWork::Handoff(_, message)) => (Rpc::Handoff, message.encoded_len()),
            Self::Host(HostWork::HandoffEnded { .. }) => (Rpc::Handoff, 0),
            _ => (Rpc::Stream, 0),
        }
    }
}
