//! [`Steering`] says where an NPC is going, and makes the input that takes it there.

use crate::encoding;
use serde::{Deserialize, Serialize};
use throng_domain::CharacterId;
use throng_movement::{Input, Mode, State, Tunables, Vec3};
use throng_protocol::Pose;

/// A walker has reached a goal that is up to this far above or below it, since waypoints seldom
/// have the ground's height.
const HEIGHT_SLACK_M: f64 = 3.0;
/// A chaser that has arrived sets off again when its target is this many arrival radii away.
const CHASE_HYSTERESIS: f64 = 1.5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Goal {
    Waypoints {
        /// The points that remain, the next one first.
        points: Vec<Vec3>,
        is_loop: bool,
    },
    Chase {
        #[serde(with = "encoding::character_id")]
        character: CharacterId,
        has_arrived: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    pub goal: Goal,
    pub arrival_radius_m: f64,
    /// Infinity means as fast as the NPC can go.
    pub speed_m_s: f64,
}

/// What an NPC does in one move.
pub(crate) enum SteeringOutput {
    Move(Input),
    Stand,
    /// The NPC stands, having just reached its last waypoint or the `target` of its chase.
    Arrived {
        target: Option<CharacterId>,
    },
}

impl Steering {
    pub(crate) fn is_over(&self) -> bool {
        matches!(&self.goal, Goal::Waypoints { points, .. } if points.is_empty())
    }

    /// Decides a move that lasts `step_s`. `find` gives the pose of a character, and `is_in_sight`
    /// says whether nothing lies between the NPC and that pose.
    pub(crate) fn steer(
        &mut self,
        state: &State,
        tunables: &Tunables,
        step_s: f64,
        find: impl FnOnce(CharacterId) -> Option<Pose>,
        is_in_sight: impl FnOnce(&Pose) -> bool,
    ) -> SteeringOutput {
        let ignores_height = matches!(state.mode, Mode::Walking | Mode::Falling);
        let way_to = |goal: Vec3| {
            if ignores_height {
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
                if let Some(&next) = points.first()
                    && is_within(next, self.arrival_radius_m)
                {
                    points.rotate_left(1);
                    if !*is_loop {
                        points.pop();
                    }
                }
                let Some(&next) = points.first() else {
                    return SteeringOutput::Arrived { target: None };
                };
                next
            }
            Goal::Chase {
                character,
                has_arrived,
            } => {
                let Some(target) = find(*character) else {
                    return SteeringOutput::Stand;
                };
                let radius_m =
                    self.arrival_radius_m * if *has_arrived { CHASE_HYSTERESIS } else { 1.0 };
                let is_near = is_within(target.feet(), radius_m) && is_in_sight(&target);
                let had_arrived = *has_arrived;
                *has_arrived = is_near;
                if is_near && had_arrived {
                    return SteeringOutput::Stand;
                }
                if is_near {
                    return SteeringOutput::Arrived {
                        target: Some(*character),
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
        // The NPC slows down rather than overshoot, or it could circle a goal for ever.
        let way = way_to(goal);
        let strength = self.speed_m_s.min(way.length() / (2.0 * step_s)) / top_m_s;
        let input = Input::towards(way.normalize_or_zero() * strength.min(1.0));
        SteeringOutput::Move(input.looking(way.x.atan2(way.z), 0.0))
    }
}
