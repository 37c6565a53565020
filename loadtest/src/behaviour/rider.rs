//! A rider strolls about on one moving platform, jumps now and then, and chases the platform after
//! falling off.

use rand::RngExt;
use rand::rngs::SmallRng;
use throng_movement::{Input, State, Vec3, World};

/// How far a rider strolls from the platform's pivot.
const STROLL_M: f64 = 1.2;

pub(crate) struct Rider {
    platform: u16,
    rng: SmallRng,
    /// In the platform's own frame.
    goal: Vec3,
    stroll_at_us: u64,
}

impl Rider {
    pub(super) fn new(platform: u16, rng: SmallRng) -> Self {
        Self {
            platform,
            rng,
            goal: Vec3::ZERO,
            stroll_at_us: 0,
        }
    }

    pub(super) fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        let sets_off = now_us >= self.stroll_at_us;
        if sets_off {
            let x = self.rng.random_range(-STROLL_M..STROLL_M);
            let z = self.rng.random_range(-STROLL_M..STROLL_M);
            self.goal = Vec3::new(x, 0.0, z);
            self.stroll_at_us = now_us + self.rng.random_range(500_000..1_500_000);
        }
        let goal = world
            .platform_pose(self.platform, state.time_us)
            .map_or(state.feet, |pose| pose.to_world(self.goal));
        let jumps = sets_off && (state.platform.is_none() || self.rng.random_bool(0.1));
        Input::towards((goal - state.feet).with_y(0.0) / (2.0 * STROLL_M)).with(Input::JUMP, jumps)
    }
}
