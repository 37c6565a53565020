//! Holds the levels that the game has loaded, and the current world with its doors and platforms.

use std::collections::BTreeMap;
use std::sync::Arc;
use throng_movement::{Object, World};
use throng_protocol::WorldRef;

pub(crate) struct LoadedLevels {
    /// The current level, with its objects.
    pub(crate) world: Arc<World>,
    pub(crate) world_ref: WorldRef,
    levels: Vec<Arc<World>>,
    /// The world that `objects` belong to. It may not be the current one, since objects can arrive
    /// before the correction that takes the owner to their world.
    objects_world: u32,
    objects: BTreeMap<u16, Object>,
}

impl LoadedLevels {
    pub(crate) fn new(level: Arc<World>) -> Self {
        let world_ref = WorldRef {
            world: 0,
            level_hash: level.hash(),
        };
        Self {
            world: level.clone(),
            world_ref,
            levels: vec![level],
            objects_world: 0,
            objects: BTreeMap::new(),
        }
    }

    pub(crate) fn add_level(&mut self, level: Arc<World>) {
        self.levels.retain(|other| other.hash() != level.hash());
        self.levels.push(level);
    }

    /// Makes `world_ref` the current world. Returns false if its level is not loaded.
    pub(crate) fn enter(&mut self, world_ref: WorldRef) -> bool {
        let Some(level) = self
            .levels
            .iter()
            .find(|level| level.hash() == world_ref.level_hash)
        else {
            return false;
        };
        self.world = level.clone();
        self.world_ref = world_ref;
        if self.objects_world == world_ref.world {
            for (&id, object) in &self.objects {
                Arc::make_mut(&mut self.world).set_object(id, object.clone());
            }
        }
        true
    }

    /// Stores an object of `world`. Returns whether that has changed the current world.
    pub(crate) fn set_object(&mut self, world: u32, id: u16, object: Object) -> bool {
        self.expect_objects_of(world);
        let old = self.objects.insert(id, object.clone());
        let changes_current = old.is_none_or(|old| old != object) && world == self.world_ref.world;
        if changes_current {
            Arc::make_mut(&mut self.world).set_object(id, object);
        }
        changes_current
    }

    /// Drops the stored objects if they belong to another world than `world`.
    pub(crate) fn expect_objects_of(&mut self, world: u32) {
        if self.objects_world != world {
            self.objects_world = world;
            self.objects.clear();
        }
    }
}
