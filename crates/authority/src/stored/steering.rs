//! These functions store and load an NPC's steering.

use crate::npc::{Facing, Goal, Route, Steering, Wander};
use throng_domain::CharacterId;
use throng_movement::Vec3;
use throng_navigation::{Leg, Traversal};
use throng_stored::{
    self as stored, Unreadable, Vector, double, leg, narrow, required, steering, vector,
};

/// Enough to go on with while a new host bakes the tiles for the rest.
const STORED_LEGS: usize = 6;

pub(super) fn store(steering: &Steering) -> stored::Steering {
    let Steering {
        ref goal,
        arrival_radius_m,
        speed_m_s,
        facing,
        home,
        wander,
        leash_m,
        sense_radius_m,
        chases_noticed,
        ref noticed,
        route: Route { from, ref legs },
    } = *steering;
    stored::Steering {
        goal: store_goal(goal),
        facing: facing.map(|facing| match facing {
            Facing::Character(character) => steering::Facing::FaceCharacter(character.0),
            Facing::Yaw(yaw) => steering::Facing::FaceYaw(yaw.into()),
        }),
        arrival_radius_m: double(arrival_radius_m),
        speed_m_s: double(speed_m_s),
        home: home.map(vector),
        wander: wander.map(|wander| stored::Wander {
            radius_m: wander.radius_m,
            speed_m_s: wander.speed_m_s,
            pause_s: wander.pause_s,
        }),
        leash_m,
        sense_radius_m,
        chases_noticed,
        noticed: noticed.iter().map(|player| player.0).collect(),
        leg_start: (!legs.is_empty()).then(|| vector(from)),
        legs: legs.iter().rev().take(STORED_LEGS).map(store_leg).collect(),
    }
}

fn store_goal(goal: &Goal) -> Option<steering::Goal> {
    Some(match *goal {
        Goal::Waypoints {
            ref points,
            is_loop,
        } => steering::Goal::Waypoints(stored::Waypoints {
            coordinates: points.iter().flat_map(|point| point.to_array()).collect(),
            is_loop,
        }),
        Goal::Chase {
            character,
            has_arrived,
            is_blocked,
        } => steering::Goal::Chase(stored::Chase {
            character: character.0,
            has_arrived,
            is_blocked,
        }),
        Goal::Destination(point) => steering::Goal::Destination(vector(point)),
        Goal::Wander(to) => steering::Goal::Wandering(stored::Wandering { to: to.map(vector) }),
        Goal::Return => steering::Goal::IsReturning(true),
        Goal::Stand => return None,
    })
}

fn store_leg(leg: &Leg) -> stored::Leg {
    let (traversal, arc_m) = match leg.traversal {
        Traversal::Walk => (leg::Traversal::Unspecified, 0.0),
        Traversal::Drop => (leg::Traversal::Drop, 0.0),
        Traversal::Bank => (leg::Traversal::Bank, 0.0),
        Traversal::Ladder => (leg::Traversal::Ladder, 0.0),
        Traversal::Jump { arc_m } => (leg::Traversal::Jump, arc_m),
    };
    stored::Leg {
        to: Some(vector(leg.to)),
        traversal: traversal.into(),
        arc_m,
    }
}

pub(super) fn load(steering: stored::Steering) -> Result<Steering, Unreadable> {
    let facing = match steering.facing {
        None => None,
        Some(steering::Facing::FaceCharacter(id)) => Some(Facing::Character(CharacterId(id))),
        Some(steering::Facing::FaceYaw(yaw)) => Some(Facing::Yaw(narrow(yaw)?)),
    };
    let legs = steering.legs.iter().rev().map(load_leg);
    Ok(Steering {
        goal: steering.goal.as_ref().map_or(Ok(Goal::Stand), load_goal)?,
        facing,
        arrival_radius_m: steering.arrival_radius_m(),
        speed_m_s: steering.speed_m_s(),
        home: steering.home.map(Vector::load),
        wander: steering.wander.map(|wander| Wander {
            radius_m: wander.radius_m,
            speed_m_s: wander.speed_m_s,
            pause_s: wander.pause_s,
        }),
        leash_m: steering.leash_m,
        sense_radius_m: steering.sense_radius_m,
        chases_noticed: steering.chases_noticed,
        noticed: steering.noticed.iter().copied().map(CharacterId).collect(),
        route: Route {
            from: steering.leg_start.map(Vector::load).unwrap_or_default(),
            legs: legs.collect::<Result<_, _>>()?,
        },
    })
}

fn load_goal(goal: &steering::Goal) -> Result<Goal, Unreadable> {
    Ok(match *goal {
        steering::Goal::Waypoints(stored::Waypoints {
            ref coordinates,
            is_loop,
        }) => {
            let (points, []) = coordinates.as_chunks::<3>() else {
                return Err(Unreadable::Corrupt);
            };
            Goal::Waypoints {
                points: points.iter().copied().map(Vec3::from).collect(),
                is_loop,
            }
        }
        steering::Goal::Chase(chase) => Goal::Chase {
            character: CharacterId(chase.character),
            has_arrived: chase.has_arrived,
            is_blocked: chase.is_blocked,
        },
        steering::Goal::Destination(point) => Goal::Destination(point.load()),
        steering::Goal::Wandering(wandering) => Goal::Wander(wandering.to.map(Vector::load)),
        steering::Goal::IsReturning(_) => Goal::Return,
    })
}

fn load_leg(leg: &stored::Leg) -> Result<Leg, Unreadable> {
    let traversal = match leg.traversal() {
        leg::Traversal::Unspecified => Traversal::Walk,
        leg::Traversal::Drop => Traversal::Drop,
        leg::Traversal::Bank => Traversal::Bank,
        leg::Traversal::Ladder => Traversal::Ladder,
        leg::Traversal::Jump => Traversal::Jump { arc_m: leg.arc_m },
    };
    Ok(Leg {
        to: required(leg.to)?.load(),
        traversal,
    })
}
