//! These functions find a place where a character's capsule fits.

use throng_domain::{CharacterId, WorldTime};
use throng_movement::{Capsule, State, Vec3, World, free_spot_for};

/// How many of a level's spawn points are tried for one that has room.
const SPAWN_POINT_TRIES: u64 = 16;

/// A free spot at a spawn point, or the character's own spawn point if none has room.
pub(crate) fn spawn_spot(world: &World, now: WorldTime, capsule: Capsule, id: CharacterId) -> Vec3 {
    (0..SPAWN_POINT_TRIES)
        .map(|offset| world.spawn_point(id.0.wrapping_add(offset)))
        .find_map(|point| free_spot_for(world, now.as_micros(), capsule, point))
        .unwrap_or_else(|| world.spawn_point(id.0))
}

/// Moves a character out of whatever a change of its level has put where it stands.
pub(crate) fn free_from_level(world: &World, state: &mut State, id: CharacterId) {
    let capsule = world.tunables(state.profile).capsule(state.is_crouched);
    let time = WorldTime::from_micros(state.time_us);
    let feet = free_spot_for(world, state.time_us, capsule, state.feet)
        .unwrap_or_else(|| spawn_spot(world, time, capsule, id));
    if feet != state.feet {
        state.teleport(feet);
    }
}
