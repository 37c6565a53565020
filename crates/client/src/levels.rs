//! Holds the levels that the client has loaded, and the current world with its doors and platforms.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_movement::{CustomModes, Object, World};
use throng_netcode::{EARLIER_VERSION_LIFE_US, LevelSchedule, LevelVersion};
use throng_protocol::WorldRef;

/// Besides the game's own, this many levels stay loaded for a return to their worlds.
const MAX_FETCHED_LEVELS: usize = 6;

struct Loaded {
    world: Arc<World>,
    /// The level that it is a version of, once a schedule has named it.
    level: Option<u64>,
    is_fetched: bool,
}

pub(crate) struct LoadedLevels {
    /// The owner's version of the current level, with its objects. While the level changes, it is
    /// linked to the other version.
    pub(crate) world: Arc<World>,
    pub(crate) world_ref: WorldRef,
    /// Oldest first.
    levels: Vec<Loaded>,
    /// The gateway's last. Like the objects, it may be of a world that the owner has yet to enter.
    schedule: Option<Box<LevelSchedule>>,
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
        let mut levels = Self {
            world: level.clone(),
            world_ref,
            levels: Vec::new(),
            schedule: None,
            objects_world: 0,
            objects: BTreeMap::new(),
            unconfirmed: BTreeSet::new(),
        };
        levels.add_level(level, false);
        levels
    }

    pub(crate) fn add_level(&mut self, world: Arc<World>, is_fetched: bool) {
        self.levels.retain(|it| it.world.hash() != world.hash());
        self.levels.push(Loaded {
            world,
            level: None,
            is_fetched,
        });
        self.follow_schedule();
    }

    pub(crate) fn loaded(&self, hash: u64) -> Option<&Arc<World>> {
        let mut worlds = self.levels.iter().map(|loaded| &loaded.world);
        worlds.find(|world| world.hash() == hash)
    }

    pub(crate) fn has(&self, hash: u64) -> bool {
        self.loaded(hash).is_some()
    }

    pub(crate) fn with_geometry_of(&self, version: &LevelVersion) -> Option<Arc<World>> {
        let mut worlds = self.levels.iter().map(|loaded| &loaded.world);
        let found = worlds.find(|world| world.geometry_hash() == version.geometry_hash);
        found.cloned()
    }

    /// The custom modes of all the loaded levels.
    pub(crate) fn custom_modes(&self) -> CustomModes {
        let modes = self.levels.iter().flat_map(|it| it.world.custom_modes());
        modes.cloned().collect()
    }

    pub(crate) fn schedule(&self) -> Option<&LevelSchedule> {
        self.schedule.as_deref()
    }

    pub(crate) fn set_schedule(&mut self, schedule: Box<LevelSchedule>) {
        self.schedule = Some(schedule);
        self.follow_schedule();
    }

    /// Makes `world`, which [`Self::build`] has given for `world_ref`, the current one.
    pub(crate) fn enter(&mut self, world_ref: WorldRef, world: Arc<World>) {
        self.world_ref = world_ref;
        self.world = world;
        self.follow_schedule();
    }

    /// Frees the earlier version once no move can be made in it. Returns whether it did.
    pub(crate) fn expire_earlier(&mut self, world_us: u64) -> bool {
        let has_expired = self.schedule.as_mut().is_some_and(|schedule| {
            let is_over = world_us >= schedule.since_us + EARLIER_VERSION_LIFE_US;
            schedule.earlier.take_if(|_| is_over).is_some()
        });
        if has_expired {
            self.follow_schedule();
        }
        has_expired
    }

    /// Drops the versions that have been replaced, and links the current world to the next.
    fn follow_schedule(&mut self) {
        let Some(schedule) = self.schedule.take() else {
            return;
        };
        // An outdated version may still have the geometry of the one that is being fetched.
        let has_current = self.has(schedule.current.hash);
        let mut spare = self.levels.iter().filter(|it| it.is_fetched).count();
        self.levels.retain_mut(|loaded| {
            let hash = loaded.world.hash();
            if schedule.versions().any(|version| version.hash == hash) {
                loaded.level = Some(schedule.level);
                return true;
            }
            if hash == self.world_ref.level_hash {
                return true;
            }
            let is_replaced = has_current && loaded.level == Some(schedule.level);
            let is_surplus = loaded.is_fetched && spare > MAX_FETCHED_LEVELS;
            spare -= usize::from(loaded.is_fetched && (is_replaced || is_surplus));
            !is_replaced && !is_surplus
        });
        self.schedule = Some(schedule);
        if let Some(world) = self.assemble(self.world_ref) {
            self.world = world;
        }
    }

    /// The version that the owner needs for a move at `world_us`, if the client lacks it.
    pub(crate) fn overdue(&self, world_us: u64) -> Option<WorldRef> {
        let schedule = self.schedule.as_ref()?;
        let needed = WorldRef {
            world: schedule.world,
            level_hash: schedule.current.hash,
        };
        let is_due = needed.world == self.world_ref.world && world_us >= schedule.since_us;
        (is_due && needed != self.world_ref && !self.has(needed.level_hash)).then_some(needed)
    }

    /// A world with the objects that have arrived for it. None if its level is not loaded.
    pub(crate) fn build(&self, world_ref: WorldRef) -> Option<Arc<World>> {
        if world_ref == self.world_ref {
            return Some(self.world.clone());
        }
        self.assemble(world_ref)
    }

    fn assemble(&self, world_ref: WorldRef) -> Option<Arc<World>> {
        let mut world = self.loaded(world_ref.level_hash)?.clone();
        if let Some(schedule) = self.schedule().filter(|it| it.world == world_ref.world)
            && let Some(current) = self.loaded(schedule.current.hash)
        {
            if world.hash() != current.hash() {
                world = Arc::new(world.followed_by(current.clone(), schedule.since_us));
            } else if let Some(earlier) = schedule.earlier.and_then(|it| self.loaded(it.hash)) {
                world = Arc::new(world.preceded_by(earlier.clone(), schedule.since_us));
            }
        }
        let mut set =
            |id, object: &Object| Arc::make_mut(&mut world).set_object(id, object.clone());
        if world_ref.world == self.world_ref.world {
            for (id, object) in self.world.objects() {
                set(id, object);
            }
        } else if world_ref.world == self.objects_world {
            for (&id, object) in &self.objects {
                set(id, object);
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
