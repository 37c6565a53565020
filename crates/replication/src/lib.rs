//! Interest management: which characters each player is told about, and how often.
//!
//! Each character is encoded once a tick into a [`PackedPose`]. A zone's [`Scene`] holds the packed
//! poses of its own characters and of ghosts. Each player's [`View`] chooses among those packed
//! poses, and copies them into the player's snapshot. For those that no view has room for, a
//! [`Pager`] packs the zone's own characters into pages, which all viewers share.

mod attribute_transfers;
mod context;
mod delivery;
mod packed_pose;
mod pages;
mod pins;
mod scene;
mod sent_details;
#[cfg(test)]
mod tests;
mod update_schedule;
mod view;

pub use context::ViewContext;
pub use packed_pose::PackedPose;
pub use pages::Pager;
pub use scene::Scene;
pub use view::{View, Viewer};
