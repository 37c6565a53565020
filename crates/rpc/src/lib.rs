//! The code generated from `proto/`, and how Throng's gRPC connections are set up and authenticated.

mod auth;
mod transport;
mod world;

pub use auth::{Bearer, InvalidToken, Tokens};
pub use transport::{Authorized, connect_lazily, explain, incoming, server};
pub use world::{MAIN_WORLD, collect_world};

/// The public API.
pub mod v1 {
    tonic::include_proto!("throng.v1");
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
}
