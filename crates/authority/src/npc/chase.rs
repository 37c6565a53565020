//! These methods chase a character: by a path, then to a place in the pack around it, and home
//! again at the end of the leash.

use super::crowd::Neighbour;
use super::goals::{PackPlace, Pilot};
use super::situation::{Drive, Situation};
use super::steering::Goal;
use super::travel::{Outcome, Trip};
use throng_domain::{CharacterId, Duration, EventKind};
use throng_movement::Mode;
use throng_navigation::{Vec2, ground, raised};
use throng_protocol::Pose;

/// A chaser that has arrived sets off again when its target is this many arrival radii away.
const CHASE_HYSTERESIS: f64 = 1.5;
/// A leashed chaser gives up on a target that has been out of view for this long.
const LOST_AFTER: Duration = Duration::from_secs(3);
/// And on one that it has had no way to for this long, or a player on a rock could hold it for ever.
const BLOCKED_PATIENCE: Duration = Duration::from_secs(10);
/// A pack forms only around a target that is slower than this.
const SURROUND_BELOW_M_S: f64 = 1.5;
/// A member stops this near to its place, which is as far inside the arrival radius.
const IN_PLACE_M: f64 = 0.04;
/// It sets off again when its place has moved by this.
const PLACE_SLACK_M: f64 = 0.08;
/// It stays where it is if it has got no nearer to its place in this time, as at a ledge.
const PLACE_PATIENCE: Duration = Duration::from_secs(1);
/// The most of a turn around the target that one move aims for.
const MAX_ORBIT_RAD: f64 = 0.7;

impl Pilot<'_, '_> {
    pub(super) fn chase(&mut self) -> Option<Drive> {
        let Goal::Chase {
            character,
            has_arrived: had_arrived,
            is_blocked: was_blocked,
        } = self.steering.goal
        else {
            return None;
        };
        // It follows whom the game names through any disguise, but whom it has noticed only by sight.
        let is_own_choice =
            self.steering.chases_noticed && self.steering.noticed.contains(&character);
        let target = (self.situation.others.pose_of)(character)
            .filter(|pose| !is_own_choice || self.can_notice(character, pose.feet()));
        if let Some(reason) = self.end_of_leash(target.is_some(), was_blocked) {
            self.situation.emit(EventKind::Leashed {
                reason: reason.to_owned(),
                target: character,
            });
            self.steering.noticed.clear();
            self.set_goal(Goal::Return);
            return None;
        }
        let Some(target) = target else {
            self.progress.travel.pause();
            return None;
        };

        let hysteresis = if had_arrived { CHASE_HYSTERESIS } else { 1.0 };
        let radius_m = self.steering.arrival_radius_m * hysteresis;
        let has_arrived = !self.steering.route.is_on_link()
            && self.situation.is_within(target.feet(), radius_m)
            && self.situation.sees(&target);
        if has_arrived && !had_arrived {
            let target = Some(character);
            self.situation.emit(EventKind::Arrived { target });
        }
        let outcome = self.close_in(character, &target, has_arrived);
        let has_way = self.progress.travel.has_way(self.situation.now);
        let is_blocked = match outcome {
            Outcome::Blocked(_) => true,
            _ => was_blocked && !has_arrived && !has_way,
        };
        self.steering.goal = Goal::Chase {
            character,
            has_arrived,
            is_blocked,
        };
        match outcome {
            Outcome::Go(drive) => return Some(drive),
            Outcome::Blocked(reason) if !was_blocked => self.situation.emit(EventKind::Blocked {
                reason: reason.to_owned(),
                target: Some(character),
            }),
            _ => {}
        }
        None
    }

