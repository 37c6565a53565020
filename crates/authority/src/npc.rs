//! An NPC has no owner, so the authority makes its moves, with the same step as a player's.

use crate::character::Character;
use crate::stats::MoveStats;
use crate::time::{from_us, to_us};
use throng_domain::{CharacterId, Duration, WorldTime, micros};
use throng_movement::{Mode, Vec3, World, seconds, step_coarsely};
use throng_protocol::Pose;

/// An NPC that has not been moved for longer than this loses the rest of the time.
const MAX_CATCH_UP: Duration = Duration::from_millis(500);
/// The longest move of a slow, steady walk.
const MAX_STEADY_MOVE: Duration = Duration::from_millis(250);

impl Character {
    /// Makes a resting NPC look at its surroundings again.
    pub fn wake(&mut self) {
        self.is_resting = false;
    }

    /// Whether [`Self::move_npc`] would do nothing.
    pub fn is_idle(&self) -> bool {
        self.is_resting && self.data.steering.is_none() && self.data.effects.is_empty()
    }

    /// Whether the NPC chases or faces another character, and so must know where that is.
    pub fn watches_someone(&self) -> bool {
        let steering = self.data.steering.as_ref();
        steering.is_some_and(|steering| steering.watches_someone())
    }

    /// Moves an NPC on to `now`, in moves of equal length. `find` gives the pose of another
    /// character. Returns false if the NPC is at rest, and nothing has changed.
    pub fn move_npc(
        &mut self,
        world: &World,
        now: WorldTime,
        find: impl Fn(CharacterId) -> Option<Pose>,
        stats: &mut MoveStats,
    ) -> bool {
        let usual_move = from_us(world.rules().network.max_move_us);
        let longest_move = usual_move.max(self.steady_move(world).unwrap_or_default());
        let longest_span = if self.is_under_way {
            MAX_CATCH_UP
        } else {
            usual_move
        };
        let span = now
            .abs_diff(WorldTime::from_micros(self.data.state.time_us))
            .clamp(Duration::from_micros(1), longest_span);
        let moves = micros(span).div_ceil(micros(longest_move));
        let move_us = micros(span) / moves;
        let duration = Duration::from_micros(move_us);
        let mut has_changed = false;
        for moves_left in (0..moves).rev() {
            let end = now - Duration::from_micros(moves_left * move_us);
            has_changed |= self.make_move(world, now, end, duration, &find, stats);
        }
        self.is_under_way = has_changed && !self.is_resting;
        has_changed
    }

    /// In a steady walk, the time that the NPC takes to cover its own width. A longer move could
    /// step over a gap that it should fall into.
    fn steady_move(&self, world: &World) -> Option<Duration> {
        let state = &self.data.state;
        let steering = self.data.steering.as_ref()?;
        let is_undisturbed = self.data.effects.is_empty() && state.influences().len() == 0;
        let is_steady = is_undisturbed && state.mode == Mode::Walking && state.platform.is_none();
        if !is_steady {
            return None;
        }
        let pace_m_s = steering.speed_m_s.max(state.velocity.length());
        let capsule = world.tunables(state.profile).capsule(state.is_crouched);
        let width_m = 2.0 * capsule.radius_m;
        Some(Duration::from_micros((width_m / pace_m_s * 1e6) as u64).min(MAX_STEADY_MOVE))
    }

    /// Makes one move that ends at `end`. Returns false if the NPC rests instead.
    fn make_move(
        &mut self,
        world: &World,
        now: WorldTime,
        end: WorldTime,
        duration: Duration,
        find: impl Fn(CharacterId) -> Option<Pose>,
        stats: &mut MoveStats,
    ) -> bool {
        if self.is_idle() {
            return false;
        }
        let controls = self.controls(world, end, seconds(to_us(duration)), find);
        let mut effects = self.take_due_effects(world, end - WorldTime::ZERO);
        if self.is_resting && controls.is_none() && effects.is_empty() {
            return false;
        }
        // A request would cancel a push that comes in the same move.
        if effects.is_empty() {
            effects.extend(controls.as_ref().and_then(|controls| controls.request));
        }
        let state = &mut self.data.state;
        let start = state.feet;
        let fall_m_s = -state.velocity.y;
        let is_steered = controls.is_some();
        let input = controls.map_or(state.neutral_input(), |controls| controls.input);
        // This host's clock may be behind that of the NPC's previous host.
        state.time_us = state.time_us.min(end.as_micros());
        let events = step_coarsely(
            world,
            &mut self.cache,
            state,
            input,
            to_us(duration),
            end.as_micros(),
            &effects,
        );
        let is_still =
            state.feet == start && state.velocity == Vec3::ZERO && state.mode != Mode::Falling;
        let is_left_alone =
            !is_steered && state.platform.is_none() && state.influences().len() == 0;
        self.is_resting = is_still && is_left_alone && !world.is_in_way_of_platform(state);
        self.after_step(world, now, start, events, fall_m_s, stats);
        true
    }
}
