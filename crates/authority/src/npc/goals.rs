//! `Pilot` decides an NPC's next move from its goal, and changes the goal when that is reached.

use super::situation::{Drive, Situation};
use super::steering::{Goal, Steering};
use super::travel::{Outcome, Travel, Trip};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::f64::consts::TAU;
use throng_domain::{Duration, EventKind, WorldTime};
use throng_movement::Vec3;
use throng_navigation::{Vec2, ground, raised};

/// The arrival radius at home, and at the end of a walk.
const PLACE_RADIUS_M: f64 = 0.5;
/// One walk of a wanderer covers up to this, so that a wide territory needs no long searches.
const MAX_WALK_M: f64 = 30.0;
/// A wanderer does not take a way that is longer than twice the straight one, plus this.
const MAX_DETOUR_M: f64 = 5.0;
/// A wanderer that is this far outside its territory goes back to it.
const STRAYED_M: f64 = 3.0;

/// How a chaser is getting on towards its place in a pack.
#[derive(Default)]
pub(super) enum PackPlace {
    #[default]
    None,
    Approaching {
        place: Vec2,
        least_m: f64,
        since: WorldTime,
    },
    /// It stands for as long as its place stays here.
    Settled(Vec2),
}

/// What an NPC keeps about its steering besides the steering itself.
#[derive(Default)]
pub(crate) struct Progress {
    pub(super) travel: Travel,
    pub(super) pause_until: WorldTime,
    /// Set once it has reached its destination, and is only making room.
    pub(super) shuffle_until: Option<WorldTime>,
    pub(super) next_look_at: WorldTime,
    /// Counts the players that it has looked for, so that each has a turn.
    pub(super) looks: usize,
    /// Since when the one whom it chases has been out of view, or out of reach.
    pub(super) lost_at: Option<WorldTime>,
    pub(super) place: PackPlace,
}

pub(super) struct Pilot<'a, 'b> {
    pub(super) steering: &'a mut Steering,
    pub(super) progress: &'a mut Progress,
    pub(super) situation: &'a mut Situation<'b>,
}

impl Pilot<'_, '_> {
    /// None to stand.
    pub(super) fn decide(&mut self) -> Option<Drive> {
        self.sense();
        match self.steering.goal {
            Goal::Stand => None,
            Goal::Waypoints { .. } => self.follow_waypoints(),
            Goal::Chase { .. } => self.chase(),
            Goal::Destination(goal) => self.go_to(goal, self.steering.arrival_radius_m),
            Goal::Wander(to) => self.wander(to),
            Goal::Return => self.go_home(),
        }
    }

    pub(super) fn set_goal(&mut self, goal: Goal) {
        self.steering.goal = goal;
        self.steering.route.legs.clear();
        self.progress.travel = Travel::default();
        self.progress.lost_at = None;
        self.progress.shuffle_until = None;
    }

    pub(super) fn go(&mut self, trip: &Trip) -> Outcome {
        let route = &mut self.steering.route;
        self.progress.travel.go(route, self.situation, trip)
    }

    pub(super) fn stop(&mut self, event: EventKind) -> Option<Drive> {
        self.situation.emit(event);
        self.set_goal(Goal::Stand);
        None
    }

    fn follow_waypoints(&mut self) -> Option<Drive> {
        let Goal::Waypoints { points, is_loop } = &mut self.steering.goal else {
            return None;
        };
        let radius_m = self.steering.arrival_radius_m;
        if let Some(&next) = points.first()
            && self.situation.is_within(next, radius_m)
        {
            points.rotate_left(1);
            if !*is_loop {
                points.pop();
            }
        }
        let Some(&next) = points.first() else {
            return self.stop(EventKind::Arrived { target: None });
        };
        let way = self.situation.way_to(next);
        Some(Drive::along(way, self.steering.speed_m_s))
    }

    fn go_home(&mut self) -> Option<Drive> {
        let feet = self.situation.state.feet;
        let home = self.steering.home.unwrap_or(feet);
        let Some(wander) = self.steering.wander else {
            return self.go_to(home, PLACE_RADIUS_M);
        };
        if ground(home - feet).length() <= wander.radius_m && !self.steering.route.is_on_link() {
            self.set_goal(Goal::Wander(None));
            return None;
        }
        self.go_to(home, 0.0)
    }

    fn wander(&mut self, to: Option<Vec3>) -> Option<Drive> {
        let wander = self.steering.wander?;
        let Situation { state, now, id, .. } = *self.situation;
        let rng = || SmallRng::seed_from_u64(id.0.rotate_left(40) ^ now.as_micros());
        let Some(to) = to else {
            let from_home = ground(state.feet - self.steering.home?);
            if from_home.length() > wander.radius_m + STRAYED_M {
                self.set_goal(Goal::Return);
            } else if now >= self.progress.pause_until {
                let (turn, area): (f64, f64) = rng().random();
                let picked = Vec2::from_angle(turn * TAU) * wander.radius_m * area.sqrt();
                let way = (picked - from_home).clamp_length_max(MAX_WALK_M);
                self.set_goal(Goal::Wander(Some(state.feet + raised(way, 0.0))));
            }
            return None;
        };
        let mut trip = Trip::to(to, wander.speed_m_s, self.situation);
        let distance_m = ground(to - state.feet).length();
        trip.query.max_cost_m = 2.0 * distance_m + MAX_DETOUR_M;
        // It might never get back up a drop.
        trip.query.takes_links = false;
        trip.query.explains = false;
        match self.go(&trip) {
            Outcome::Go(drive) if distance_m > PLACE_RADIUS_M => Some(drive),
            Outcome::Wait => None,
            _ => {
                let pause_s = wander.pause_s * rng().random::<f64>();
                self.progress.pause_until = now + Duration::from_secs_f64(pause_s);
                self.set_goal(Goal::Wander(None));
                None
            }
        }
    }
}
