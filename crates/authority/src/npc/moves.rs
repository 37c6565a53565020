//! These methods move an NPC on to the present, and let its zone serve it.

use super::situation::Surroundings;
use super::steering::{Route, Steering};
use crate::character::Character;
use crate::contact::ContactHistory;
use crate::stats::MoveStats;
use crate::time::{from_us, to_us};
use std::sync::Arc;
use throng_domain::{CharacterId, Duration, WorldTime, micros};
use throng_movement::{
    CharacterContacts, ContactRule, ContactSearch, Mode, Rect, State, StepArguments, StepEvents,
    Vec3, World, cast, seconds, step_coarsely,
};
use throng_navigation::{Path, PathRequest};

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

    pub(crate) fn set_steering(&mut self, mut steering: Option<Steering>) {
        let old = self.data.steering.take().map(|old| *old);
        let keeps_path = match (&old, &steering) {
            (Some(old), Some(new)) => new.has_goal_of(old),
            _ => false,
        };
        if let Some(steering) = &mut steering {
            steering.take_over(old, self.data.state.feet);
        }
        self.data.steering = steering.map(Box::new);
        if !keeps_path {
            self.progress = None;
        }
    }

    pub(crate) fn forget_path(&mut self) {
        self.progress = None;
        if let Some(steering) = &mut self.data.steering {
            steering.route = Route::default();
        }
    }

    /// The search that the NPC wants, since the last call.
    pub fn take_path_request(&mut self) -> Option<PathRequest> {
        self.progress.as_mut()?.travel.planner.request.take()
    }

    /// The path that the NPC has set out on, since the last call.
    pub fn take_new_path(&mut self) -> Option<Arc<Path>> {
        self.progress.as_mut()?.travel.planner.new_path.take()
    }

    /// Tells the NPC that a door in `area` has opened or closed.
    pub fn note_door(&mut self, area: Rect) {
        if let Some(progress) = &mut self.progress {
            progress.travel.note_change(area);
        }
    }

    pub fn chased(&self) -> Option<CharacterId> {
        self.data.steering.as_ref()?.chased()
    }

    /// Whether the NPC avoids or notices others, and so reads the [`super::Crowd`].
    pub fn minds_others(&self) -> bool {
        let steering = self.data.steering.as_ref();
        steering.is_some_and(|steering| steering.minds_others())
    }

    /// Whether it pushes or blocks. A body's profile means nothing.
    pub fn has_contact(&self, world: &World) -> bool {
        self.body().is_none()
            && world.tunables(self.data.state.profile).contact != ContactRule::Pass
    }

    /// Whether the NPC must see others even where no player does.
    pub fn watches_someone(&self) -> bool {
        let steering = self.data.steering.as_ref();
        steering.is_some_and(|steering| steering.watches_someone())
    }

    /// Moves an NPC on to `now`, in moves of equal length. Returns false if the NPC is at rest, and
    /// nothing has changed.
    pub fn move_npc(
        &mut self,
        world: &World,
        now: WorldTime,
        others: Surroundings,
        stats: &mut MoveStats,
    ) -> bool {
        let world = self.follow_level(world, now, stats);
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
            has_changed |= self.make_move(world, now, end, duration, others, stats);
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

    /// Whom the NPC meets in a move that ends at `end`. None if it passes through everyone.
    fn meet(
        &self,
        world: &World,
        others: &ContactHistory,
        end: WorldTime,
        duration: Duration,
    ) -> Option<CharacterContacts> {
        let state = self.state();
        let time_us = end.as_micros();
        let search = ContactSearch::new(world, self.id.0, state, to_us(duration), time_us)?;
        // A pack would keep each other from the one spot at which a link begins.
        let steering = self.data.steering.as_ref();
        let passes_npcs = steering.is_some_and(|it| it.route.is_at_link(state.feet));
        Some(others.meet(&search, self.data.appearance.team, passes_npcs, time_us))
    }

    /// Makes one move that ends at `end`. Returns false if the NPC rests instead.
    fn make_move(
        &mut self,
        world: &World,
        now: WorldTime,
        end: WorldTime,
        duration: Duration,
        others: Surroundings,
        stats: &mut MoveStats,
    ) -> bool {
        let contacts = others
            .contacts
            .and_then(|it| self.meet(world, it, end, duration));
        let contacts = contacts.as_ref().unwrap_or(&CharacterContacts::NONE);
        self.is_resting &= !contacts.is_pushed();
        if self.is_idle() {
            return false;
        }
        let controls = self.controls(world, end, seconds(to_us(duration)), others);
        let mut effects = self.take_due_effects(world, end - WorldTime::ZERO);
        if self.is_resting && controls.is_none() && effects.is_empty() {
            return false;
        }
        // A request would cancel a push that comes in the same move.
        let mut lowest_y = None;
        let effects_taken = (self.data.state.effects_taken).wrapping_add(effects.len() as u8);
        if effects.is_empty() {
            lowest_y = controls.as_ref().and_then(|controls| controls.lowest_y);
            effects.extend(controls.as_ref().and_then(|controls| controls.request));
        }
        let state = &mut self.data.state;
        let start = state.feet;
        let fall_m_s = -state.velocity.y;
        let is_steered = controls.is_some();
        let input = controls.map_or(state.neutral_input(), |controls| controls.input);
        // This host's clock may be behind that of the NPC's previous host.
        state.time_us = state.time_us.min(end.as_micros());
        let is_own_step = state.mode == Mode::Walking && state.influences().len() == 0;
        let guard = lowest_y.filter(|_| is_own_step).map(|y| (y, state.clone()));
        let arguments = StepArguments {
            input,
            duration_us: to_us(duration),
            time_us: end.as_micros(),
            effects: &effects,
            contacts,
        };
        let mut events = step_coarsely(world, &mut self.cache, state, arguments);
        // Its own requests are not among the game's effects.
        state.effects_taken = effects_taken;
        if let Some((lowest_y, before)) = guard
            && is_misstep(world, &before, state, events, lowest_y)
        {
            *state = before;
            state.time_us = end.as_micros();
            state.velocity = Vec3::ZERO;
            events = StepEvents::default();
            self.progress.get_or_insert_default().travel.held_back_at = Some(end);
        }
        let is_still =
            state.feet == start && state.velocity == Vec3::ZERO && state.mode != Mode::Falling;
        let is_left_alone =
            !is_steered && state.platform.is_none() && state.influences().len() == 0;
        self.is_resting = is_still && is_left_alone && !world.is_in_way_of_platform(state);
        self.after_step(world, now, start, events, fall_m_s, stats);
        true
    }
}

/// Whether a step has gone into a forbidden area, or over an edge with nothing to land on by
/// `lowest_y`. Avoidance and momentum know nothing of the mesh, so such a step is taken back.
fn is_misstep(
    world: &World,
    before: &State,
    after: &State,
    events: StepEvents,
    lowest_y: f64,
) -> bool {
    let navigation = world.navigation();
    if navigation.is_forbidden(after.feet) && !navigation.is_forbidden(before.feet) {
        return true;
    } else if !events.left_ledge || after.mode != Mode::Falling {
        return false;
    }
    let tunables = world.tunables(after.profile);
    let depth_m = (after.feet.y - lowest_y).max(0.0) + 2.0 * tunables.step_height_m;
    let capsule = tunables.capsule(after.is_crouched);
    let down = Vec3::NEG_Y * depth_m;
    let bottom = capsule.swept_bounds(after.feet, down);
    cast(world, after.time_us, capsule, after.feet, down).is_none() && !world.touches_water(&bottom)
}
