//! A rider strolls about on one moving platform or ship, jumps now and then, and chases it after
//! falling off.

use rand::RngExt;
use rand::rngs::SmallRng;
use throng_movement::{Input, State, Vec3, World};

/// How far a rider strolls from the platform's pivot.
const STROLL_M: f64 = 1.2;
/// The same on a ship, across and along it. That leaves 4 m for a jump, or for a push.
const SHIP_STROLL_M: [f64; 2] = [3.0, 9.0];
/// The strength of the input on a ship.
const SHIP_PACE: f64 = 0.5;

#[derive(Clone, Copy)]
pub(crate) enum Vessel {
    /// One of the level's own, by index.
    Platform(u16),
    /// By object id.
    Ship(u32),
}

pub(crate) struct Rider {
    vessel: Vessel,
    rng: SmallRng,
    /// In the platform's own frame.
    goal: Vec3,
    stroll_at_us: u64,
}

impl Rider {
    pub(crate) fn new(vessel: Vessel, rng: SmallRng) -> Self {
        Self {
            vessel,
            rng,
            goal: Vec3::ZERO,
            stroll_at_us: 0,
        }
    }

    pub(super) fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        let (pose, [across_m, along_m], pace) = match self.vessel {
            Vessel::Platform(index) => (
                world.platform_pose(index, state.time_us),
                [STROLL_M; 2],
                1.0,
            ),
            Vessel::Ship(id) => (
                world.object_pose(id, state.time_us),
                SHIP_STROLL_M,
                SHIP_PACE,
            ),
        };
        let sets_off = now_us >= self.stroll_at_us;
        if sets_off {
            let x = self.rng.random_range(-across_m..across_m);
            let z = self.rng.random_range(-along_m..along_m);
            self.goal = Vec3::new(x, 0.0, z);
            self.stroll_at_us = now_us + self.rng.random_range(500_000..1_500_000);
        }
        let goal = pose.map_or(state.feet, |pose| pose.to_world(self.goal));
        let jumps = sets_off && (state.platform.is_none() || self.rng.random_bool(0.1));
        let way = (goal - state.feet).with_y(0.0) / (2.0 * STROLL_M);
        Input::towards(way.clamp_length_max(pace)).with(Input::JUMP, jumps)
    }
}
