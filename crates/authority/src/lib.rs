//! This crate is the authority over one character: it repeats the owner's moves, checks the result
//! and corrects the owner. Start with `moves.rs`, which holds the whole path of a move.
//!
//! Three clocks appear here:
//!
//! - World time is the zone's clock, a `WorldTime`.
//! - Session time says when an input reached the gateway, as a `Duration` since the session began.
//!   Time budgets and silences are measured by it, so a slow zone blames no client, and replaying
//!   the same inputs on the same record gives the same character on any host.
//! - The move clock is the owner's own count of simulated microseconds, a `u32` that wraps.

mod apply_command;
mod attach;
mod body;
mod budget;
mod character;
mod command;
mod contact;
mod correction;
mod data;
mod effects;
mod encoding;
mod forced_updates;
mod free_spots;
mod level_change;
mod moves;
mod npc;
mod outages;
mod passenger;
mod replay;
mod spawn;
mod stats;
mod stored;
mod suspicion;
mod teleports;
#[cfg(test)]
mod tests;
mod time;
mod triggers;

pub use body::Body;
pub use character::Character;
pub use command::{Change, CharacterCommand, Placing};
pub use contact::ContactHistory;
pub use correction::CorrectionDetail;
pub use npc::{Chasing, Crowd, Facing, Goal, Neighbour, Steering, Surroundings, Wander};
pub use passenger::CarrierPose;
pub use replay::{Replay, ReplayMove};
pub use spawn::SpawnOptions;
pub use stats::{CheckResult, MoveStats};
pub use throng_stored::Unreadable;
pub use time::InputTime;
