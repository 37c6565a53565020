//! [`Steering`] says where an NPC is going and what it faces.

use crate::encoding;
use serde::{Deserialize, Serialize};
use throng_domain::CharacterId;
use throng_movement::{Mode, State, Vec3};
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
    Stand,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Facing {
    Character(#[serde(with = "encoding::character_id")] CharacterId),
    Yaw(u16),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    pub goal: Goal,
    pub arrival_radius_m: f64,
    /// Infinity means as fast as the NPC can go.
    pub speed_m_s: f64,
    /// By default it faces the way that it goes.
    pub facing: Option<Facing>,
}

/// What an NPC does in one move.
pub(crate) enum SteeringOutput {
    /// It heads for a goal at this offset.
    Approach(Vec3),
    Stand,
    /// The NPC stands, having just reached its last waypoint or the `target` of its chase.
    Arrived {
        target: Option<CharacterId>,
    },
}

impl Steering {
    /// Whether the NPC has nowhere to go, and nobody to keep facing.
    pub(crate) fn is_over(&self) -> bool {
        self.goal == Goal::Stand && !self.watches_someone()
    }

    pub(crate) fn watches_someone(&self) -> bool {
        matches!(self.goal, Goal::Chase { .. }) || matches!(self.facing, Some(Facing::Character(_)))
    }

    /// Decides the next move. `highest_y` says how near to a height the NPC can rise, `find` gives
    /// the pose of a character, and `is_in_sight` says whether nothing lies between the NPC and a
    /// pose.
    pub(crate) fn steer(
        &mut self,
        state: &State,
        mut highest_y: impl FnMut(f64) -> f64,
        find: impl FnOnce(CharacterId) -> Option<Pose>,
        is_in_sight: impl FnOnce(&Pose) -> bool,
    ) -> SteeringOutput {
        let ignores_height = matches!(state.mode, Mode::Walking | Mode::Falling);
        let mut way_to = |goal: Vec3| {
            let y = if ignores_height {
                state.feet.y
            } else {
                highest_y(goal.y)
            };
            goal.with_y(y) - state.feet
        };
        let mut is_within = |goal: Vec3, radius_m: f64| {
            way_to(goal).length() <= radius_m
                && (goal.y - state.feet.y).abs() <= radius_m + HEIGHT_SLACK_M
        };
        let goal = match &mut self.goal {
            Goal::Stand => return SteeringOutput::Stand,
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
                    self.goal = Goal::Stand;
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
        SteeringOutput::Approach(way_to(goal))
    }
}
