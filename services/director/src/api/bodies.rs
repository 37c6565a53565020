//! Checks the rigid bodies of a `Spawn`.

use super::checks::{self, number, or_if_zero, wrong};
use throng_authority::{Body, SpawnOptions};
use throng_domain::{Duration, WorldTime};
use throng_movement::{Mode, Quat, Vec3, World};
use throng_physics::{BodySettings, MAX_BODY_SPEED_M_S};
use throng_protocol::BodyShape;
use throng_rpc::v1::{self, Npc, Vector3, body};
use tonic::Status;

/// The longest side of any body.
pub(super) const MAX_BODY_M: f64 = 6.0;
const MIN_BODY_M: f64 = 0.02;
/// Half the widest gap between two bodies that count as touching.
const TOUCHING_M: f64 = 0.02;
const MAX_SPIN_RAD_S: f64 = 100.0;
const DEFAULT_MASS_KG: f64 = 1.0;
const DEFAULT_FRICTION: f64 = 0.5;

/// What a body has in common with an NPC, apart from its position.
pub(super) fn as_npc(asked: &v1::Body) -> Npc {
    Npc {
        character_id: asked.character_id,
        world: asked.world,
        attributes: asked.attributes.clone(),
        visibility: asked.visibility,
        team: asked.team,
        view_range_m: asked.view_range_m,
        ..Npc::default()
    }
}

/// Completes the options that were made of [`as_npc`].
pub(super) fn spawn_options(
    now: WorldTime,
    level: &World,
    asked: &v1::Body,
    common: SpawnOptions,
) -> Result<SpawnOptions, Status> {
    let centre = checks::point_in_bounds(level, asked.position)?;
    let mass_kg = or_if_zero(asked.mass_kg, DEFAULT_MASS_KG);
    let friction = asked.friction.unwrap_or(DEFAULT_FRICTION);
    let gravity_scale = asked.gravity_scale.unwrap_or(1.0);
    let settings = BodySettings {
        shape: shape(asked.shape)?,
        mass_kg: number("mass_kg", mass_kg, 0.001..=100_000.0)?,
        friction: number("friction", friction, 0.0..=10.0)?,
        restitution: number("restitution", asked.restitution, 0.0..=1.0)?,
        gravity_scale: number("gravity_scale", gravity_scale, -10.0..=10.0)?,
        ignored_character: asked.ignored_character_id,
    };
    let lifetime_s = number("lifetime_s", asked.lifetime_s, 0.0..=86_400.0)?;
    let expires_at = (lifetime_s > 0.0).then(|| now + Duration::from_secs_f64(lifetime_s));
    let spin = no_longer_than("angular_velocity", asked.angular_velocity, MAX_SPIN_RAD_S)?;
    let body = Body::new(settings, rotation(asked.orientation)?, spin);
    Ok(SpawnOptions {
        feet: Some(centre),
        mode: Some(Mode::None),
        velocity: no_longer_than("velocity", asked.velocity, MAX_BODY_SPEED_M_S)?,
        body: Some(Box::new(body.expiring(expires_at, asked.expires_on_hit))),
        ..common
    })
}

/// Marks the bodies of one batch that may touch another of it, so that they start together.
pub(super) fn mark_touching<'a>(batch: impl Iterator<Item = &'a mut SpawnOptions>) {
    let placed = batch.filter_map(|spawn| {
        let body = spawn.body.as_mut()?;
        let bounds = body.placed_at(spawn.feet?).bounds();
        Some((spawn.world, bounds.grown(Vec3::splat(TOUCHING_M)), body))
    });
    let mut placed = Vec::from_iter(placed);
    for later in 0..placed.len() {
        for earlier in 0..later {
            let [(own_world, own, _), (world, other, _)] = [&placed[later], &placed[earlier]];
            if own_world == world && own.touches(other) {
                placed[later].2.awaits_batch = true;
                placed[earlier].2.awaits_batch = true;
            }
        }
    }
}

/// Zero if it is left out.
pub(super) fn no_longer_than(
    field: &str,
    value: Option<Vector3>,
    limit: f64,
) -> Result<Vec3, Status> {
    let vector = Vec3::from(value.unwrap_or_default().to_array());
    if vector.length() <= limit {
        return Ok(vector);
    }
    let what = format!("is {vector}, but must be finite and no longer than {limit}");
    Err(wrong(field, what))
}

fn shape(asked: Option<body::Shape>) -> Result<BodyShape, Status> {
    let millimetres = |field: &str, length_m: f64, share: f64| {
        let length_m = number(field, length_m, MIN_BODY_M * share..=MAX_BODY_M * share)?;
        Ok::<_, Status>((length_m * 1e3).round() as u16)
    };
    match asked.ok_or_else(|| wrong("sphere_radius_m or box_size", "must be set"))? {
        body::Shape::SphereRadiusM(radius_m) => Ok(BodyShape::Sphere {
            radius_mm: millimetres("sphere_radius_m", radius_m, 0.5)?,
        }),
        body::Shape::BoxSize(size) => Ok(BodyShape::Box {
            size_mm: [
                millimetres("box_size.x", size.x, 1.0)?,
                millimetres("box_size.y", size.y, 1.0)?,
                millimetres("box_size.z", size.z, 1.0)?,
            ],
        }),
    }
}

fn rotation(asked: Option<v1::Quaternion>) -> Result<Quat, Status> {
    let rotation = asked.map_or(Quat::IDENTITY, |asked| Quat::from_array(asked.to_array()));
    if (rotation.length() - 1.0).abs() <= 0.01 {
        return Ok(rotation.normalize());
    }
    let what = format!("is {rotation}, but must have a length of 1");
    Err(wrong("orientation", what))
}
