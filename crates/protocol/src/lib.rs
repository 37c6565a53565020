//! Encodes what clients and zones say to each other: moves one way, snapshots and pages the other.
//! `docs/protocol.md` gives the bytes.

mod appearance;
mod attributes;
mod body;
mod codec;
mod contacts;
mod entry;
mod moves;
mod page_pose;
mod pose;
mod reply;
mod roster;
mod seat;
mod short_pose;
mod snapshot;
#[cfg(test)]
mod tests;

pub use appearance::{
    Animation, Appearance, AppearanceRef, Destination, MAX_VIEW_RANGE_M, Visibility,
};
pub use attributes::{
    Attributes, EncodedAttributes, MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES, apply_patch,
    attribute_bytes, attributes_checksum, attributes_fit,
};
pub use body::{BodyShape, Orientation};
pub use codec::Malformed;
pub use entry::{Announcement, Details, Entry, Fragment, Status};
pub use moves::{
    MAX_MOVES_PER_PACKET, MIN_MOVE_US, Move, MovePacket, MoveResult, SlotSet, ViewAcks, ViewLag,
    is_newer_u32, is_sampled,
};
pub use page_pose::{
    Cell, MAX_FAR_EXTRAPOLATION_S, PAGE_SLOTS, PagePose, Posture, SlotPose, read_page_poses,
    write_page_poses,
};
pub use pose::{BaseOffset, MAX_EXTRAPOLATION_US, Pose, Stamp};
pub use reply::{Correction, MAX_SENT_EFFECTS, Reason, Reply, ScheduledEffect, WorldRef};
pub use roster::RosterEntry;
pub use seat::Seat;
pub use short_pose::{Anchor, ShortPose};
pub use snapshot::{Coverage, Entries, Header, SnapshotWriter, read_snapshot};
