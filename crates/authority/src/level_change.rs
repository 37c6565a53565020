//! These methods take a character from one version of its level to the next.

use crate::character::Character;
use crate::data::CharacterData;
use crate::free_spots::{spawn_spot, surface_over};
use crate::stats::MoveStats;
use throng_domain::WorldTime;
use throng_movement::{Capsule, Mode, Vec3, World, free_spot_for};
use throng_protocol::Reason;

/// A resting body sinks a little into what it lies on, so only its core must be free.
const BODY_CORE_SHARE: f64 = 0.8;

impl Character {
    /// The version of `world` that the character's state is of, if it has that.
    #[inline]
    pub fn own_version<'a>(&self, world: &'a World) -> &'a World {
        world
            .version(self.data.world_ref.level_hash)
            .unwrap_or(world)
    }

    /// Takes the character to the version of `world` that holds at `time`, and returns that.
    #[inline]
    pub(crate) fn follow_level<'a>(
        &mut self,
        world: &'a World,
        time: WorldTime,
        stats: &mut MoveStats,
    ) -> &'a World {
        let hash = self.data.world_ref.level_hash;
        let version = world.version_for(hash, time.as_micros());
        if version.hash() != hash {
            self.change_level(world.version(hash), version, time, stats);
        }
        version
    }

    /// Whether the character must change its version without a move: an NPC whose time has come, or
    /// a player whose version is gone.
    pub fn is_behind(&self, world: &World, now: WorldTime) -> bool {
        let hash = self.data.world_ref.level_hash;
        if self.data.appearance.is_npc {
            world.version_for(hash, now.as_micros()).hash() != hash
        } else {
            world.version(hash).is_none()
        }
    }

    /// Changes the version of a character that [`Self::is_behind`].
    pub fn catch_up_with_level(&mut self, world: &World, now: WorldTime, stats: &mut MoveStats) {
        if self.is_behind(world, now) {
            self.follow_level(world, now, stats);
        }
    }

    /// Without the `old` version, the owner cannot have predicted the change.
    #[cold]
    fn change_level(
        &mut self,
        old: Option<&World>,
        new: &World,
        now: WorldTime,
        stats: &mut MoveStats,
    ) {
        let mut predicted = self.data.state.clone();
        predicted.change_level(&self.data.names, new);
        let old_room = old.map(|old| (old, self.room_needed(old)));

        // The stored form has names in place of all numbers.
        let mut saved = Vec::new();
        self.save(&mut saved);
        self.data = CharacterData::renumbered(&saved, new, self.id);
        self.data.state.find_platform_again(new);

        let has_same_geometry = old.is_some_and(|old| old.geometry_hash() == new.geometry_hash());
        let has_same_size = old_room.is_some_and(|(_, room)| room == self.room_needed(new));
        if !(has_same_geometry && has_same_size) {
            self.leave_geometry(old_room, new, now);
        }
        if let Some(body) = self.data.body.as_mut().filter(|_| !has_same_geometry) {
            body.is_asleep = false;
            self.is_in_physics = false;
        }
        self.is_resting = false;
        self.history.clear();
        if self.data.appearance.is_npc {
            self.forget_path();
        } else if old.is_none() || self.data.state != predicted {
            let feet = self.data.state.feet;
            self.correct(new, Reason::Level, predicted.feet, feet, stats);
        }
    }

    /// The capsule that must be free, and how far its bottom is under the state's feet.
    fn room_needed(&self, world: &World) -> (Capsule, Vec3) {
        let state = &self.data.state;
        match self.data.appearance.body {
            Some(shape) => sphere(shape.inner_radius_m() * BODY_CORE_SHARE),
            None => {
                let capsule = world.tunables(state.profile).capsule(state.is_crouched);
                (capsule, Vec3::ZERO)
            }
        }
    }

    /// Where the character would have to go to be free in `world`. None if it is free.
    fn way_out(&self, world: &World, room: (Capsule, Vec3), now: WorldTime) -> Option<Vec3> {
        let state = &self.data.state;
        let (capsule, depth) = room;
        let bottom = state.feet - depth;
        let is_grounded = state.mode == Mode::Walking || self.data.body.is_some();
        let surface = is_grounded.then(|| surface_over(world, bottom)).flatten();
        if surface.is_none() && free_spot_for(world, state.time_us, capsule, bottom) == Some(bottom)
        {
            return None;
        }
        let body = self.data.appearance.body;
        let (capsule, depth) = body.map_or(room, |shape| sphere(shape.outer_radius_m()));
        let free = free_spot_for(world, state.time_us, capsule, surface.unwrap_or(bottom));
        Some(free.unwrap_or_else(|| spawn_spot(world, now, capsule, self.id)) + depth)
    }

    /// Moves the character out of whatever `new` has put where it is.
    fn leave_geometry(
        &mut self,
        old: Option<(&World, (Capsule, Vec3))>,
        new: &World,
        now: WorldTime,
    ) {
        if self.data.state.is_spectator || self.seat().is_some() {
            return;
        }
        let Some(feet) = self.way_out(new, self.room_needed(new), now) else {
            return;
        };
        // One that has walked into a hollow model stays there, unless the model has changed.
        if old.is_none_or(|(old, room)| self.way_out(old, room, now) != Some(feet)) {
            self.data.state.teleport(feet);
            self.update_triggers(new, now);
        }
    }
}

fn sphere(radius_m: f64) -> (Capsule, Vec3) {
    let capsule = Capsule {
        radius_m,
        half_height_m: radius_m,
    };
    (capsule, Vec3::Y * radius_m)
}
