//! Encodes what clients and zones say to each other: moves one way, snapshots the other.
//! `docs/protocol.md` gives the bytes.

mod appearance;
mod codec;
mod moves;
mod pose;
mod reply;
mod short_pose;
mod snapshot;
#[cfg(test)]
mod tests;

pub use appearance::{
    Appearance, AppearanceRef, Attributes, MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES, Visibility,
    attributes_fit,
};
pub use codec::Malformed;
pub use moves::{
    MAX_MOVES_PER_PACKET, MIN_MOVE_US, Move, MovePacket, MoveResult, ViewAcks, is_newer_u32,
    is_sampled,
};
pub use pose::{BaseOffset, MAX_EXTRAPOLATION_US, Pose, Stamp};
pub use reply::{Correction, MAX_SENT_EFFECTS, Reason, Reply, ScheduledEffect, WorldRef};
pub use short_pose::{Anchor, ShortPose};
pub use snapshot::{Coverage, Entries, Entry, Header, SnapshotWriter, read_snapshot};
