//! This search finds room for a character that is placed somewhere without a move.
//!
//! A character is inside the world if it overlaps it, or is enclosed by triangles that face
//! outward.

use crate::surroundings::Surroundings;
use crate::{Cache, Capsule, Vec3, World};
use std::f64::consts::TAU;
use throng_collision::scalar::min;

/// How far from a blocked position the search goes.
pub const FREE_SPOT_REACH_M: f64 = 4.0;
const SEARCH_STEP_M: f64 = 0.25;
/// The point this far over the feet decides which side of a wall a character is on. The centre
/// would not do, since a giant's is in the roof of a tunnel. Nor would the feet, which are often
/// given a little under the ground.
const KNEE_M: f64 = 0.5;
/// Swept to see whether a wall is in the way. A line would slip through cracks.
const BALL: Capsule = Capsule {
    radius_m: 0.04,
    half_height_m: 0.04,
};

/// The position nearest to `feet`, and no lower, at which a standing character of `profile` is not
/// inside the world. Returns `feet` itself if that is free. The result is beyond a wall only if the
/// character is enclosed.
pub fn free_spot(world: &World, time_us: u64, profile: u8, feet: Vec3) -> Option<Vec3> {
    free_spot_for(world, time_us, world.tunables(profile).capsule(false), feet)
}

/// The same as [`free_spot`] for any capsule, such as that of a character that crouches.
pub fn free_spot_for(world: &World, time_us: u64, capsule: Capsule, feet: Vec3) -> Option<Vec3> {
    let mut cache = Cache::default();
    let mut surroundings = Surroundings::new(world, &mut cache, time_us);
    let knee = Vec3::Y * min(KNEE_M, capsule.half_height_m);
    let overlaps = surroundings.overlap(capsule, feet).is_some();
    if !overlaps && world.is_in_bounds(feet) && !surroundings.encloses(feet + knee) {
        return Some(feet);
    }

    let head = Vec3::Y * 2.0 * capsule.half_height_m - knee;
    let parts = if overlaps {
        &[knee, Vec3::Y * capsule.half_height_m, head][..]
    } else {
        &[knee]
    };
    let is_open = |part: &Vec3| {
        !surroundings.encloses(feet + part) && !world.level.is_underground(feet + part)
    };
    let open_part = parts.iter().copied().find(is_open);
    let part = open_part.unwrap_or(knee);
    spots_around(feet).find(|&spot| {
        if !world.is_in_bounds(spot) || surroundings.overlap(capsule, spot).is_some() {
            return false;
        }
        let is_beyond_wall = surroundings
            .sweep(BALL, feet + part - Vec3::Y * BALL.radius_m, spot - feet)
            .is_some();
        // An enclosed character must cross a wall to be free, and any other must not. Checking that
        // first spares most spots the enclosure test.
        is_beyond_wall == open_part.is_none() && !surroundings.encloses(spot + knee)
    })
}

/// The positions to try, nearest first.
fn spots_around(feet: Vec3) -> impl Iterator<Item = Vec3> {
    let horizontal = (0..8)
        .map(|eighth| libm::sincos(f64::from(eighth) * TAU / 8.0))
        .map(|(x, z)| Vec3::new(x, 0.0, z));
    let rising = horizontal.clone().map(|way| way.with_y(1.0).normalize());
    let directions = [Vec3::Y].into_iter().chain(horizontal).chain(rising);
    let reaches_m = (1..=(FREE_SPOT_REACH_M / SEARCH_STEP_M) as u32)
        .map(|steps| f64::from(steps) * SEARCH_STEP_M);
    let around =
        reaches_m.flat_map(move |reach_m| directions.clone().map(move |way| feet + way * reach_m));
    // Feet that are given at the height of a slope put the capsule's side just inside it.
    [0.02, 0.1]
        .map(|rise_m| feet + Vec3::Y * rise_m)
        .into_iter()
        .chain(around)
}
