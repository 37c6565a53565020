//! Putting a character somewhere without a move: at a login, a respawn or a teleport. Its own size must fit there.

use super::{Character, Tally};
use throng_movement::{Capsule, Effect, State, Vec3, World, free_spot_for};
use throng_protocol::{Reason, WorldRef};

/// How many of a level's spawn points are tried for one that has room.
const SPAWN_POINT_TRIES: u64 = 16;

/// A free spot at a spawn point, or the character's own spawn point if none has room.
pub(super) fn spawn_spot(world: &World, time_us: u64, capsule: Capsule, character: u64) -> Vec3 {
    let mut points =
        (0..SPAWN_POINT_TRIES).map(|offset| world.spawn_point(character.wrapping_add(offset)));
    let free = points.find_map(|point| free_spot_for(world, time_us, capsule, point));
    free.unwrap_or_else(|| world.spawn_point(character))
}

/// Moves a character out of whatever a change of its level has put where it stands.
pub(crate) fn free_from_level(world: &World, state: &mut State, character: u64) {
    let capsule = world.tunables(state.profile).capsule(state.is_crouched);
    let near = free_spot_for(world, state.time_us, capsule, state.feet);
    let feet = near.unwrap_or_else(|| spawn_spot(world, state.time_us, capsule, character));
    if feet != state.feet {
        state.teleport(feet);
    }
}

impl Character {
    /// Standing, and of the profile that it is about to have if that is changing.
    fn coming_capsule(&self, world: &World) -> Capsule {
        let coming =
            self.record
                .effects
                .iter()
                .rev()
                .find_map(|scheduled| match scheduled.effect {
                    Effect::SetProfile(profile) => Some(profile),
                    _ => None,
                });
        world
            .tunables(coming.unwrap_or(self.record.state.profile))
            .capsule(false)
    }

    /// The free spot nearest to `feet`.
    pub(super) fn room_at(
        &self,
        world: &World,
        time_us: u64,
        feet: Vec3,
    ) -> Result<Vec3, &'static str> {
        free_spot_for(world, time_us, self.coming_capsule(world), feet)
            .ok_or("there is no room there for its size")
    }

    pub(super) fn spawn_spot(&self, world: &World, time_us: u64) -> Vec3 {
        spawn_spot(world, time_us, self.coming_capsule(world), self.id)
    }

    pub(super) fn respawn(&mut self, world: &World, tally: &mut Tally) {
        self.relocate(
            world,
            self.spawn_spot(world, self.record.state.time_us),
            Reason::Respawn,
            tally,
        );
    }

    /// Teleports it from `world` to `feet` in `world_ref`, which may be the same.
    pub(super) fn travel(
        &mut self,
        world: &World,
        world_ref: WorldRef,
        feet: Vec3,
        tally: &mut Tally,
    ) {
        if world_ref.world != self.world() {
            self.leave_triggers();
            let mut departure = Vec::new();
            self.save(&mut departure);
            self.departure = Some(departure);
            self.record.world_ref = world_ref;
            self.record.course = None;
        }
        self.relocate(world, feet, Reason::Teleport, tally);
    }

    /// What [`Self::save`] would have given just before it left for another world.
    pub fn take_departure(&mut self) -> Option<Vec<u8>> {
        self.departure.take()
    }

    fn relocate(&mut self, world: &World, feet: Vec3, reason: Reason, tally: &mut Tally) {
        if !self.record.appearance.is_npc {
            self.correct(world, reason, [self.record.state.feet, feet], tally);
        }
        self.record.state.teleport(feet);
        self.sense(world);
        self.journal.forget_moves();
    }
}
