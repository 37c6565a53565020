//! A service's loaded levels and its copy of the registry, and the worlds that they make together.

use crate::levels::{Levels, LoadJob};
use crate::objects::object_in;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_domain::registry::{EntryBody, Registry, RegistryEntry, RegistryKey, WorldEntry};
use throng_domain::{LevelId, ObjectId, WorldId, WorldTime};
use throng_movement::{Object, World};

#[derive(Default)]
pub struct Worlds {
    levels: Levels,
    registry: Registry,
    /// A cache of the worlds that have been asked for, with their objects.
    built: BTreeMap<WorldId, Arc<World>>,
}

impl Worlds {
    /// Takes a loaded version of a level. It is dropped unless the registry has it in use.
    pub fn add_version(&mut self, world: Arc<World>) {
        self.levels.add(world);
    }

    /// The next version to load. Answer with [`Self::add_version`] or [`Self::load_failed`].
    pub fn take_load_job(&mut self, now: WorldTime) -> Option<LoadJob> {
        self.levels.take_job(now, &self.registry)
    }

    pub fn load_failed(&mut self, now: WorldTime, hash: u64) {
        self.levels.load_failed(now, hash);
    }

    /// The hashes of the loaded versions.
    pub fn loaded(&self) -> Vec<u64> {
        self.levels.loaded().collect()
    }

    /// Puts in force the versions whose time has come. Returns the levels that have changed, or None
    /// if nothing can have.
    pub fn follow_levels(&mut self, now: WorldTime) -> Option<BTreeSet<LevelId>> {
        if now < self.levels.select_at {
            return None;
        }
        let changed = self.levels.select(now, &self.registry);
        let is_kept = |level| !changed.contains(&level);
        self.built
            .retain(|&world, _| self.registry.level_of(world).is_some_and(is_kept));
        Some(changed)
    }

    /// Whether the version of the world's level that is in force has been loaded.
    pub fn is_up_to_date(&self, world: WorldId) -> bool {
        let level = self.registry.level_of(world);
        level.is_some_and(|level| self.levels.is_up_to_date(level))
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// A world's entry in the registry, even if the world has lately been deleted.
    pub fn entry(&self, world: WorldId) -> Option<&WorldEntry> {
        match self
            .registry
            .get(RegistryKey::World(world))?
            .body
            .as_ref()?
        {
            EntryBody::World(entry) => Some(entry),
            _ => None,
        }
    }

    /// A level, without objects. It is an older version while the one in force is being loaded.
    pub fn named_level(&self, level: LevelId) -> Option<&Arc<World>> {
        self.levels.get(level)
    }

    /// A world's level, without its objects. None if there is no such world or no such level.
    pub fn level(&self, world: WorldId) -> Option<&Arc<World>> {
        self.named_level(self.registry.level_of(world)?)
    }

    /// A world's level, with its objects.
    pub fn get(&mut self, world: WorldId) -> Option<Arc<World>> {
        if !self.built.contains_key(&world) {
            let mut built = World::clone(self.level(world)?);
            for entry in self.registry.objects(world, ObjectId(0)) {
                set_object(&mut built, entry);
            }
            self.built.insert(world, Arc::new(built));
        }
        self.built.get(&world).cloned()
    }

    /// Merges entries into the registry. Returns the worlds that have changed, each with those of
    /// its objects that have. A level's entry takes effect in [`Self::follow_levels`].
    pub fn merge(&mut self, entries: Vec<RegistryEntry>) -> BTreeMap<WorldId, Vec<ObjectId>> {
        let mut changed = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            let is_new = self.registry.merge(entry.clone());
            if is_new && entry.level().is_some() {
                self.levels.select_at = WorldTime::ZERO;
            }
            let Some(world) = entry.key.world().filter(|_| is_new) else {
                continue;
            };
            let changed_objects = changed.entry(world).or_default();
            let RegistryKey::Object(_, id) = entry.key else {
                self.built.remove(&world);
                continue;
            };
            changed_objects.push(id);
            if let Some(built) = self.built.get_mut(&world) {
                set_object(Arc::make_mut(built), &entry);
            }
        }
        changed
    }

    /// Forgets the tombstones that have expired, and returns them.
    pub fn expire(&mut self, now: WorldTime) -> Vec<RegistryEntry> {
        let expired = self.registry.expire(now);
        for entry in &expired {
            match entry.key {
                RegistryKey::World(world) => drop(self.built.remove(&world)),
                RegistryKey::Object(world, id) => {
                    if let Some(built) = self.built.get_mut(&world) {
                        Arc::make_mut(built).set_object(id.0, Object::default());
                    }
                }
                RegistryKey::Character(_) | RegistryKey::Level(_) => {}
            }
        }
        expired
    }
}

fn set_object(world: &mut World, entry: &RegistryEntry) {
    if let (RegistryKey::Object(_, id), Some(EntryBody::Object(_))) = (entry.key, &entry.body) {
        world.set_object(id.0, object_in(entry));
    }
}
