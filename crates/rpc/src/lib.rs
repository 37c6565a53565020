//! The code generated from `proto/`, and how Throng's gRPC connections are set up and authenticated.

mod auth;
mod batch;
mod bots;
mod facts;
mod listener;
mod peer;
pub mod stored;
mod tls;
mod trace;
mod transport;
mod world;

pub use auth::{Bearer, InvalidToken, Tokens};
pub use batch::{BatchSize, Batches, MAX_MESSAGE_BYTES};
pub use bots::{FIRST_REAL_LOGIN, bot_login, is_bot_login, login_time_us};
pub use facts::{Facts, TOMBSTONE_US, is_outdated, may_have_missed};
pub use listener::{Connection, Listener, Protocol};
pub use peer::{CLUSTER_PROTOCOL, PeerCheck, PeerHeaders, other_protocol};
pub use prost::Message;
pub use tls::{Authorities, Identity, Tls, TlsError};
pub use transport::{
    Authorized, PeerChannel, connect_lazily, connect_to_peer, explain, incoming, log_broken_stream,
    server,
};
pub use world::{MAIN_WORLD, collect_world, library_hash};

/// The public API.
pub mod v1 {
    tonic::include_proto!("throng.v1");

    /// For gRPC reflection.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/public.bin"));

    impl From<[f64; 3]> for Vector3 {
        fn from([x, y, z]: [f64; 3]) -> Self {
            Self { x, y, z }
        }
    }

    impl Vector3 {
        pub fn to_array(self) -> [f64; 3] {
            [self.x, self.y, self.z]
        }
    }
}

/// Between services.
pub mod cluster {
    pub mod v1 {
        tonic::include_proto!("throng.cluster.v1");
    }
    pub use v1::*;
}

/// Names a running service.
pub type NodeId = u32;

impl cluster::ZoneId {
    pub fn with_actor(self, actor: u32) -> Self {
        Self { actor, ..self }
    }

    /// Every actor that its square might have.
    pub fn all_actors(self) -> std::ops::RangeInclusive<Self> {
        self.with_actor(0)..=self.with_actor(u32::MAX)
    }
}

impl cluster::Epoch {
    /// Whether another zone, or the same one on another host, had the character earlier in this session.
    pub fn follows_a_zone(self) -> bool {
        self.hop > 1
    }
}

impl cluster::Input {
    /// Whether losing it does no harm: a client repeats its moves.
    pub fn may_be_shed(&self) -> bool {
        matches!(
            self.content,
            None | Some(cluster::input::Content::Packet(_))
        )
    }
}

impl cluster::Record {
    /// A missing epoch is older than any other.
    pub fn epoch(&self) -> cluster::Epoch {
        self.epoch.unwrap_or_default()
    }

    pub fn zone(&self) -> cluster::ZoneId {
        self.zone.unwrap_or_default()
    }

    /// Of two records of one character, the later has the higher rank.
    pub fn rank(&self) -> (cluster::Epoch, u64) {
        (self.epoch(), self.sequence)
    }

    /// As the last of its login, which outranks the others.
    pub fn ended(self) -> Self {
        Self {
            has_ended: true,
            sequence: self.sequence + 1,
            ..self
        }
    }

    /// With a state of its own, and not a slice that keeps a whole batch alive.
    pub fn detached(&self) -> Self {
        Self {
            state: self.state.to_vec().into(),
            ..self.clone()
        }
    }
}
