//! A director pushes the levels that it is started with, where they differ from the last ones that
//! came by flag. So a rollout is a push, and a plain restart undoes none.

use super::Game;
use super::entries::CallContext;
use super::levels::{level_entry, stage};
use crate::definition::Definition;
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};
use throng_domain::registry::{EntryBody, LevelEntry, RegistryEntry, RegistryKey};
use throng_domain::{Duration, LevelId, LevelVersion, Topology, WorldId, WorldTime};

/// How long a push by flags waits for players, which holds up a rollout.
const PLAYERS_WAIT: Duration = Duration::from_secs(120);
/// Gateways hand back their registries within this time, if the store has lost it.
const START_TIME: Duration = Duration::from_secs(10);
/// A director of a higher revision counts as running for this long after it was last listed.
const NEWER_DIRECTOR_LIFE: Duration = Duration::from_secs(5);
/// A version that nobody has saved again for this long gives way to the flags'.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// The versions of entries that stand in for a level's first push. Both lose to any other, and the
/// first also to one whose director has found none in the store.
const UNCHECKED: u64 = 0;
const FIRST: u64 = 1;

pub(super) struct FlagLevels {
    levels: BTreeMap<LevelId, LevelVersion>,
    revision: u32,
    /// None until the topology has been read.
    is_newer_director_listed: Option<bool>,
    newer_director_until: WorldTime,
    /// When the flags were first compared with the registry.
    checked_at: Option<WorldTime>,
    pushed: BTreeSet<LevelId>,
    lost_since: BTreeMap<LevelId, WorldTime>,
}

impl FlagLevels {
    pub(super) fn new(definition: &Definition) -> Self {
        let levels = definition.levels.iter();
        Self {
            levels: levels
                .map(|level| (LevelId::of(&level.name), level.version))
                .collect(),
            revision: definition.revision,
            is_newer_director_listed: None,
            newer_director_until: WorldTime::ZERO,
            checked_at: None,
            pushed: BTreeSet::new(),
            lost_since: BTreeMap::new(),
        }
    }

    pub(super) fn follow(&mut self, topology: &Topology) {
        let mut directors = topology.directors();
        self.is_newer_director_listed = Some(directors.any(|(_, it)| it.revision > self.revision));
    }

    pub(super) fn note_lost(&mut self, now: WorldTime, level: LevelId) {
        self.lost_since.entry(level).or_insert(now);
    }

    pub(super) fn note_loaded(&mut self, level: LevelId) {
        self.lost_since.remove(&level);
    }
}

impl Definition {
    /// Entries for the levels, which hold unless there are any others.
    pub fn first_entries(&self) -> Vec<RegistryEntry> {
        let mut entries = Vec::new();
        for level in &self.levels {
            let first = LevelEntry {
                name: level.name.clone(),
                current: Some(level.version),
                flags_checksum: Some(level.version.checksum),
                flags_revision: self.revision,
                ..LevelEntry::default()
            };
            entries.push(level_entry(UNCHECKED, level.version.hash, first));
        }
        entries
    }
}

impl Game {
    /// What a director that has just started waits for, before it is ready.
    pub fn awaited_level(&self, now: WorldTime) -> Option<&'static str> {
        let flags = &self.flag_levels;
        let is_changing = |id: &LevelId| {
            let level = self.registry().level(*id);
            level.is_some_and(|level| level.staged.is_some() || now < level.since)
        };
        if flags.checked_at.is_none() && now >= flags.newer_director_until {
            Some("the store has yet to be read")
        } else if flags.pushed.iter().any(is_changing) {
            Some("zone hosts and players are loading its level")
        } else if !self.worlds.is_up_to_date(WorldId::MAIN) {
            Some("it is loading the stored level")
        } else {
            None
        }
    }

    /// Call it once the store has been read.
    pub(super) fn push_flag_levels(&mut self, now: WorldTime) {
        let flags = &mut self.flag_levels;
        match flags.is_newer_director_listed {
            // An old pod that restarts during a rollout, or a rollback that has yet to finish.
            Some(true) => flags.newer_director_until = now + NEWER_DIRECTOR_LIFE,
            Some(false) => {}
            None => return,
        }
        if now < flags.newer_director_until {
            return;
        }
        let is_first_check = flags.checked_at.is_none();
        let checked_at = *flags.checked_at.get_or_insert(now);
        let mut entries = Vec::new();
        for (id, version) in self.flag_levels.levels.clone() {
            // An entry that is newer than the first check is from a director that has started since.
            let entry = self.registry().get(RegistryKey::Level(id));
            let is_handed_back = now < checked_at + START_TIME
                && entry.is_some_and(|entry| entry.version < checked_at.as_micros());
            let is_starting = is_first_check || is_handed_back;
            entries.extend(self.push_if_due(now, id, version, is_starting));
        }
        if is_first_check {
            entries.extend(self.remove_dropped_levels(now));
        }
        if !entries.is_empty() {
            self.learn(now, entries);
        }
    }

    fn push_if_due(
        &mut self,
        now: WorldTime,
        id: LevelId,
        version: LevelVersion,
        is_starting: bool,
    ) -> Option<RegistryEntry> {
        let entry = self.worlds.registry().get(RegistryKey::Level(id))?;
        let mut level = entry.level()?.clone();
        if entry.version == UNCHECKED {
            return Some(level_entry(FIRST, now.as_micros(), level));
        }
        let flags = &mut self.flag_levels;
        // Directors of one revision push only once, or two that differ would take turns for ever.
        let may_push =
            (is_starting && !flags.pushed.contains(&id)) || flags.revision > level.flags_revision;
        let differs = level.flags_checksum != Some(version.checksum);
        let lost_since = flags.lost_since.get(&id).filter(|_| level.staged.is_none());
        let is_lost = lost_since.is_some_and(|&since| now >= since + GIVE_UP_AFTER);
        if is_lost {
            let name = &level.name;
            tracing::error!(
                name,
                "the stored level cannot be loaded, so the one of the flags replaces it"
            );
            flags.lost_since.remove(&id);
        } else if !(differs && may_push) {
            return None;
        }
        flags.pushed.insert(id);
        level.flags_checksum = Some(version.checksum);
        level.flags_revision = flags.revision;
        stage(&mut level, version, now + PLAYERS_WAIT);
        Some(self.own_entry(now, level))
    }

    /// Removes the levels that came by flag and no longer do, unless a world or a push has them.
    fn remove_dropped_levels(&mut self, now: WorldTime) -> Vec<RegistryEntry> {
        let registry = self.worlds.registry();
        let worlds = registry.worlds().filter(|(_, it)| it.expires_at.is_none());
        let used = BTreeSet::from_iter(worlds.filter_map(|(world, _)| registry.level_of(world)));
        let mut removed = Vec::new();
        for (id, _, level) in registry.levels() {
            let is_of_flags = level.staged.is_none()
                && level
                    .current
                    .is_some_and(|it| Some(it.checksum) == level.flags_checksum);
            if is_of_flags && !used.contains(&id) && !self.flag_levels.levels.contains_key(&id) {
                removed.push(LevelEntry {
                    name: level.name.clone(),
                    ..LevelEntry::default()
                });
            }
        }
        Vec::from_iter(removed.into_iter().map(|level| self.own_entry(now, level)))
    }

    fn own_entry(&mut self, now: WorldTime, level: LevelEntry) -> RegistryEntry {
        let context = CallContext {
            id: self.rng.random(),
            began_at: now,
            bots_only: false,
        };
        let key = RegistryKey::Level(LevelId::of(&level.name));
        context.entry(self.registry(), key, EntryBody::Level(Box::new(level)))
    }
}
