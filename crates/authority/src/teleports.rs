//! Teleports and respawns put a character somewhere without a move, at a spot where it fits.

use crate::character::Character;
use crate::command::Placing;
use crate::free_spots::spawn_spot;
use crate::stats::MoveStats;
use throng_domain::{EventKind, WorldId, WorldTime};
use throng_movement::{Capsule, Effect, Vec3, World, free_spot_for};
use throng_protocol::{Reason, WorldRef};

impl Character {
    /// The standing capsule of the profile that the character will have after its scheduled
    /// effects.
    fn coming_capsule(&self, world: &World) -> Capsule {
        let mut profile = self.data.state.profile;
        for scheduled in &self.data.effects {
            if let Effect::SetProfile(coming) = scheduled.effect {
                profile = coming;
            }
        }
        world.tunables(profile).capsule(false)
    }

    /// The free spot nearest to `feet`.
    pub(crate) fn room_at(
        &self,
        world: &World,
        now: WorldTime,
        feet: Vec3,
    ) -> Result<Vec3, &'static str> {
        free_spot_for(world, now.as_micros(), self.coming_capsule(world), feet)
            .ok_or("there is no room there for its size")
    }

    pub(crate) fn spawn_spot(&self, world: &World, now: WorldTime) -> Vec3 {
        spawn_spot(world, now, self.coming_capsule(world), self.id)
    }

    pub(crate) fn respawn(&mut self, world: &World, now: WorldTime, stats: &mut MoveStats) {
        let feet = self.spawn_spot(world, WorldTime::from_micros(self.data.state.time_us));
        self.relocate(world, now, feet.into(), Reason::Respawn, stats);
        self.emit(EventKind::Respawned);
    }

    /// Teleports the character from `world` to a place in the world `to`, which may be the same.
    pub(crate) fn travel(
        &mut self,
        world: &World,
        now: WorldTime,
        to: WorldRef,
        placing: Placing,
        stats: &mut MoveStats,
    ) {
        if WorldId(to.world) != self.world() {
            self.leave_triggers();
            let mut departure = Vec::new();
            self.save(&mut departure);
            self.departure = Some(departure);
            self.data.world_ref = to;
            self.data.steering = None;
        }
        self.relocate(world, now, placing, Reason::Teleport, stats);
    }

    /// What [`Self::save`] gave just before the character left for another world.
    pub fn take_departure(&mut self) -> Option<Vec<u8>> {
        self.departure.take()
    }

    fn relocate(
        &mut self,
        world: &World,
        now: WorldTime,
        Placing { feet, yaw }: Placing,
        reason: Reason,
        stats: &mut MoveStats,
    ) {
        let state = &mut self.data.state;
        let from = state.feet;
        state.teleport(feet);
        state.yaw = yaw.unwrap_or(state.yaw);
        if self.data.appearance.is_npc {
            state.view_yaw = state.yaw;
            self.forget_path();
        } else {
            self.correct(world, reason, from, feet, stats);
            let corrections = &mut self.data.corrections;
            corrections.given_yaw = yaw.or(corrections.given_yaw);
        }
        self.update_triggers(world, now);
        self.history.clear();
    }
}
