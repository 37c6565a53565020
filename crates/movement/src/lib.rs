//! One pure movement step: state, input, duration and world go in, and the next state comes out.
//!
//! The owner, its replay and the authority all run [`step`], and get the same bits: it uses `f64` with the four basic
//! operations, `sqrt` and `libm` only. Metres, seconds, Y up, right-handed.

mod ability;
mod body;
mod crest;
mod custom;
mod effect;
mod falling;
mod floor;
mod fluid;
mod free_spot;
mod glide;
mod influences;
mod input;
mod names;
mod object;
mod platform;
mod probing;
mod pushing;
mod riding;
mod rules;
mod settings;
mod slide;
mod stance;
mod state;
mod step;
mod surroundings;
#[cfg(test)]
mod tests;
mod trigger;
mod velocity;
mod walking;
mod world;

pub use custom::{CustomMode, CustomModes};
pub use effect::{Effect, Influence, InfluenceKind, Source};
pub use floor::FloorProbe;
pub use glide::Glider;
pub use influences::MAX_INFLUENCES;
pub use input::{Input, angle_rad};
pub use object::{Block, MAX_OBJECT_ID, Object, Route, Shape};
pub use platform::{Platform, PlatformError, PlatformPose};
pub use riding::Ride;
pub use rules::{Ability, Rules, RulesError};
pub use settings::{Network, Tunables};
pub use state::{Footing, Mode, State};
pub use step::{StepEvents, step};
pub use surroundings::Cache;
pub use throng_collision::{Bounds, Capsule, Vec3, WORLD_EXTENT_M};
pub use world::{Blueprint, World, WorldError};

// For Throng's own servers and tools. Like all that is hidden, they may change in any release.
#[doc(hidden)]
pub use {
    floor::{has_ground_below, has_roof_over, place, standing_spot, top_height_m},
    free_spot::{FREE_SPOT_REACH_M, free_spot, free_spot_for},
    influences::Active,
    names::{NameTable, Names},
    object::Phase,
    probing::{Contact, cast},
    rules::plain_name,
    step::step_coarsely,
    trigger::{Touch, Triggers},
};

/// Seconds in a count of microseconds, the unit of all times that are stored or sent.
pub fn seconds(duration_us: u32) -> f64 {
    f64::from(duration_us) / 1e6
}
