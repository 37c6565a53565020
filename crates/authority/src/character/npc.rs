//! A character that has no owner: the authority makes its moves, with the same step.

use super::{Character, Tally};
use crate::course::Helm;
use crate::{Goal, Happening};
use throng_movement::{Capsule, Mode, Vec3, World, cast, seconds, step_coarsely};
use throng_protocol::Pose;

/// An NPC that has not been driven for longer loses the rest of that time.
const MAX_CATCH_UP_US: u64 = 500_000;
/// The longest move of a slow, steady walk.
const MAX_STRIDE_US: u64 = 250_000;
/// Stands in for a ray.
const SIGHT_LINE: Capsule = Capsule {
    radius_m: 0.001,
    half_height_m: 0.001,
};

fn centre(world: &World, feet: Vec3, profile: u8, is_crouched: bool) -> Vec3 {
    feet + Vec3::Y * world.tunables(profile).capsule(is_crouched).half_height_m
}

impl Character {
    /// Has a resting NPC look at its surroundings again.
    pub fn wake(&mut self) {
        self.is_resting = false;
    }

    /// Whether driving it would do nothing.
    pub fn is_idle(&self) -> bool {
        self.is_resting && self.record.course.is_none() && self.record.effects.is_empty()
    }

    pub fn is_chasing(&self) -> bool {
        self.record
            .course
            .as_ref()
            .is_some_and(|course| matches!(course.goal, Goal::Chase { .. }))
    }

    /// Moves an NPC on to `world_us`. `find` gives the pose of another character.
    /// Returns false if it is at rest, and nothing has changed.
    pub fn drive(
        &mut self,
        world: &World,
        world_us: u64,
        find: impl Fn(u64) -> Option<Pose>,
        tally: &mut Tally,
    ) -> bool {
        let usual_us = u64::from(world.rules().network.max_move_us);
        let most_us = if self.is_under_way {
            MAX_CATCH_UP_US
        } else {
            usual_us
        };
        let longest_us = usual_us.max(self.stride_us(world).unwrap_or(0));
        let span_us = world_us
            .abs_diff(self.record.state.time_us)
            .clamp(1, most_us);
        let (moves, mut has_changed) = (span_us.div_ceil(longest_us), false);
        for left in (0..moves).rev() {
            let duration_us = span_us / moves;
            has_changed |= self.make_move(
                world,
                world_us - left * duration_us,
                duration_us as u32,
                &find,
                tally,
            );
        }
        self.is_under_way = has_changed && !self.is_resting;
        has_changed
    }

    /// In a steady walk, the time to cover its own width. A longer move could step over a gap that it would fall into.
    fn stride_us(&self, world: &World) -> Option<u64> {
        let state = &self.record.state;
        let is_undisturbed = self.record.effects.is_empty() && state.influences().len() == 0;
        let is_steady = is_undisturbed && state.mode == Mode::Walking && state.platform.is_none();
        let pace_m_s = self
            .record
            .course
            .as_ref()
            .filter(|_| is_steady)?
            .speed_m_s
            .max(state.velocity.length());
        let width_m = 2.0
            * world
                .tunables(state.profile)
                .capsule(state.is_crouched)
                .radius_m;
        Some(((width_m / pace_m_s * 1e6) as u64).min(MAX_STRIDE_US))
    }

    fn make_move(
        &mut self,
        world: &World,
        world_us: u64,
        duration_us: u32,
        find: impl FnOnce(u64) -> Option<Pose>,
        tally: &mut Tally,
    ) -> bool {
        if self.is_idle() {
            return false;
        }
        let record = &mut self.record;
        let (state, tunables) = (&record.state, world.tunables(record.state.profile));
        let is_clear = |target: &Pose| {
            let from = centre(world, state.feet, state.profile, state.is_crouched);
            let to = centre(world, target.feet(), target.profile, target.is_crouched);
            cast(world, world_us, SIGHT_LINE, from, to - from).is_none()
        };
        let Helm { input, arrived } = record
            .course
            .as_mut()
            .map(|course| course.steer(state, tunables, seconds(duration_us), find, is_clear))
            .unwrap_or_default();
        record.course.take_if(|course| course.is_over());
        arrived
            .into_iter()
            .for_each(|target| self.happen(Happening::Arrived { target }));
        let effects = self.take_due_effects(world, world_us);
        if self.is_resting && input.is_none() && effects.is_empty() {
            return false;
        }
        let state = &mut self.record.state;
        let (before, fall_m_s, is_driven) = (state.feet, -state.velocity.y, input.is_some());
        let input = input.unwrap_or(state.neutral_input());
        // This host's clock may be behind that of the last.
        state.time_us = state.time_us.min(world_us);
        let events = step_coarsely(
            world,
            &mut self.cache,
            state,
            input,
            duration_us,
            world_us,
            &effects,
        );
        let is_still =
            state.feet == before && state.velocity == Vec3::ZERO && state.mode != Mode::Falling;
        let is_left_alone = !is_driven && state.platform.is_none() && state.influences().len() == 0;
        self.is_resting = is_still && is_left_alone && !world.is_in_way_of_platform(state);
        self.after_step(world, before, events, fall_m_s, tally);
        true
    }
}
