//! The versions of levels that a service has loaded, and which of them each level's worlds run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use throng_domain::registry::{LevelEntry, Registry};
use throng_domain::{Duration, LevelId, LevelVersion, WorldTime};
use throng_movement::{CustomModes, GeometrySource, LevelLoader, World, WorldError};

/// The pause before a version that could not be loaded is tried again.
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// A version to load, away from the threads that serve players.
pub struct LoadJob {
    pub level: LevelId,
    pub version: LevelVersion,
    /// A loaded version with the same geometry, so that only the settings are needed.
    pub same_geometry: Option<Arc<World>>,
}

impl LoadJob {
    /// `geometry_part` is read only if there is no [`Self::same_geometry`].
    pub fn run(
        &self,
        settings_part: &[u8],
        geometry_part: Vec<u8>,
        modes: &CustomModes,
    ) -> Result<World, WorldError> {
        let geometry = match &self.same_geometry {
            Some(world) => GeometrySource::Loaded(world.clone()),
            None => GeometrySource::Part(geometry_part, self.version.geometry_hash),
        };
        let checksum = self.version.checksum;
        let world = LevelLoader::new(checksum, settings_part, geometry, modes.clone())?.finish()?;
        if world.hash() != self.version.hash {
            return Err(WorldError::OtherStep);
        }
        Ok(world)
    }
}

/// What a level's worlds run.
struct Selection {
    /// The version in force, linked to the other while the level changes.
    world: Arc<World>,
    since: WorldTime,
    /// The version in force has yet to be loaded, and `world` is an older one.
    is_outdated: bool,
}

#[derive(Default)]
pub(crate) struct Levels {
    loaded: BTreeMap<u64, Arc<World>>,
    selected: BTreeMap<LevelId, Selection>,
    /// When a load of each version may start: never, while one is under way.
    load_at: BTreeMap<u64, WorldTime>,
    /// When [`Self::select`] next has something to do.
    pub(crate) select_at: WorldTime,
}

fn hashes(world: &World) -> impl Iterator<Item = u64> {
    world.versions().map(World::hash)
}

impl Levels {
    pub(crate) fn add(&mut self, world: Arc<World>) {
        self.load_at.remove(&world.hash());
        self.loaded.insert(world.hash(), world);
        self.select_at = WorldTime::ZERO;
    }

    pub(crate) fn load_failed(&mut self, now: WorldTime, hash: u64) {
        self.load_at.insert(hash, now + RETRY_AFTER);
    }

    pub(crate) fn loaded(&self) -> impl Iterator<Item = u64> {
        self.loaded.keys().copied()
    }

    pub(crate) fn get(&self, level: LevelId) -> Option<&Arc<World>> {
        Some(&self.selected.get(&level)?.world)
    }

    pub(crate) fn is_up_to_date(&self, level: LevelId) -> bool {
        self.selected.get(&level).is_some_and(|it| !it.is_outdated)
    }

    /// The next version that is in use and not loaded. Those in force come first.
    pub(crate) fn take_job(&mut self, now: WorldTime, registry: &Registry) -> Option<LoadJob> {
        // One at a time bounds the memory, and leaves the other cores to the players.
        if self.load_at.values().any(|&time| time == WorldTime::NEVER) {
            return None;
        }
        let in_force = registry
            .levels()
            .filter_map(|(id, _, level)| Some((id, level.in_force(now)?)));
        let in_use = registry
            .levels()
            .flat_map(|(id, _, level)| level.in_use(now).map(move |version| (id, version)));
        let is_due = |hash| self.load_at.get(hash).is_none_or(|&time| time <= now);
        let (level, &version) = in_force.chain(in_use).find(|(_, version)| {
            !self.loaded.contains_key(&version.hash) && is_due(&version.hash)
        })?;
        self.load_at.insert(version.hash, WorldTime::NEVER);
        let mut loaded = self.loaded.values();
        let same_geometry = loaded.find(|world| world.geometry_hash() == version.geometry_hash);
        Some(LoadJob {
            level,
            version,
            same_geometry: same_geometry.cloned(),
        })
    }

    /// The version in force, linked to the other one if that is loaded too.
    fn link(&self, now: WorldTime, level: &LevelEntry) -> Option<Arc<World>> {
        let in_force = self.loaded.get(&level.in_force(now)?.hash)?;
        let loaded = |version: Option<&LevelVersion>| self.loaded.get(&version?.hash).cloned();
        let both = loaded(level.earlier(now)).zip(loaded(level.current.as_ref()));
        let since_us = level.since.as_micros();
        Some(match both {
            Some((earlier, current)) if now < level.since => {
                Arc::new(earlier.followed_by(current, since_us))
            }
            Some((earlier, current)) => Arc::new(current.preceded_by(earlier, since_us)),
            None => in_force.clone(),
        })
    }

    /// Follows the registry, and frees the versions that are no longer in use. Returns the levels
    /// whose worlds must be built again.
    pub(crate) fn select(&mut self, now: WorldTime, registry: &Registry) -> BTreeSet<LevelId> {
        let mut changed = BTreeSet::new();
        let mut in_use = BTreeSet::new();
        self.select_at = WorldTime::NEVER;
        for (id, _, level) in registry.levels() {
            self.select_at = self.select_at.min(level.next_change_at(now));
            in_use.extend(level.in_use(now).map(|version| version.hash));
            if let Some(world) = self.link(now, level) {
                let is_same = |old: &&mut Selection| {
                    old.since == level.since && hashes(&old.world).eq(hashes(&world))
                };
                if let Some(old) = self.selected.get_mut(&id).filter(is_same) {
                    old.is_outdated = false;
                    continue;
                }
                let selection = Selection {
                    world,
                    since: level.since,
                    is_outdated: false,
                };
                self.selected.insert(id, selection);
                changed.insert(id);
            } else if level.current.is_none() {
                changed.extend(self.selected.remove(&id).map(|_| id));
            } else if let Some(old) = self.selected.get_mut(&id) {
                old.is_outdated = true;
                in_use.insert(old.world.hash());
            }
        }
        self.loaded.retain(|hash, _| in_use.contains(hash));
        self.load_at
            .retain(|hash, time| in_use.contains(hash) || *time == WorldTime::NEVER);
        changed
    }
}