    /// Why the NPC gives up its chase now, if it does.
    fn end_of_leash(&mut self, is_in_view: bool, is_blocked: bool) -> Option<&'static str> {
        let Situation { state, now, .. } = *self.situation;
        let leash_m = self.steering.leash_m;
        let home = self.steering.home.filter(|_| leash_m > 0.0)?;
        let lost_at = &mut self.progress.lost_at;
        *lost_at = (!is_in_view || is_blocked).then(|| lost_at.unwrap_or(now));
        if self.steering.route.is_on_link() {
            None
        } else if ground(state.feet - home).length() > leash_m {
            Some("too_far")
        } else if is_in_view {
            (now >= (*lost_at)? + BLOCKED_PATIENCE).then_some("blocked")
        } else {
            (now >= (*lost_at)? + LOST_AFTER).then_some("lost")
        }
    }

    fn close_in(&mut self, character: CharacterId, target: &Pose, has_arrived: bool) -> Outcome {
        let state = self.situation.state;
        let platform = target.base.map(|base| base.platform);
        let mut trip = Trip {
            target: Some(character),
            is_aboard: self.situation.is_on_moving_platform() && platform == state.platform,
            ..Trip::to(target.feet(), self.steering.speed_m_s, self.situation)
        };
        trip.query.reach_m = self.steering.arrival_radius_m;
        let travel = &mut self.progress.travel;
        let route = &mut self.steering.route;
        let has_open_way = has_arrived
            || (travel.planner.is_complete() && route.legs.len() <= 1 && !route.is_on_link());
        let may_surround = has_open_way
            && state.mode == Mode::Walking
            && target.velocity().length() < SURROUND_BELOW_M_S;
        let place = may_surround.then(|| {
            place_of(
                self.situation,
                character,
                target,
                self.steering.arrival_radius_m,
            )
        });
        let Some(place) = place.flatten() else {
            self.progress.place = PackPlace::None;
            if !has_arrived {
                return self.go(&trip);
            }
            route.legs.clear();
            travel.pause();
            return Outcome::Wait;
        };
        travel.pause();
        if !has_arrived {
            // The target may step behind a wall, or a door may close.
            travel.planner.update(route, self.situation, trip.query);
        }
        let drive = self.take_place(place, ground(target.feet()));
        drive.map_or(Outcome::Wait, Outcome::Go)
    }

    fn take_place(&mut self, place: Vec2, centre: Vec2) -> Option<Drive> {
        let Situation { state, now, .. } = *self.situation;
        let at = ground(state.feet);
        let distance_m = at.distance(place);
        let approaching = PackPlace::Approaching {
            place,
            least_m: distance_m,
            since: now,
        };
        match self.progress.place {
            PackPlace::Settled(old) if old.distance(place) < PLACE_SLACK_M => return None,
            // Progress towards a place says nothing of the way to the next one.
            PackPlace::Approaching {
                place: old,
                least_m,
                since,
            } if old.distance(place) < PLACE_SLACK_M && distance_m > least_m - IN_PLACE_M => {
                if now >= since + PLACE_PATIENCE {
                    self.progress.place = PackPlace::Settled(place);
                    return None;
                }
            }
            _ => self.progress.place = approaching,
        }
        if distance_m <= IN_PLACE_M {
            self.progress.place = PackPlace::Settled(place);
            return None;
        }

        // It goes round the target and not through it, if there is room.
        let turn_rad = (at - centre).angle_to(place - centre);
        let rest_rad = turn_rad - turn_rad.clamp(-MAX_ORBIT_RAD, MAX_ORBIT_RAD);
        let aim = centre + Vec2::from_angle(-rest_rad).rotate(place - centre);
        let goes_round = rest_rad.abs() > 0.0 && self.situation.has_room_at(centre, aim);
        let way = if goes_round { aim } else { place } - at;
        Some(Drive {
            lowest_y: Some(state.feet.y),
            ..Drive::along(raised(way, 0.0), self.steering.speed_m_s)
        })
    }
}

fn place_of(
    situation: &Situation,
    character: CharacterId,
    target: &Pose,
    arrival_radius_m: f64,
) -> Option<Vec2> {
    let radius_m = situation.world.tunables(target.profile).radius_m;
    let target = Neighbour::new(character, target, radius_m);
    let ring_m = arrival_radius_m - IN_PLACE_M;
    let mut packs = situation.others.crowd.packs.borrow_mut();
    packs.place(situation, &target, ring_m)
}
