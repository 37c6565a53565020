//! Holds the levels that the game has loaded, and the current world with its doors and platforms.

use std::collections::{BTreeMap, BTreeSet};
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
    objects: BTreeMap<u32, Object>,
    /// Objects from an earlier connection or visit, which the gateway does not keep up to date
    /// unless it sends them again.
    unconfirmed: BTreeSet<u32>,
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
            unconfirmed: BTreeSet::new(),
        }
    }

    pub(crate) fn add_level(&mut self, level: Arc<World>) {
        self.levels.retain(|other| other.hash() != level.hash());
        self.levels.push(level);
    }

    /// A world with the objects that have arrived for it. None if its level is not loaded.
    pub(crate) fn build(&self, world_ref: WorldRef) -> Option<Arc<World>> {
        if world_ref == self.world_ref {
            return Some(self.world.clone());
        }
        let mut levels = self.levels.iter();
        let mut world = levels
            .find(|level| level.hash() == world_ref.level_hash)?
            .clone();
        if self.objects_world == world_ref.world {
            for (&id, object) in &self.objects {
                Arc::make_mut(&mut world).set_object(id, object.clone());
            }
        }
        Some(world)
    }

    /// Stores an object of the expected world, or removes one that has no phases. Returns whether
    /// that has changed the current world.
    pub(crate) fn set_object(&mut self, id: u32, object: Object) -> bool {
        self.unconfirmed.remove(&id);
        let kept = (!object.phases().is_empty()).then_some(&object);
        match kept {
            Some(object) => self.objects.insert(id, object.clone()),
            None => self.objects.remove(&id),
        };
        let changes_current =
            self.objects_world == self.world_ref.world && self.world.object(id) != kept;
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
            self.doubt_objects();
        }
    }

    /// Notes that the gateway knows of none of the client's objects.
    pub(crate) fn doubt_objects(&mut self) {
        self.unconfirmed = self.objects.keys().copied().collect();
        if self.objects_world == self.world_ref.world {
            let current = self.world.objects().map(|(id, _)| id);
            self.unconfirmed.extend(current);
        }
    }

    pub(crate) fn take_unconfirmed(&mut self) -> BTreeSet<u32> {
        std::mem::take(&mut self.unconfirmed)
    }
}
