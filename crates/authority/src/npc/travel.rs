//! `Travel` takes an NPC to a point by a path. The mesh only proposes: an NPC that gets nowhere
//! jumps and plans again, and then gives up.

use super::planning::Planner;
use super::situation::{Drive, Situation};
use super::steering::Route;
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_movement::{Bounds, Mode, Rect, Vec3};
use throng_navigation::{Failure, PathQuery, ground};

/// The reason when the real step fails on a way that the mesh has.
const STUCK: &str = "stuck";
/// An NPC has stalled if in this time it has not covered [`LEAST_PROGRESS`] of what it should.
const STALL_TIME: Duration = Duration::from_secs(1);
const LEAST_PROGRESS: f64 = 0.1;
const MAX_EXPECTED_M_S: f64 = 4.0;
/// It gives up at this many stalls and falls, unless it has got nearer or has had time between.
const MAX_SETBACKS: u8 = 4;
const SETBACK_GAIN_M: f64 = 2.0;
const SETBACK_MEMORY: Duration = Duration::from_secs(10);
/// A chaser that has given up tries again after this, since what held it may have moved.
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(3);
/// For this long after it has been held back from an edge, it gives way to nobody.
const EDGE_MEMORY: Duration = Duration::from_millis(500);
/// A swimmer goes straight for a goal in the water that it can see within this distance.
const MAX_DIVE_M: f64 = 30.0;

pub(super) struct Trip {
    pub(super) query: PathQuery,
    pub(super) speed_m_s: f64,
    /// The NPC does not steer round the one whom it is after.
    pub(super) target: Option<CharacterId>,
    /// The goal is on the NPC's own platform, where there is no mesh.
    pub(super) is_aboard: bool,
}

pub(super) enum Outcome {
    Go(Drive),
    /// It has no path yet.
    Wait,
    /// It is at the end of a complete path, as near to the goal as it can stand.
    End,
    Blocked(&'static str),
}

#[derive(Default)]
pub(crate) struct Travel {
    pub(super) planner: Planner,
    /// Where and when the NPC was last known to be getting on.
    anchor: Option<(Vec3, WorldTime)>,
    setbacks: u8,
    /// The time of the last setback, and the least way that was left at any.
    last_setback: Option<(WorldTime, f64)>,
    /// Where the goal was when the NPC gave up on it, and why it did.
    given_up: Option<(Vec3, &'static str)>,
    gave_up_at: Option<WorldTime>,
    pub(super) held_back_at: Option<WorldTime>,
}

impl Trip {
    pub(super) fn to(goal: Vec3, speed_m_s: f64, situation: &Situation) -> Self {
        let state = situation.state;
        Self {
            query: PathQuery::new(state.profile, state.feet, goal),
            speed_m_s,
            target: None,
            is_aboard: false,
        }
    }

    /// The mesh has no air, no depths and no decks.
    fn is_straight(&self, situation: &mut Situation) -> bool {
        let goal = self.query.to;
        match situation.state.mode {
            Mode::Flying | Mode::Custom(_) => true,
            Mode::Swimming => {
                let centre = goal + Vec3::Y * situation.tunables().half_height_m;
                goal.distance(situation.state.feet) <= MAX_DIVE_M
                    && situation.world.touches_water(&Bounds::around([centre]))
                    && situation.has_clear_line_to(goal)
            }
            _ => self.is_aboard,
        }
    }
}

impl Travel {
    /// The NPC stands on purpose, which is no stall.
    pub(super) fn pause(&mut self) {
        self.anchor = None;
    }

    /// A door has opened or closed in `area`.
    pub(super) fn note_change(&mut self, area: Rect) {
        self.planner.note_change(area);
        self.given_up = None;
    }

    pub(super) fn go(
        &mut self,
        route: &mut Route,
        situation: &mut Situation,
        trip: &Trip,
    ) -> Outcome {
        let goal = trip.query.to;
        if let Some((old_goal, reason)) = self.given_up {
            let is_recent = self.has_given_up_within(situation.now, TRY_AGAIN_AFTER);
            if is_recent && old_goal.distance(goal) < SETBACK_GAIN_M {
                return Outcome::Blocked(reason);
            }
            self.given_up = None;
        }
        let is_adrift = situation.is_on_moving_platform() && self.planner.starts_elsewhere();
        let outcome = if is_adrift || trip.is_straight(situation) {
            route.legs.clear();
            self.planner.replan();
            let reason = if is_adrift {
                Failure::StartOffMesh.label()
            } else {
                STUCK
            };
            self.go_straight(situation, trip, reason)
        } else {
            self.follow(route, situation, trip)
        };
        match outcome {
            Outcome::Go(drive) if !route.is_on_link() && !self.is_wary(situation.now) => {
                Outcome::Go(situation.give_way(drive, trip.target))
            }
            Outcome::Go(_) => outcome,
            _ => {
                self.pause();
                outcome
            }
        }
    }

    fn has_given_up_within(&self, now: WorldTime, time: Duration) -> bool {
        self.gave_up_at.is_some_and(|at| now < at + time)
    }

    /// Whether the NPC has a whole path, and has not lately failed to follow one.
    pub(super) fn has_way(&self, now: WorldTime) -> bool {
        self.planner.is_complete()
            && self.planner.is_settled()
            && !self.has_given_up_within(now, TRY_AGAIN_AFTER + SETBACK_MEMORY)
    }

