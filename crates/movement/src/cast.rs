//! Casts sweep a capsule over a long distance: for a game's queries such as line of sight, and for
//! the probes of custom modes.

use crate::floor::NEEDLE;
use crate::object::object_of;
use crate::surroundings::Surroundings;
use crate::{Cache, Capsule, Vec3, World};

/// A cast goes in legs of this length, so that each leg selects only the triangles along its way.
const LEG_M: f64 = 4.0;

/// The farthest that a custom mode can probe, which bounds the work of a move.
const MAX_PROBE_M: f64 = 100.0;

/// What a ray or a sweep has met first.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    pub distance_m: f64,
    pub normal: Vec3,
    /// The id of the object that was hit, or none for the level.
    pub object: Option<u32>,
}

/// Lets a [`crate::CustomMode`] feel the level, its platforms and its closed doors, as they are at
/// the end of the move. Owner and authority get the same answers.
pub struct Probe<'a, 'b>(pub(crate) &'a mut Surroundings<'b>);

impl Probe<'_, '_> {
    /// What a ray meets between `from` and `from + delta`. It reaches up to 100 m.
    pub fn ray(&mut self, from: Vec3, delta: Vec3) -> Option<Contact> {
        self.sweep(NEEDLE, from - Vec3::Y * NEEDLE.half_height_m, delta)
    }

    /// What an upright capsule meets when its feet move by `delta`. It reaches up to 100 m.
    pub fn sweep(&mut self, capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<Contact> {
        if !feet.is_finite() || !delta.is_finite() {
            return None;
        }
        cast_through(self.0, capsule, feet, delta.clamp_length_max(MAX_PROBE_M))
    }
}

/// What a capsule first meets when it moves from `feet` by `delta`, with everything as it is at
/// `time_us`.
pub fn cast(
    world: &World,
    time_us: u64,
    capsule: Capsule,
    feet: Vec3,
    delta: Vec3,
) -> Option<Contact> {
    cast_nearby(world, &mut Cache::default(), time_us, capsule, feet, delta)
}

/// Like [`cast`], and quicker near the character whose `cache` it is.
pub fn cast_nearby(
    world: &World,
    cache: &mut Cache,
    time_us: u64,
    capsule: Capsule,
    feet: Vec3,
    delta: Vec3,
) -> Option<Contact> {
    let mut surroundings = Surroundings::new(world, cache, time_us);
    cast_through(&mut surroundings, capsule, feet, delta)
}

fn cast_through(
    surroundings: &mut Surroundings,
    capsule: Capsule,
    feet: Vec3,
    delta: Vec3,
) -> Option<Contact> {
    let legs = (delta.length() / LEG_M).ceil();
    let leg = delta / legs;
    (0..legs as u32).map(f64::from).find_map(|done| {
        let hit = surroundings.sweep(capsule, feet + leg * done, leg)?;
        let object = hit.platform.and_then(object_of);
        Some(Contact {
            distance_m: (done + hit.fraction) * leg.length(),
            normal: hit.normal,
            object,
        })
    })
}
