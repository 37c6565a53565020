//! `Body` is a character's capsule in the world, for the length of one step.
//!
//! This file has the basic moves: sweep, slide and push out. The files for walking, falling and the
//! other parts of a step add their own methods to `Body`.

use crate::effect::VelocityRequest;
use crate::slide::{Contacts, MAX_CONTACTS};
use crate::surroundings::{Hit, Surroundings};
use crate::{Cache, FloorContact, Mode, State, StepEvents, Tunables, Vec3, World};
use throng_collision::Capsule;

const MAX_PUSHES: usize = 16;

pub(crate) struct Body<'a> {
    pub(crate) surroundings: Surroundings<'a>,
    pub(crate) tunables: &'a Tunables,
    pub(crate) capsule: Capsule,
    pub(crate) state: &'a mut State,
    pub(crate) events: StepEvents,
    /// True for another player's character, which is only extrapolated between snapshots.
    pub(crate) is_proxy: bool,
    /// What abilities and influences multiply the speed limit by.
    pub(crate) speed_scale: f64,
    /// The velocity that root motion dictates.
    pub(crate) root_motion: Option<Vec3>,
    /// The velocity that path following asks for, in place of the input.
    pub(crate) request: Option<VelocityRequest>,
    /// Platforms move before the character does. This is how far they have pushed an airborne
    /// character, divided by the move's duration. It is subtracted from the character's own motion,
    /// which would otherwise cover that distance twice.
    pub(crate) head_start_m_s: Vec3,
}

impl<'a> Body<'a> {
    pub(crate) fn new(world: &'a World, cache: &'a mut Cache, state: &'a mut State) -> Self {
        let tunables = world.tunables(state.profile);
        Self {
            surroundings: Surroundings::new(world, cache, state.time_us),
            tunables,
            capsule: tunables.capsule(state.is_crouched),
            state,
            events: StepEvents::default(),
            is_proxy: false,
            speed_scale: 1.0,
            root_motion: None,
            request: None,
            head_start_m_s: Vec3::ZERO,
        }
    }

    /// Changes to any mode but walking. A walker inherits its platform's velocity.
    pub(crate) fn enter(&mut self, mode: Mode) {
        if self.state.mode == Mode::Walking {
            self.state.velocity += self.platform_velocity();
        }
        if mode == Mode::None {
            self.state.velocity = Vec3::ZERO;
        }
        if mode != Mode::Falling {
            self.state.platform = None;
        }
        self.state.mode = mode;
        self.state.footing = FloorContact::default();
    }

    pub(crate) fn sweep_shape(&mut self, capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<Hit> {
        self.surroundings.sweep(capsule, feet, delta)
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

    /// Where the capsule ends if it moves from `feet` by `wanted`, sliding along what it meets.
    pub(crate) fn slid_from(&mut self, mut feet: Vec3, mut wanted: Vec3) -> Vec3 {
        let mut contacts = Contacts::default();
        for _ in 0..MAX_CONTACTS {
            let Some(hit) = self.sweep_from(&mut feet, contacts.slide(wanted)) else {
                break;
            };
            wanted *= 1.0 - hit.fraction;
            contacts.push(hit.normal);
        }
        feet
    }

    pub(crate) fn is_walkable(&self, normal: Vec3) -> bool {
        normal.y >= self.tunables.walkable_normal_y
    }

    /// Pushes the capsule out of whatever it overlaps, by at most `limit_m`. Returns whether the
    /// capsule is free. If not, it stays at the least overlapping position found, and the `stuck`
    /// event is set.
    pub(crate) fn push_out(&mut self, limit_m: f64) -> bool {
        let start = self.state.feet;
        let mut feet = start;
        let mut least_depth_m = f64::INFINITY;
        for _ in 0..MAX_PUSHES {
            let Some(overlap) = self.surroundings.overlap(self.capsule, feet) else {
                self.state.feet = feet;
                return true;
            };
            if overlap.depth_m < least_depth_m {
                self.state.feet = feet;
                least_depth_m = overlap.depth_m;
            }
            feet += self.surroundings.way_out(self.capsule, feet, overlap);
            if feet.distance(start) > limit_m {
                break;
            }
        }
        self.events.stuck = true;
        false
    }
}
