//! `cast` sweeps a capsule over a long distance, for a game's queries such as line of sight.

use crate::object::object_of;
use crate::surroundings::Surroundings;
use crate::{Cache, Capsule, Vec3, World};

/// A cast goes in legs of this length, so that each leg selects only the triangles along its way.
const LEG_M: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    pub distance_m: f64,
    pub normal: Vec3,
    /// The id of the object that was hit, or none for the level.
    pub object: Option<u16>,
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
    let mut cache = Cache::default();
    let legs = (delta.length() / LEG_M).ceil();
    let mut surroundings = Surroundings::new(world, &mut cache, time_us);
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
