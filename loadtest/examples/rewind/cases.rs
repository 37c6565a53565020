//! The measured cases are every target, shot at from every distance, in every smoothing mode.

use serde::{Deserialize, Serialize};
use throng_client::{SmoothingMode, Vec3};

pub(crate) const MODES: [SmoothingMode; 4] = [
    SmoothingMode::Exponential,
    SmoothingMode::Linear,
    SmoothingMode::Buffered,
    SmoothingMode::Off,
];
pub(crate) const DISTANCES_M: [u64; 2] = [20, 80];

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) id: u64,
    pub(crate) name: &'static str,
    pub(crate) is_npc: bool,
    pub(crate) speed_m_s: f64,
    pub(crate) rides: bool,
}

pub(crate) const TARGETS: [Target; 8] = [
    Target {
        id: 1,
        name: "Player, 6 m/s",
        is_npc: false,
        speed_m_s: 6.0,
        rides: false,
    },
    Target {
        id: 2,
        name: "Player, 12 m/s",
        is_npc: false,
        speed_m_s: 12.0,
        rides: false,
    },
    Target {
        id: 3,
        name: "NPC, 6 m/s",
        is_npc: true,
        speed_m_s: 6.0,
        rides: false,
    },
    Target {
        id: 4,
        name: "NPC, 12 m/s",
        is_npc: true,
        speed_m_s: 12.0,
        rides: false,
    },
    Target {
        id: 5,
        name: "Player standing on a 5 m/s platform",
        is_npc: false,
        speed_m_s: 0.0,
        rides: true,
    },
    Target {
        id: 6,
        name: "Player, 6 m/s on that platform",
        is_npc: false,
        speed_m_s: 6.0,
        rides: true,
    },
    Target {
        id: 7,
        name: "NPC standing on it",
        is_npc: true,
        speed_m_s: 0.0,
        rides: true,
    },
    Target {
        id: 8,
        name: "NPC, 6 m/s on it",
        is_npc: true,
        speed_m_s: 6.0,
        rides: true,
    },
];

/// `mode` is an index into [`MODES`].
pub(crate) fn shooter_id(distance_m: u64, mode: usize) -> u64 {
    distance_m + mode as u64
}

/// An action's payload: one shot at each of some targets.
#[derive(Serialize, Deserialize)]
pub(crate) struct Volley {
    pub(crate) feet: Vec3,
    /// Each target's id, and where its feet were drawn.
    pub(crate) targets: Vec<(u64, Vec3)>,
}
