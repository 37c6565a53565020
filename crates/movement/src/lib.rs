//! This crate is the movement step, a pure function from a character's state, an input, a duration
//! and a world to the next state.
//!
//! The owner (the predicting client), its replay and the authority all run [`step()`] and get the
//! same bits, because the step uses `f64` with only the four basic operations, `sqrt` and `libm`.
//! Units are metres and seconds, with Y up and right-handed axes.
//!
//! Start reading at `step.rs`, which lists the stages of a move. Each stage is a method of `Body`,
//! in a file such as `walking.rs`, `falling.rs` or `floor.rs`. `surroundings.rs` runs their
//! collision queries against the [`World`].

mod ability;
mod blocking;
mod body;
mod cast;
mod climbing;
mod contact;
mod course;
mod custom;
mod custom_movement;
mod deck;
mod effect;
mod effect_limits;
mod events;
mod extent;
mod falling;
mod fixture;
mod floor;
mod fluid;
mod free_spot;
mod glide;
mod influences;
mod input;
mod jump_and_crouch;
mod ladder;
mod level_change;
mod level_data;
mod level_loader;
mod level_parts;
mod mode;
mod names;
mod navigation;
mod object;
mod object_table;
mod obstacle_top;
mod placement;
mod platform;
mod pushing;
mod renumbering;
mod riding;
mod rules;
mod rules_error;
mod settings;
mod slide;
mod solid;
mod spectating;
mod state;
mod step;
mod sub_step;
mod surroundings;
#[cfg(test)]
mod tests;
mod trigger;
mod velocity;
mod walking;
mod world;

pub use cast::{Contact, Probe};
pub use contact::ContactRule;
pub use course::Helm;
pub use custom::{CustomMode, CustomModes};
pub use deck::Deck;
pub use effect::{Effect, Influence, InfluenceKind, Source};
pub use events::{FloorProbe, StepEvents};
pub use glam::DQuat as Quat;
pub use glide::Glider;
pub use influences::MAX_INFLUENCES;
pub use input::{Input, angle_rad, angle_steps};
pub use ladder::Ladder;
pub use level_data::{LevelData, WorldError};
pub use mode::Mode;
pub use navigation::{Area, Link, Navigation};
pub use object::{Block, MAX_OBJECT_ID, Object, Route, Shape};
pub use platform::{Platform, PlatformError, PlatformPose};
pub use riding::Ride;
pub use rules::{Ability, Rules};
pub use rules_error::RulesError;
pub use settings::{Network, Tunables};
pub use state::{FloorContact, State};
pub use step::step;
pub use surroundings::Cache;
pub use throng_collision::{Bounds, Capsule, Vec3, WORLD_EXTENT_M};
pub use world::World;

// These are for Throng's own servers and tools. Like every hidden item, they may change in any
// release.
#[doc(hidden)]
pub use {
    cast::{cast, cast_nearby},
    contact::{CharacterContacts, ContactSearch, MAX_BLOCKERS, OtherCapsule},
    course::HELM_LIFE_US,
    effect::ActiveInfluence,
    fixture::Fixture,
    floor::NEEDLE,
    free_spot::{FREE_SPOT_REACH_M, free_spot, free_spot_for},
    level_data::{Checksum, checksum_of, level_hash, short_hash},
    level_loader::{GeometrySource, LevelLoader},
    level_parts::MAX_LEVEL_BYTES,
    names::{NameTable, Names},
    object::{MAX_HELMS, Phase, object_of},
    placement::{
        has_ground_below, has_roof_over, highest_swimming_y, place, standing_spot, top_height_m,
    },
    renumbering::Renumbering,
    rules::normalize_name,
    solid::Solid,
    step::{StepArguments, step_among_others, step_coarsely},
    throng_grid::Rect,
    trigger::TriggerOverlap,
};

/// Converts microseconds, the unit of all times that are stored or sent, to seconds.
pub fn seconds(duration_us: u32) -> f64 {
    f64::from(duration_us) / 1e6
}
