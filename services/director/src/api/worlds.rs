//! `CreateWorld` and `DeleteWorld` manage the worlds besides the main one.

use super::call::{Call, Wait};
use super::checks::wrong;
use super::lookup::no_such_world;
use crate::game::Game;
use crate::game::entries::CallContext;
use throng_domain::registry::{EntryBody, ObjectEntry, RegistryEntry, RegistryKey, WorldEntry};
use throng_domain::{LevelId, ObjectId, WorldId, WorldTime};
use throng_movement::normalize_name;
use throng_rpc::v1::{CreateWorldRequest, DeleteWorldRequest, WorldInfo};
use tonic::Status;

const MAX_WORLDS: usize = 10_000;

impl Game {
    pub fn create_world(
        &mut self,
        now: WorldTime,
        request: &CreateWorldRequest,
    ) -> Result<(Call, WorldInfo), Status> {
        let context = self.begin_call(now, "CreateWorld", &request.idempotency_key, false)?;
        let world = WorldId(request.world);
        let name = normalize_name(&request.level);
        let Some(level) = self.worlds.named_level(LevelId::of(&name)) else {
            let levels = self.list_levels(now).levels.into_iter();
            let names = Vec::from_iter(levels.map(|it| it.name).filter(|it| !it.is_empty()));
            return Err(if names.contains(&name) {
                Status::unavailable(format!("level is {name:?}, which is being loaded"))
            } else {
                Status::not_found(format!(
                    "level must be empty or one of the director's --levels and the pushed ones, {names:?}"
                ))
            });
        };
        let key = RegistryKey::World(world);
        let mut call = Call::new(context);
        if context.already_written(self.registry(), key).is_none() {
            self.check_may_create(world)?;
            let body = EntryBody::World(WorldEntry {
                level: Some(name),
                ..WorldEntry::default()
            });
            call.entries.push(context.entry(self.registry(), key, body));
        }
        Ok((call, self.describe(world, level).0))
    }

    fn check_may_create(&self, world: WorldId) -> Result<(), Status> {
        if self.world_exists(world) {
            // A world that has lost its level takes the new one, and keeps everything else.
            if self.is_level_missing(world) {
                return Ok(());
            }
            return Err(Status::already_exists(format!(
                "world is {world}, which exists already"
            )));
        }
        if !self.sessions.characters_in(world).is_empty() {
            return Err(Status::unavailable(format!(
                "world is {world}, which is still being deleted"
            )));
        }
        let worlds = self.registry().worlds();
        let existing = worlds.filter(|(_, entry)| entry.expires_at.is_none());
        if existing.count() >= MAX_WORLDS {
            return Err(Status::resource_exhausted(format!(
                "world would be one more than the limit of {MAX_WORLDS}"
            )));
        }
        Ok(())
    }

    pub(super) fn is_level_missing(&self, world: WorldId) -> bool {
        let registry = self.registry();
        let level = registry.level_of(world).and_then(|id| registry.level(id));
        level.is_none_or(|level| level.current.is_none())
    }

    pub fn delete_world(
        &mut self,
        now: WorldTime,
        request: &DeleteWorldRequest,
    ) -> Result<Call, Status> {
        let context = self.begin_call(now, "DeleteWorld", &request.idempotency_key, false)?;
        let world = WorldId(request.world);
        if world == WorldId::MAIN {
            return Err(wrong("world", "is 0, which cannot be deleted"));
        }
        let key = RegistryKey::World(world);
        let mut call = Call::new(context);
        if context.already_written(self.registry(), key).is_none() {
            call.entries = self.world_tombstones(context, world)?;
        }
        for character in self.sessions.characters_in(world) {
            call.waits.push((character, Wait::Outside(world)));
        }
        Ok(call)
    }

    /// The tombstones of a world's objects, of its NPCs, and last of the world itself.
    fn world_tombstones(
        &self,
        context: CallContext,
        world: WorldId,
    ) -> Result<Vec<RegistryEntry>, Status> {
        let held = self
            .worlds
            .entry(world)
            .filter(|_| self.world_exists(world));
        let held = held.ok_or_else(|| no_such_world(world))?;
        let registry = self.registry();
        let mut tombstones = Vec::new();
        for object in registry.objects(world, ObjectId(0)) {
            let body = EntryBody::Object(ObjectEntry::default());
            tombstones.push(context.tombstone(registry, object.key, body));
        }
        for (character, entry) in registry.characters() {
            if matches!(&entry.body, Some(EntryBody::Npc(npc)) if npc.zone.world == world) {
                tombstones.push(context.removal(registry, &self.sessions, character, ""));
            }
        }
        let body = EntryBody::World(held.clone());
        tombstones.push(context.tombstone(registry, RegistryKey::World(world), body));
        Ok(tombstones)
    }
}
