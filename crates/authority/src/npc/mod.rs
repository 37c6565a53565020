//! An NPC has no owner, so the authority makes its moves, with the same step as a player's.
//!
//! For each move of `moves.rs`, `goals.rs`, `arrival.rs` and `chase.rs` pick a point from the
//! steering, `travel.rs` and `legs.rs` follow a path to it, and `controls.rs` makes that an input.
//! Searches run elsewhere: the zone takes the requests that `planning.rs` makes.

mod arrival;
mod chase;
mod controls;
mod crowd;
mod goals;
mod legs;
mod moves;
mod packs;
mod planning;
mod senses;
mod situation;
mod steering;
mod travel;

pub use crowd::{Chasing, Crowd, Neighbour};
pub(crate) use goals::Progress;
pub use situation::Surroundings;
pub(crate) use steering::Route;
pub use steering::{Facing, Goal, Steering, Wander};
