//! These methods take an NPC to a place, and find it room among those who are there already.

use super::goals::Pilot;
use super::situation::Drive;
use super::travel::{Outcome, Trip};
use std::f64::consts::PI;
use throng_domain::{Duration, EventKind};
use throng_movement::Vec3;
use throng_navigation::{Disc, Vec2, ground, raised};

/// The ground that each NPC takes in a group around one destination, in squares of its width.
const ROOM_PER_NPC: f64 = 2.5;
/// Someone who is slower than this stands.
const STANDING_M_S: f64 = 0.2;
/// An NPC that has arrived on top of another steps aside at this speed, for up to this long.
const SHUFFLE_M_S: f64 = 1.5;
const SHUFFLE_TIME: Duration = Duration::from_secs(3);

fn stands(other: &Disc) -> bool {
    other.velocity.length() < STANDING_M_S
}

impl Pilot<'_, '_> {
    pub(super) fn go_to(&mut self, goal: Vec3, radius_m: f64) -> Option<Drive> {
        if self.progress.shuffle_until.is_none() {
            let trip = Trip::to(goal, self.steering.speed_m_s, self.situation);
            match self.go(&trip) {
                Outcome::Go(drive) if !self.has_reached(goal, radius_m) => return Some(drive),
                Outcome::Go(_) | Outcome::End => {}
                Outcome::Wait => return None,
                Outcome::Blocked(reason) => {
                    let reason = reason.to_owned();
                    let target = None;
                    return self.stop(EventKind::Blocked { reason, target });
                }
            }
        }
        self.make_room(goal)
            .or_else(|| self.stop(EventKind::Arrived { target: None }))
    }

    /// A goal behind a wall, or on the floor above, is near only as the crow flies.
    fn has_reached(&mut self, goal: Vec3, radius_m: f64) -> bool {
        let feet = self.situation.state.feet;
        let route = &self.steering.route;
        if route.legs.is_empty() {
            return self.situation.is_within(goal, radius_m)
                && self.situation.has_clear_line_to(goal.with_y(feet.y));
        }
        let distance_m = ground(goal - feet).length();
        if !self.progress.travel.planner.is_complete() || route.is_on_link() {
            false
        } else if distance_m <= radius_m {
            route.legs.len() == 1 || route.remaining_m(feet) <= radius_m
        } else {
            route.legs.len() == 1 && self.is_crowded_out(goal, distance_m)
        }
    }

    /// Whether those who stand around `goal` leave no room nearer to it than the NPC is.
    fn is_crowded_out(&self, goal: Vec3, distance_m: f64) -> bool {
        let width_m = 2.0 * self.situation.tunables().radius_m;
        let is_there = |it: &Disc| stands(it) && it.centre.distance(ground(goal)) < distance_m;
        let touched = self.situation.neighbours(1.5 * width_m, None);
        if !touched.iter().any(is_there) {
            return false;
        }
        let mut count = 1.0;
        let crowd = self.situation.others.crowd;
        let centre = goal.with_y(self.situation.state.feet.y);
        crowd.npcs_within(centre, distance_m, |npc| {
            count += f64::from(is_there(&npc.disc));
        });
        count * ROOM_PER_NPC * width_m * width_m >= PI * (distance_m - width_m).powi(2)
    }

    /// A step away from those whom the NPC overlaps. Of two that arrive together, the one with the
    /// lower id stays.
    fn make_room(&mut self, goal: Vec3) -> Option<Drive> {
        let situation = &*self.situation;
        let until = *self
            .progress
            .shuffle_until
            .get_or_insert(situation.now + SHUFFLE_TIME);
        let feet = situation.state.feet;
        let radius_m = situation.tunables().radius_m;
        let mut away = None;
        for other in situation.neighbours(4.0 * radius_m, None) {
            let apart = ground(feet) - other.centre;
            let has_right = stands(&other) || other.id < situation.id.0;
            if has_right && apart.length() < radius_m + other.radius_m {
                *away.get_or_insert(Vec2::ZERO) += apart.normalize_or_zero();
            }
        }
        // There is always room farther out.
        let outward = ground(feet - goal).normalize_or(Vec2::X);
        let way = away.filter(|_| situation.now < until)?.normalize_or_zero() + outward * 1.1;
        Some(Drive {
            lowest_y: Some(feet.y),
            ..Drive::along(raised(way.normalize(), 0.0), SHUFFLE_M_S)
        })
    }
}
