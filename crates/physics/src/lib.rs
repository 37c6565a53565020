//! This crate simulates one zone's rigid bodies on rapier's pipeline. Start with `physics.rs`.
//!
//! Only the bodies are dynamic. The level is fixed, and is loaded in tiles around them. Doors,
//! platforms and characters are kinematic, so they push bodies and are never pushed back.

mod body;
mod bounce;
mod cells;
mod frame;
mod hits;
mod obstacles;
mod physics;
mod shape;
mod solids;
#[cfg(test)]
mod tests;
mod tiles;

pub use body::{BodySettings, MAX_BODY_SPEED_M_S, Motion};
pub use hits::{Hit, Target};
pub use obstacles::Obstacle;
pub use physics::Physics;
pub use shape::{Placed, Shape};
