//! Who sees what, and how often.
//!
//! Each character is encoded once a tick into a [`Frame`]. A zone's [`Scene`] holds the frames of its own characters
//! and of ghosts. Each player's [`View`] only chooses among them and copies.

mod grid;
mod news;
mod scene;
mod sight;
#[cfg(test)]
mod tests;
mod view;

pub use scene::{Frame, Scene};
pub use sight::Sight;
pub use view::{View, Viewer};
