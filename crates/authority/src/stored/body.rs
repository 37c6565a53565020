//! These functions store and load what a rigid body has besides a character's state.

use crate::body::{Body, RecentHit};
use throng_domain::{CharacterId, ObjectId, WorldTime};
use throng_movement::Quat;
use throng_physics::BodySettings;
use throng_protocol::BodyShape;
use throng_stored::{self as stored, Unreadable, narrow, required, vector};

pub(super) fn store(body: &Body) -> stored::Body {
    let settings = body.settings;
    let store_hit = |hit: &RecentHit| stored::RecentHit {
        character: hit.character.unwrap_or_default().0,
        object: hit.object.unwrap_or_default().0,
        time_us: hit.time.as_micros(),
    };
    stored::Body {
        shape_mm: match settings.shape {
            BodyShape::Sphere { radius_mm } => vec![radius_mm.into()],
            BodyShape::Box { size_mm } => size_mm.map(u32::from).into(),
        },
        mass_kg: settings.mass_kg,
        friction: settings.friction,
        restitution: settings.restitution,
        gravity_scale: settings.gravity_scale,
        ignored_character: settings.ignored_character,
        orientation: body.rotation.to_array().into(),
        angular_velocity: Some(vector(body.angular_velocity)),
        is_asleep: body.is_asleep,
        awaits_batch: body.awaits_batch,
        expires_at_us: body.expires_at.map(WorldTime::as_micros),
        expires_on_hit: body.expires_on_hit,
        expiry_reason: body.expiry_reason.clone().unwrap_or_default(),
        recent_hits: body.recent_hits.iter().map(store_hit).collect(),
    }
}

pub(super) fn load(body: stored::Body) -> Result<Box<Body>, Unreadable> {
    let shape = match body.shape_mm[..] {
        [radius_mm] => BodyShape::Sphere {
            radius_mm: narrow(radius_mm)?,
        },
        [x, y, z] => BodyShape::Box {
            size_mm: [narrow(x)?, narrow(y)?, narrow(z)?],
        },
        _ => return Err(Unreadable::Corrupt),
    };
    let load_hit = |hit: &stored::RecentHit| RecentHit {
        character: (hit.character != 0).then_some(CharacterId(hit.character)),
        object: (hit.object != 0).then_some(ObjectId(hit.object)),
        time: WorldTime::from_micros(hit.time_us),
    };
    Ok(Box::new(Body {
        settings: BodySettings {
            shape,
            mass_kg: body.mass_kg,
            friction: body.friction,
            restitution: body.restitution,
            gravity_scale: body.gravity_scale,
            ignored_character: body.ignored_character,
        },
        rotation: Quat::from_array(narrow(body.orientation)?),
        angular_velocity: required(body.angular_velocity)?.load(),
        is_asleep: body.is_asleep,
        awaits_batch: body.awaits_batch,
        expires_at: body.expires_at_us.map(WorldTime::from_micros),
        expires_on_hit: body.expires_on_hit,
        expiry_reason: Some(body.expiry_reason).filter(|reason| !reason.is_empty()),
        recent_hits: body.recent_hits.iter().map(load_hit).collect(),
    }))
}
