use crate::Vec3;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    Walking,
    #[default]
    Falling,
}

/// What a walking character stands on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Footing {
    pub normal: Vec3,
    /// The height of the contact over the feet: negative on flat ground, positive when perched on an edge.
    pub contact_rise_m: f64,
}

/// Everything about a character that the step reads. A correction carries all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct State {
    /// The capsule's lowest point. A walker's hovers just over the floor.
    pub feet: Vec3,
    pub velocity: Vec3,
    pub mode: Mode,
    pub footing: Footing,
    /// As in [`crate::Input::yaw`].
    pub yaw: u16,
    /// The world time at the end of the last move, in microseconds of Unix time.
    pub time_us: u64,
}

impl State {
    /// A character let go at `feet`. It settles on the ground in its first moves.
    pub fn dropped_at(feet: Vec3, time_us: u64) -> Self {
        Self { feet, time_us, ..Self::default() }
    }
}