    fn is_wary(&self, now: WorldTime) -> bool {
        self.held_back_at.is_some_and(|at| now < at + EDGE_MEMORY)
    }

    fn follow(&mut self, route: &mut Route, situation: &mut Situation, trip: &Trip) -> Outcome {
        route.advance(situation);
        if self.planner.is_settled() && route.is_cut_off(situation) {
            self.planner.replan();
        }
        self.planner.update(route, situation, trip.query);
        route.advance(situation);
        let has_strayed = route.has_strayed(situation);
        let Some(mut drive) = route.drive(situation, trip.speed_m_s) else {
            return self.finish(situation, trip);
        };
        if has_strayed || self.has_stalled(situation, trip.speed_m_s) {
            if self.count_setback(situation, route.remaining_m(situation.state.feet)) {
                route.legs.clear();
                return self.give_up(situation.now, trip, STUCK);
            }
            if has_strayed || route.is_on_link() {
                route.legs.clear();
            }
            self.planner.replan();
            self.planner.update(route, situation, trip.query);
            if has_strayed {
                return Outcome::Wait;
            }
            // A step can be a little higher than the mesh took it for. An edge is no place to jump.
            drive.jumps = !self.is_wary(situation.now);
        }
        Outcome::Go(drive)
    }

    /// What to do at the end of the route.
    fn finish(&mut self, situation: &mut Situation, trip: &Trip) -> Outcome {
        let awaits_reason = trip.query.explains && !self.planner.is_final();
        if !self.planner.is_settled() || (self.planner.failure().is_some() && awaits_reason) {
            return Outcome::Wait;
        }
        match self.planner.failure() {
            // The one whom it is after has moved a little, or stands closer to a wall than paths go.
            None if trip.target.is_some() => self.go_straight(situation, trip, STUCK),
            None => Outcome::End,
            // Ground that is too small for the mesh, or that moves, may still bear the NPC.
            Some(failure @ (Failure::OffMesh | Failure::StartOffMesh)) if trip.query.explains => {
                self.go_straight(situation, trip, failure.label())
            }
            Some(failure) => Outcome::Blocked(failure.label()),
        }
    }

    /// Heads for the goal with no path. If the NPC stalls, it gives up for `reason`.
    fn go_straight(
        &mut self,
        situation: &mut Situation,
        trip: &Trip,
        reason: &'static str,
    ) -> Outcome {
        if self.has_stalled(situation, trip.speed_m_s) {
            return self.give_up(situation.now, trip, reason);
        }
        // No link leads off a moving platform, so there it drops by itself.
        let mut lowest_y = situation.state.feet.y;
        if situation.is_on_moving_platform() {
            let max_drop_m = situation.world.navigation().max_drop_m;
            lowest_y = trip.query.to.y.clamp(lowest_y - max_drop_m, lowest_y);
        }
        Outcome::Go(Drive {
            lowest_y: Some(lowest_y),
            ..Drive::along(situation.way_to(trip.query.to), trip.speed_m_s)
        })
    }

    fn give_up(&mut self, now: WorldTime, trip: &Trip, reason: &'static str) -> Outcome {
        self.given_up = Some((trip.query.to, reason));
        self.gave_up_at = Some(now);
        self.setbacks = 0;
        self.planner.replan();
        Outcome::Blocked(reason)
    }

    fn has_stalled(&mut self, situation: &Situation, speed_m_s: f64) -> bool {
        let Situation { state, now, .. } = *situation;
        let (place, since) = *self.anchor.get_or_insert((state.feet, now));
        // Even the fastest slow down for links and corners.
        let pace_m_s = situation.pace_m_s(speed_m_s).min(MAX_EXPECTED_M_S);
        let least_m = pace_m_s * STALL_TIME.as_secs_f64() * LEAST_PROGRESS;
        let covered_m = match state.mode {
            Mode::Walking | Mode::Falling => ground(state.feet - place).length(),
            _ => state.feet.distance(place),
        };
        // A root or a push is the game's doing, and a ladder may be as slow as it likes.
        let is_excused = state.influences().len() > 0
            || state.mode == Mode::None
            || (state.mode != Mode::Walking && state.velocity.y.abs() > 0.05);
        let is_getting_on = covered_m >= least_m || is_excused;
        let has_stalled = !is_getting_on && now >= since + STALL_TIME;
        if is_getting_on || has_stalled {
            self.anchor = Some((state.feet, now));
        }
        has_stalled
    }

    /// Returns whether that was one too many.
    fn count_setback(&mut self, situation: &Situation, remaining_m: f64) -> bool {
        let now = situation.now;
        let is_alike = |&(at, least_m): &(WorldTime, f64)| {
            now < at + SETBACK_MEMORY && remaining_m > least_m - SETBACK_GAIN_M
        };
        let last = self.last_setback.filter(is_alike);
        self.setbacks = last.map_or(1, |_| self.setbacks + 1);
        let least_m = last.map_or(remaining_m, |(_, least_m)| least_m.min(remaining_m));
        self.last_setback = Some((now, least_m));
        self.setbacks >= MAX_SETBACKS
    }
}
