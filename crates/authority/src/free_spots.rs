//! These functions find a place where a character's capsule fits.

use throng_domain::{CharacterId, WorldTime};
use throng_movement::{Capsule, NEEDLE, Vec3, World, free_spot_for, has_ground_below};

/// How many of a level's spawn points are tried for one that has room.
const SPAWN_POINT_TRIES: u64 = 16;
/// Under less ground than this, a character overlaps it, and a free spot is found the usual way.
const MIN_BURIAL_M: f64 = 0.1;

/// A free spot at a spawn point, or the character's own spawn point if none has room.
pub(crate) fn spawn_spot(world: &World, now: WorldTime, capsule: Capsule, id: CharacterId) -> Vec3 {
    (0..SPAWN_POINT_TRIES)
        .map(|offset| world.spawn_point(id.0.wrapping_add(offset)))
        .find_map(|point| free_spot_for(world, now.as_micros(), capsule, point))
        .unwrap_or_else(|| world.spawn_point(id.0))
}

/// The place over `feet` at which the ground is now, if that has been raised over them.
pub(crate) fn surface_over(world: &World, feet: Vec3) -> Option<Vec3> {
    let level = world.level();
    let start = feet + Vec3::Y * MIN_BURIAL_M;
    if has_ground_below(world, start, feet.y - MIN_BURIAL_M) || !level.is_underground(start) {
        return None;
    }
    let way = Vec3::Y * (level.bounds().max.y + 1.0 - start.y);
    let hit = level.sweep(&mut Default::default(), NEEDLE, start, way)?;
    Some(start + way * hit.fraction + Vec3::Y * 2.0 * NEEDLE.half_height_m)
}
