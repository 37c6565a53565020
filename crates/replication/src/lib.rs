//! Interest management: which characters each player is told about, and how often.
//!
//! Each character is encoded once a tick into a [`Frame`]. A zone's [`Scene`] holds the frames of
//! its own characters and of ghosts. Each player's [`View`] chooses among those frames, and copies
//! them into the player's snapshot.

mod context;
mod frame;
mod grid;
mod scene;
#[cfg(test)]
mod tests;
mod update_schedule;
mod view;

pub use context::ViewContext;
pub use frame::Frame;
pub use scene::Scene;
pub use view::{View, Viewer};
