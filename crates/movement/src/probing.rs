//! Questions that a game asks of a world.

use crate::body::Body;
use crate::object::object_of;
use crate::surroundings::Surroundings;
use crate::{Cache, Capsule, State, Vec3, World};
use std::f64::consts::TAU;

/// A long cast goes in legs, so that each meets only the triangles along its way.
const LEG_M: f64 = 4.0;
const SEARCH_STEP_M: f64 = 0.25;
/// How far from a blocked place a free one is looked for.
pub const FREE_SPOT_REACH_M: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    pub distance_m: f64,
    pub normal: Vec3,
    /// None for the level.
    pub object: Option<u16>,
}

/// What a capsule first meets when it moves from `feet` by `delta`, with everything as it is at `time_us`.
pub fn cast(world: &World, time_us: u64, capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<Contact> {
    let (mut cache, legs) = (Cache::default(), (delta.length() / LEG_M).ceil());
    let (mut around, leg) = (Surroundings::new(world, &mut cache, time_us), delta / legs);
    (0..legs as u32).map(f64::from).find_map(|done| {
        let hit = around.sweep(capsule, feet + leg * done, leg)?;
        let object = hit.platform.and_then(object_of);
        Some(Contact { distance_m: (done + hit.fraction) * leg.length(), normal: hit.normal, object })
    })
}

/// The place nearest to `feet`, and no lower, at which a character of `profile` overlaps nothing.
pub fn free_spot(world: &World, time_us: u64, profile: u8, feet: Vec3) -> Option<Vec3> {
    let mut cache = Cache::default();
    let mut is_free = |feet: Vec3| {
        let mut state = State { profile, ..State::dropped_at(feet, time_us) };
        let mut body = Body::new(world, &mut cache, &mut state);
        body.around.overlap(body.capsule, feet).is_none()
    };
    let ways = (0..8).map(|eighth| libm::sincos(f64::from(eighth) * TAU / 8.0)).map(|(x, z)| Vec3::new(x, 0.0, z));
    let ways: Vec<_> =
        [Vec3::Y].into_iter().chain(ways.clone()).chain(ways.map(|way| way.with_y(1.0).normalize())).collect();
    let reaches_m = (1..=(FREE_SPOT_REACH_M / SEARCH_STEP_M) as u32).map(|steps| f64::from(steps) * SEARCH_STEP_M);
    let around = reaches_m.flat_map(|reach_m| ways.iter().map(move |&way| feet + way * reach_m));
    // Feet that are given at the height of a slope put the capsule's side just inside it.
    let above = [0.0, 0.02, 0.1].map(|rise_m| feet + Vec3::Y * rise_m);
    above.into_iter().chain(around).find(|&spot| world.holds(spot) && is_free(spot))
}
