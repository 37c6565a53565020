//! These functions check the fields of requests, and convert them. Each error names its field.

use std::fmt::Display;
use std::ops::RangeInclusive;
use throng_domain::WorldTime;
use throng_movement::{
    Block, FREE_SPOT_REACH_M, Mode, Vec3, WORLD_EXTENT_M, World, angle_steps, free_spot,
};
use throng_protocol::{
    Attributes, MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES, MAX_VIEW_RANGE_M, Visibility, attribute_bytes,
    attributes_fit,
};
use throng_rpc::v1::{self, Vector3};
use tonic::Status;

const MAX_BATCH: usize = 1000;

pub(super) fn wrong(field: &str, what: impl Display) -> Status {
    Status::invalid_argument(format!("{field} {what}"))
}

/// Puts `path` before the field that an error names.
pub(super) fn inside(path: impl Display) -> impl FnOnce(Status) -> Status {
    move |status| Status::new(status.code(), format!("{path}.{}", status.message()))
}

pub(super) fn at_most(field: &str, count: usize, limit: usize, unit: &str) -> Result<(), Status> {
    if count > limit {
        let what = format!("has {count} {unit}, and the limit is {limit}");
        return Err(wrong(field, what));
    }
    Ok(())
}

pub(super) fn batch_size(field: &str, count: usize) -> Result<(), Status> {
    at_most(field, count, MAX_BATCH, "items")
}

/// Reads every item of a batch.
pub(super) fn batch<T, U>(
    field: &str,
    items: &[T],
    mut read: impl FnMut(&T) -> Result<U, Status>,
) -> Result<Vec<U>, Status> {
    batch_size(field, items.len())?;
    let read =
        |(index, item)| read(item).map_err(|status| inside(format!("{field}[{index}]"))(status));
    items.iter().enumerate().map(read).collect()
}

