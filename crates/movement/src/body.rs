//! A character's capsule in the level, for the length of one step.

use crate::{Cache, State, StepEvents, Tunables, Vec3, World};
use throng_collision::{Capsule, Hit, Level};

const MAX_PUSHES: usize = 16;

pub(crate) struct Body<'a> {
    level: &'a Level,
    cache: &'a mut Cache,
    pub(crate) tunables: &'a Tunables,
    pub(crate) capsule: Capsule,
    pub(crate) state: &'a mut State,
    pub(crate) events: StepEvents,
}

impl<'a> Body<'a> {
    pub(crate) fn new(world: &'a World, cache: &'a mut Cache, state: &'a mut State) -> Self {
        let tunables = &world.rules().movement;
        Self { level: &world.level, cache, tunables, capsule: tunables.capsule(), state, events: StepEvents::default() }
    }

    pub(crate) fn sweep_shape(&mut self, capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<Hit> {
        self.level.sweep(self.cache, capsule, feet, delta)
    }

    /// Moves `feet` by `delta`, or up to the first contact.
    pub(crate) fn sweep_from(&mut self, feet: &mut Vec3, delta: Vec3) -> Option<Hit> {
        let hit = self.sweep_shape(self.capsule, *feet, delta);
        *feet += hit.map_or(delta, |hit| delta * hit.fraction);
        hit
    }

    /// Moves the character by `delta`, or up to the first contact.
    pub(crate) fn advance(&mut self, delta: Vec3) -> Option<Hit> {
        let mut feet = self.state.feet;
        let hit = self.sweep_from(&mut feet, delta);
        self.state.feet = feet;
        hit
    }

    pub(crate) fn is_walkable(&self, normal: Vec3) -> bool {
        normal.y >= self.tunables.walkable_normal_y
    }

    /// Pushes the capsule out of whatever it overlaps, by at most `limit_m`.
    /// Where that fails it keeps the least overlapping position found, and reports that it is stuck.
    pub(crate) fn push_out(&mut self, limit_m: f64) {
        let start = self.state.feet;
        let (mut feet, mut least_depth_m) = (start, f64::INFINITY);
        for _ in 0..MAX_PUSHES {
            let Some(overlap) = self.level.overlap(self.cache, self.capsule, feet) else {
                self.state.feet = feet;
                return;
            };
            if overlap.depth_m < least_depth_m {
                (self.state.feet, least_depth_m) = (feet, overlap.depth_m);
            }
            feet += overlap.normal * overlap.depth_m;
            if feet.distance(start) > limit_m {
                break;
            }
        }
        self.events.stuck = true;
    }
}
