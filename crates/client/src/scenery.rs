//! The levels that a client has, and the world that it is in.

use std::collections::BTreeMap;
use std::sync::Arc;
use throng_movement::{Object, World};
use throng_protocol::WorldRef;

pub(crate) struct Scenery {
    /// The present level, with its objects.
    pub(crate) world: Arc<World>,
    pub(crate) world_ref: WorldRef,
    levels: Vec<Arc<World>>,
    /// They may come before the correction that takes the owner to their world.
    objects: (u32, BTreeMap<u16, Object>),
}

impl Scenery {
    pub(crate) fn new(level: Arc<World>) -> Self {
        let world_ref = WorldRef {
            world: 0,
            level_hash: level.hash(),
        };
        Self {
            world: level.clone(),
            world_ref,
            levels: vec![level],
            objects: Default::default(),
        }
    }

    pub(crate) fn add_level(&mut self, level: Arc<World>) {
        self.levels.retain(|other| other.hash() != level.hash());
        self.levels.push(level);
    }

    /// Returns false if it does not have the level.
    pub(crate) fn enter(&mut self, world_ref: WorldRef) -> bool {
        let Some(level) = self
            .levels
            .iter()
            .find(|level| level.hash() == world_ref.level_hash)
        else {
            return false;
        };
        (self.world, self.world_ref) = (level.clone(), world_ref);
        for (&id, object) in self
            .objects
            .1
            .iter()
            .filter(|_| self.objects.0 == world_ref.world)
        {
            Arc::make_mut(&mut self.world).set_object(id, object.clone());
        }
        true
    }

    /// Returns whether the present world has changed.
    pub(crate) fn set_object(&mut self, world: u32, id: u16, object: Object) -> bool {
        self.expect(world);
        let is_news = self
            .objects
            .1
            .insert(id, object.clone())
            .is_none_or(|old| old != object);
        if is_news && world == self.world_ref.world {
            Arc::make_mut(&mut self.world).set_object(id, object);
        }
        is_news && world == self.world_ref.world
    }

    /// Objects are about to come for `world`.
    pub(crate) fn expect(&mut self, world: u32) {
        if self.objects.0 != world {
            self.objects = (world, BTreeMap::new());
        }
    }
}