pub(super) fn number(field: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64, Status> {
    if range.contains(&value) {
        return Ok(value);
    }
    let (least, most) = range.into_inner();
    let what = format!("is {value}, but must be from {least} to {most}");
    Err(wrong(field, what))
}

/// Protobuf cannot tell 0 from a number that is not set.
pub(super) fn or_if_zero(value: f64, default: f64) -> f64 {
    if value == 0.0 { default } else { value }
}

pub(super) fn vector(field: &str, value: Option<Vector3>, limit: f64) -> Result<Vec3, Status> {
    let vector = Vec3::from(value.ok_or_else(|| wrong(field, "is missing"))?.to_array());
    if vector.abs().cmple(Vec3::splat(limit)).all() {
        return Ok(vector);
    }
    let what = format!("is {vector}, but must be finite and within ±{limit} along each axis");
    Err(wrong(field, what))
}

pub(super) fn point(field: &str, value: Option<Vector3>) -> Result<Vec3, Status> {
    vector(field, value, WORLD_EXTENT_M)
}

pub(super) fn points(field: &str, values: &[Vector3], limit: usize) -> Result<Vec<Vec3>, Status> {
    at_most(field, values.len(), limit, "points")?;
    values
        .iter()
        .enumerate()
        .map(|(index, &value)| point(&format!("{field}[{index}]"), Some(value)))
        .collect()
}

/// Returns the centre and the radius.
pub(super) fn sphere(field: &str, value: Option<v1::Sphere>) -> Result<(Vec3, f64), Status> {
    let v1::Sphere { centre, radius_m } = value.ok_or_else(|| wrong(field, "is missing"))?;
    let read = || {
        Ok((
            point("centre", centre)?,
            number("radius_m", radius_m, 0.0..=2.0 * WORLD_EXTENT_M)?,
        ))
    };
    read().map_err(inside(field))
}

pub(super) fn block(
    field: &str,
    value: Option<v1::Block>,
    longest_m: f64,
) -> Result<Block, Status> {
    let v1::Block {
        centre,
        size,
        yaw_deg,
    } = value.ok_or_else(|| wrong(field, "is missing"))?;
    let read = || {
        let centre = point("centre", centre)?;
        let size = vector("size", size, longest_m)?;
        number("size", size.min_element(), 0.01..=longest_m)?;
        Ok(Block {
            centre,
            size,
            yaw_rad: number("yaw_deg", yaw_deg, -720.0..=720.0)?.to_radians(),
        })
    };
    read().map_err(inside(field))
}

pub(super) fn point_in_bounds(world: &World, position: Option<Vector3>) -> Result<Vec3, Status> {
    let position = point("position", position)?;
    if !world.is_in_bounds(position) {
        return Err(wrong("position", "is below the level's kill height"));
    }
    Ok(position)
}

/// Where a character can be put, at or near `position`.
pub(super) fn spot(
    world: &World,
    now: WorldTime,
    profile: u8,
    position: Vector3,
) -> Result<Vec3, Status> {
    let feet = point_in_bounds(world, Some(position))?;
    let blocked =
        || format!("position is inside the level, with no free spot within {FREE_SPOT_REACH_M} m");
    free_spot(world, now.as_micros(), profile, feet)
        .ok_or_else(|| Status::failed_precondition(blocked()))
}

/// `position` itself, if a character of some profile can be put at or near it.
pub(super) fn place_for_any_profile(
    world: &World,
    now: WorldTime,
    position: Vector3,
) -> Result<Vec3, Status> {
    let mut found = spot(world, now, 0, position);
    for profile in 1..=world.rules().profiles.len() as u8 {
        found = found.or_else(|_| spot(world, now, profile, position));
    }
    found.map(|_| position.to_array().into())
}

pub(crate) fn profile(world: &World, name: &str) -> Result<u8, Status> {
    let rules = world.rules();
    rules.profile_index(name).ok_or_else(|| {
        wrong(
            "profile",
            format!("must be empty or one of {:?}", rules.profiles.keys()),
        )
    })
}

/// The input flags of the abilities that are named. None if they are not set.
pub(super) fn abilities(
    world: &World,
    asked: Option<&v1::Abilities>,
) -> Result<Option<u8>, Status> {
    let Some(asked) = asked else {
        return Ok(None);
    };
    let rules = world.rules();
    let flags = batch("abilities.names", &asked.names, |name| {
        Ok(rules.ability_flag(name))
    })?;
    if let Some(index) = flags.iter().position(Option::is_none) {
        let what = format!("must be one of {:?}", rules.abilities.keys());
        return Err(wrong(&format!("abilities.names[{index}]"), what));
    }
    Ok(Some(
        flags.into_iter().flatten().fold(0, |all, flag| all | flag),
    ))
}

pub(super) fn mode(world: &World, name: &str) -> Result<Mode, Status> {
    let built_in = [Mode::Flying, Mode::Walking, Mode::None];
    let custom = &world.names().custom_modes;
    let mut modes = built_in.into_iter();
    modes
        .find(|mode| mode.label().eq_ignore_ascii_case(name))
        .or_else(|| custom.number(name).map(Mode::Custom))
        .ok_or_else(|| {
            let names = Vec::from_iter(built_in.map(Mode::label).into_iter().chain(custom.names()));
            wrong("mode", format!("must be one of {names:?}"))
        })
}

pub(super) fn yaw(yaw_deg: Option<f64>) -> Result<Option<u16>, Status> {
    let checked = yaw_deg.map(|yaw_deg| number("yaw_deg", yaw_deg, -720.0..=720.0));
    Ok(checked
        .transpose()?
        .map(|yaw_deg| angle_steps(yaw_deg.to_radians())))
}

pub(super) fn view_range_m(range_m: f64) -> Result<u16, Status> {
    Ok(number("view_range_m", range_m, 0.0..=MAX_VIEW_RANGE_M.into())?.ceil() as u16)
}

pub(super) fn lead_us(lead_s: f64) -> Result<u32, Status> {
    Ok((number("lead_s", lead_s, 0.0..=60.0)? * 1e6) as u32)
}

/// An empty value is a removal. Those that are set and those that are removed each have the limit.
pub(super) fn attributes(values: &Attributes) -> Result<Attributes, Status> {
    let (removed, set): (Attributes, _) =
        values.clone().into_iter().partition(|it| it.1.is_empty());
    match [set, removed].iter().find(|part| !attributes_fit(part)) {
        None => Ok(values.clone()),
        Some(part) => {
            let entries = part.len();
            let bytes = attribute_bytes(part);
            let limits = format!(
                "may have {MAX_ATTRIBUTES} entries, and {MAX_ATTRIBUTE_BYTES} bytes of names and values"
            );
            Err(wrong(
                "attributes",
                format!("{limits}, not {entries} and {bytes}"),
            ))
        }
    }
}

pub(super) fn visibility(value: i32) -> Result<Option<Visibility>, Status> {
    match v1::Visibility::try_from(value) {
        Ok(v1::Visibility::Unspecified) => Ok(None),
        Ok(v1::Visibility::Everyone) => Ok(Some(Visibility::Everyone)),
        Ok(v1::Visibility::Team) => Ok(Some(Visibility::Team)),
        Ok(v1::Visibility::Nobody) => Ok(Some(Visibility::Nobody)),
        Err(_) => Err(wrong("visibility", "must be a value of Visibility")),
    }
}

/// A hash that is the same on every director, and in every release.
pub(super) fn digest(parts: &[&str]) -> u64 {
    let digest = ring::digest::digest(&ring::digest::SHA256, parts.join("\0").as_bytes());
    u64::from_le_bytes(
        *digest
            .as_ref()
            .first_chunk()
            .expect("a digest has 32 bytes"),
    )
}
