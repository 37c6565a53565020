//! Servers and tools use these queries to put a character on the ground without a move.

use crate::body::Body;
use crate::floor::NEEDLE;
use crate::surroundings::Surroundings;
use crate::{Cache, Mode, State, Vec3, World};
use throng_collision::scalar::max;

/// Puts a character at `feet` without a move, out of any overlap and, if it walks, on the floor
/// there.
pub fn place(world: &World, cache: &mut Cache, state: &mut State, feet: Vec3) {
    state.feet = feet;
    let mut body = Body::new(world, cache, state);
    body.push_out(body.tunables.max_push_out_m);
    if body.state.mode == Mode::Walking {
        body.keep_to_floor();
    }
}

/// How high a swimmer's feet can rise where it is, up to `ceiling_y`. None out of the water.
pub fn highest_swimming_y(
    world: &World,
    cache: &mut Cache,
    state: &State,
    ceiling_y: f64,
) -> Option<f64> {
    let half_height_m = world.tunables(state.profile).half_height_m;
    let centre = state.feet + Vec3::Y * half_height_m;
    let highest_centre_y = max(ceiling_y, state.feet.y) + half_height_m;
    let mut surroundings = Surroundings::new(world, cache, state.time_us);
    Some(surroundings.water_surface_y(centre, highest_centre_y)? - half_height_m)
}

/// Whether terrain lies straight below `point`, or a mesh does down to `lowest_y`. Platforms do not
/// count.
pub fn has_ground_below(world: &World, point: Vec3, lowest_y: f64) -> bool {
    let drop_m = max(point.y - max(lowest_y, world.bounds().min.y - 1.0), 1.0);
    world.level.is_well_over_terrain(point)
        || world
            .level
            .sweep(&mut Default::default(), NEEDLE, point, Vec3::NEG_Y * drop_m)
            .is_some()
}

/// The height of the topmost part of the level, apart from its platforms, over `[x, z]`.
pub fn top_height_m(world: &World, cache: &mut Cache, [x, z]: [f64; 2]) -> Option<f64> {
    let top_m = world.bounds().max.y + 1.0;
    let depth_m = world.bounds().max.y - world.bounds().min.y + 2.0;
    let hit = world.level.sweep(
        &mut Surroundings::new(world, cache, 0).cache.level,
        NEEDLE,
        Vec3::new(x, top_m, z),
        Vec3::NEG_Y * depth_m,
    )?;
    Some(top_m - depth_m * hit.fraction)
}

/// Whether any of the level, apart from its platforms, lies straight over the head of a character
/// at `feet`.
pub fn has_roof_over(world: &World, feet: Vec3) -> bool {
    let head = feet + Vec3::Y * world.rules().movement.half_height_m;
    let rise_m = max(world.bounds().max.y - head.y, 0.0) + 1.0;
    world
        .level
        .sweep(&mut Default::default(), NEEDLE, head, Vec3::Y * rise_m)
        .is_some()
}

/// Where a character dropped from `feet` would stand, if the first surface within `reach_m` is
/// walkable and is not a platform.
pub fn standing_spot(world: &World, cache: &mut Cache, feet: Vec3, reach_m: f64) -> Option<Vec3> {
    let mut state = State::dropped_at(feet, 0);
    let mut body = Body::new(world, cache, &mut state);
    let (hit, floor) = body.probe_down(body.capsule, reach_m)?;
    if !body.is_walkable(hit.normal) || !body.is_walkable(floor.normal) || hit.platform.is_some() {
        return None;
    }
    body.stand_on(floor);
    body.push_out(0.0);
    (!body.events.stuck).then_some(state.feet)
}
