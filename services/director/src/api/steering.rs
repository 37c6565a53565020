//! These functions check what `Steer` asks of an NPC, and convert it.

use super::checks::{self, inside, number, or_if_zero, wrong};
use throng_authority::{Facing, Goal, Steering, Wander};
use throng_domain::CharacterId;
use throng_rpc::v1;
use tonic::Status;

const MAX_WAYPOINTS: usize = 64;
const MAX_SPEED_M_S: f64 = 500.0;
const MAX_LEASH_M: f64 = 10_000.0;
const DEFAULT_PAUSE_S: f64 = 2.0;

fn facing(asked: &v1::Steering) -> Result<Option<Facing>, Status> {
    match (asked.face_character_id, checks::yaw(asked.yaw_deg)?) {
        (0, yaw) => Ok(yaw.map(Facing::Yaw)),
        (_, Some(_)) => Err(wrong("face_character_id", "goes without yaw_deg")),
        (faced, None) if faced == asked.character_id => {
            Err(wrong("face_character_id", "must be another character"))
        }
        (faced, None) => Ok(Some(Facing::Character(CharacterId(faced)))),
    }
}

fn goal(asked: &v1::Steering) -> Result<Goal, Status> {
    let points = checks::points("waypoints", &asked.waypoints, MAX_WAYPOINTS)?;
    let chased = asked.chase_character_id;
    if chased != 0 && (chased == asked.character_id || !points.is_empty()) {
        let what = "must be another character, and goes without waypoints";
        Err(wrong("chase_character_id", what))
    } else if asked.destination.is_some() {
        if chased != 0 || !points.is_empty() || asked.wander.is_some() {
            let what = "goes without waypoints, chase_character_id and wander";
            return Err(wrong("destination", what));
        }
        checks::point("destination", asked.destination).map(Goal::Destination)
    } else if chased != 0 {
        Ok(Goal::chase(CharacterId(chased)))
    } else if asked.wander.is_some() {
        if !points.is_empty() {
            return Err(wrong("wander", "goes without waypoints"));
        }
        Ok(Goal::Wander(None))
    } else if points.is_empty() {
        Ok(Goal::Stand)
    } else {
        let is_loop = asked.is_loop;
        Ok(Goal::Waypoints { points, is_loop })
    }
}

fn speed_m_s(asked_m_s: f64, default_m_s: f64) -> Result<f64, Status> {
    let speed_m_s = number("speed_m_s", asked_m_s, 0.0..=MAX_SPEED_M_S)?;
    Ok(or_if_zero(speed_m_s, default_m_s))
}

fn wander(asked: v1::Wander, steering_m_s: f64) -> Result<Wander, Status> {
    let pause_s = asked.pause_s.unwrap_or(DEFAULT_PAUSE_S);
    Ok(Wander {
        radius_m: number("radius_m", asked.radius_m, 1.0..=1000.0)?,
        speed_m_s: speed_m_s(asked.speed_m_s, steering_m_s)?,
        pause_s: number("pause_s", pause_s, 0.0..=3600.0)?,
    })
}

fn check_hunting(steering: &Steering) -> Result<(), Status> {
    let has_leash = steering.leash_m > 0.0;
    let has_way = matches!(steering.goal, Goal::Waypoints { .. } | Goal::Destination(_));
    let wander_m = steering.wander.map_or(0.0, |wander| wander.radius_m);
    if steering.chases_noticed && (!has_leash || steering.sense_radius_m == 0.0) {
        Err(wrong("chases_noticed", "needs sense_radius_m and leash_m"))
    } else if steering.chases_noticed && has_way {
        let what = "goes without waypoints and destination";
        Err(wrong("chases_noticed", what))
    } else if has_leash && has_way {
        let what = "ends a chase, and goes without waypoints and destination";
        Err(wrong("leash_m", what))
    } else if has_leash && steering.leash_m < wander_m {
        Err(wrong("leash_m", "must be at least wander.radius_m"))
    } else {
        Ok(())
    }
}

/// None if the NPC is only to stop.
pub(super) fn steering(
    asked: &v1::Steering,
    view_radius_m: f64,
) -> Result<Option<Steering>, Status> {
    let goal = goal(asked)?;
    let chases = asked.chase_character_id != 0 || asked.chases_noticed;
    let radius_m = or_if_zero(asked.arrival_radius_m, if chases { 1.5 } else { 0.5 });
    let speed_m_s = speed_m_s(asked.speed_m_s, f64::INFINITY)?;
    let centre = asked.wander.and_then(|wander| wander.centre);
    let home = centre.map(|centre| checks::point("wander.centre", Some(centre)));
    let wander = asked.wander.map(|asked| wander(asked, speed_m_s));
    let steering = Steering {
        goal,
        facing: facing(asked)?,
        arrival_radius_m: number("arrival_radius_m", radius_m, 0.1..=1000.0)?,
        speed_m_s,
        home: home.transpose()?,
        wander: wander.transpose().map_err(inside("wander"))?,
        leash_m: number("leash_m", asked.leash_m, 0.0..=MAX_LEASH_M)?,
        sense_radius_m: number("sense_radius_m", asked.sense_radius_m, 0.0..=view_radius_m)?,
        chases_noticed: asked.chases_noticed,
        ..Steering::default()
    };
    check_hunting(&steering)?;
    Ok((!steering.is_over() || steering.facing.is_some()).then_some(steering))
}
