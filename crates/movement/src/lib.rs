//! One pure movement step: state, input, duration and world go in, and the next state comes out.
//!
//! The owner, its replay and the authority all run [`step`], and get the same bits: it uses `f64` with the four basic
//! operations, `sqrt` and `libm` only. Metres, seconds, Y up, right-handed.

mod body;
mod falling;
mod floor;
mod glide;
mod input;
mod rules;
mod slide;
mod state;
mod step;
#[cfg(test)]
mod tests;
mod velocity;
mod walking;
mod world;

pub use floor::standing_spot;
pub use glide::glide;
pub use input::Input;
pub use rules::{Network, Rules, RulesError, Tunables};
pub use state::{Footing, Mode, State};
pub use step::{StepEvents, step};
pub use throng_collision::{Bounds, Cache, Vec3, WORLD_EXTENT_M};
pub use world::{Blueprint, World, WorldError};

/// Seconds in a count of microseconds, the unit of all times that are stored or sent.
pub fn seconds(duration_us: u32) -> f64 {
    f64::from(duration_us) / 1e6
}
