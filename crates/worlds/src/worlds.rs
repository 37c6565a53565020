//! A service's loaded levels and its copy of the registry, and the worlds that they make together.

use crate::objects::object_in;
use std::collections::BTreeMap;
use std::sync::Arc;
use throng_domain::registry::{EntryBody, Registry, RegistryEntry, RegistryKey, WorldEntry};
use throng_domain::{ObjectId, WorldHash, WorldId, WorldTime};
use throng_movement::{Object, World};

pub struct NamedLevel {
    /// Empty for the main world's level.
    pub name: String,
    pub world: Arc<World>,
}

#[derive(Default)]
pub struct Worlds {
    /// The main world's level comes first.
    levels: Vec<NamedLevel>,
    hash: WorldHash,
    registry: Registry,
    /// A cache of the worlds that have been asked for, with their objects.
    built: BTreeMap<WorldId, Arc<World>>,
}

impl Worlds {
    pub fn new(levels: Vec<NamedLevel>) -> Self {
        let hashes = levels
            .iter()
            .map(|level| (&*level.name, level.world.hash()));
        Self {
            hash: WorldHash::of_levels(hashes),
            levels,
            ..Self::default()
        }
    }

    pub fn hash(&self) -> WorldHash {
        self.hash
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

    /// A world's level, without its objects. None if there is no such world, or if no loaded level
    /// has the name that it asks for.
    pub fn level(&self, world: WorldId) -> Option<&NamedLevel> {
        let name = match world {
            WorldId::MAIN => "",
            _ => self.entry(world)?.level.as_deref()?,
        };
        self.levels.iter().find(|level| level.name == name)
    }

    /// A world's level, with its objects.
    pub fn get(&mut self, world: WorldId) -> Option<Arc<World>> {
        if !self.built.contains_key(&world) {
            let mut built = World::clone(&self.level(world)?.world);
            for entry in self.registry.objects(world, ObjectId(0)) {
                set_object(&mut built, entry);
            }
            self.built.insert(world, Arc::new(built));
        }
        self.built.get(&world).cloned()
    }

    /// Merges entries into the registry. Returns the worlds that have changed, each with those of
    /// its objects that have.
    pub fn merge(&mut self, entries: Vec<RegistryEntry>) -> BTreeMap<WorldId, Vec<ObjectId>> {
        let mut changed = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            let is_new = self.registry.merge(entry.clone());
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
                RegistryKey::Character(_) => {}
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
