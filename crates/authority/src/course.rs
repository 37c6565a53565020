//! Where an NPC is going, and the input that takes it there.

use serde::{Deserialize, Serialize};
use throng_movement::{Input, Mode, State, Tunables, Vec3};
use throng_protocol::Pose;

/// A walker has reached a goal that is this far above or below, since waypoints seldom have the ground's height.
const HEIGHT_SLACK_M: f64 = 3.0;
/// A chaser that has arrived sets off again beyond this many times its radius.
const LEEWAY: f64 = 1.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    /// The next comes first.
    Waypoints {
        points: Vec<Vec3>,
        is_loop: bool,
    },
    Chase {
        character: u64,
        has_arrived: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub goal: Goal,
    pub arrival_radius_m: f64,
    /// Infinite for as fast as it can.
    pub speed_m_s: f64,
}

#[derive(Default)]
pub(crate) struct Helm {
    /// None to stand.
    pub(crate) input: Option<Input>,
    /// With whom it was chasing, or 0.
    pub(crate) arrived: Option<u64>,
}

impl Course {
    pub(crate) fn is_over(&self) -> bool {
        matches!(&self.goal, Goal::Waypoints { points, .. } if points.is_empty())
    }

    /// For a move of `step_s`. `find` gives the pose of a character, and `is_clear` says if nothing is in between.
    pub(crate) fn steer(
        &mut self,
        state: &State,
        tunables: &Tunables,
        step_s: f64,
        find: impl FnOnce(u64) -> Option<Pose>,
        is_clear: impl FnOnce(&Pose) -> bool,
    ) -> Helm {
        let is_level = matches!(state.mode, Mode::Walking | Mode::Falling);
        let way_to = |goal: Vec3| {
            if is_level {
                (goal - state.feet).with_y(0.0)
            } else {
                goal - state.feet
            }
        };
        let is_within = |goal: Vec3, radius_m: f64| {
            way_to(goal).length() <= radius_m
                && (goal.y - state.feet.y).abs() <= radius_m + HEIGHT_SLACK_M
        };
        let goal = match &mut self.goal {
            Goal::Waypoints { points, is_loop } => {
                if points
                    .first()
                    .is_some_and(|&next| is_within(next, self.arrival_radius_m))
                {
                    points.rotate_left(1);
                    points.truncate(points.len() - usize::from(!*is_loop));
                }
                let Some(&next) = points.first() else {
                    return Helm {
                        input: None,
                        arrived: Some(0),
                    };
                };
                next
            }
            Goal::Chase {
                character,
                has_arrived,
            } => {
                let Some(target) = find(*character) else {
                    return Helm::default();
                };
                let radius_m = self.arrival_radius_m * if *has_arrived { LEEWAY } else { 1.0 };
                let is_near = is_within(target.feet(), radius_m) && is_clear(&target);
                let had_arrived = std::mem::replace(has_arrived, is_near);
                if is_near {
                    return Helm {
                        input: None,
                        arrived: (!had_arrived).then_some(*character),
                    };
                }
                target.feet()
            }
        };
        let top_m_s = match state.mode {
            Mode::Swimming => tunables.swim_speed_m_s,
            Mode::Flying => tunables.fly_speed_m_s,
            _ => tunables.walk_speed_m_s,
        };
        // It slows down rather than overshoot, or it could circle a goal for ever.
        let way = way_to(goal);
        let strength = self.speed_m_s.min(way.length() / (2.0 * step_s)) / top_m_s;
        let input = Input::towards(way.normalize_or_zero() * strength.min(1.0));
        Helm {
            input: Some(input.looking(way.x.atan2(way.z), 0.0)),
            arrived: None,
        }
    }
}
