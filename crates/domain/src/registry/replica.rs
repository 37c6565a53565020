//! One service's copy of the registry, which numbers its changes so that they can be passed on.

use super::entry::{EntryBody, NpcEntry, RegistryEntry, RegistryKey};
use super::level::LevelEntry;
use crate::epoch::LoginId;
use crate::ids::{CharacterId, LevelId, ObjectId, WorldId};
use crate::record::Record;
use crate::time::WorldTime;
use std::collections::{BTreeMap, BTreeSet};
use throng_netcode::{LevelPart, LevelVersion};

#[derive(Default)]
pub struct Registry {
    /// Each entry, with the number of the change that brought it.
    by_key: BTreeMap<RegistryKey, (RegistryEntry, u64)>,
    by_change: BTreeMap<u64, RegistryKey>,
    /// When each tombstone expires. One that has been replaced since stays listed until then.
    expiries: BTreeSet<(WorldTime, RegistryKey)>,
    last_change: u64,
}

impl Registry {
    /// Takes `entry` unless one of the same or a higher rank is held. Returns whether it did.
    pub fn merge(&mut self, entry: RegistryEntry) -> bool {
        let key = entry.key;
        if self
            .get(key)
            .is_some_and(|held| held.rank() >= entry.rank())
        {
            return false;
        }
        self.last_change += 1;
        self.expiries
            .extend(entry.expires_at.map(|time| (time, key)));
        if let Some((_, replaced_change)) = self.by_key.insert(key, (entry, self.last_change)) {
            self.by_change.remove(&replaced_change);
        }
        self.by_change.insert(self.last_change, key);
        debug_assert_eq!(self.by_key.len(), self.by_change.len());
        true
    }

    pub fn get(&self, key: RegistryKey) -> Option<&RegistryEntry> {
        self.by_key.get(&key).map(|(entry, _)| entry)
    }

    /// The number of the last change, or 0 if there has been none.
    pub fn last_change(&self) -> u64 {
        self.last_change
    }

    /// The entries that have changed after `change`, in order, each with the number of its change.
    pub fn since(&self, change: u64) -> impl Iterator<Item = (&RegistryEntry, u64)> {
        self.by_change
            .range(change + 1..)
            .map(|(&change, key)| (&self.by_key[key].0, change))
    }

    /// The entries of a world's objects from `first` on, by rising id.
    pub fn objects(&self, world: WorldId, first: ObjectId) -> impl Iterator<Item = &RegistryEntry> {
        let first = RegistryKey::Object(world, first);
        let last = RegistryKey::Object(world, ObjectId(u32::MAX));
        self.by_key.range(first..=last).map(|(_, (entry, _))| entry)
    }

    /// The entries of NPCs and of removed characters.
    pub fn characters(&self) -> impl Iterator<Item = (CharacterId, &RegistryEntry)> {
        self.by_key
            .range(RegistryKey::Character(CharacterId(0))..)
            .filter_map(|(key, (entry, _))| match *key {
                RegistryKey::Character(character) => Some((character, entry)),
                _ => None,
            })
    }

    /// The entries of worlds, deleted ones included.
    pub fn worlds(&self) -> impl Iterator<Item = (WorldId, &RegistryEntry)> {
        self.by_key
            .iter()
            .map_while(|(key, (entry, _))| match *key {
                RegistryKey::World(world) => Some((world, entry)),
                _ => None,
            })
    }

    /// The entries of levels, removed ones included.
    pub fn levels(&self) -> impl Iterator<Item = (LevelId, &RegistryEntry, &LevelEntry)> {
        let entries = self.by_key.range(RegistryKey::Level(LevelId(0))..);
        entries.filter_map(|(key, (entry, _))| match *key {
            RegistryKey::Level(id) => Some((id, entry, entry.level()?)),
            _ => None,
        })
    }

    pub fn level(&self, id: LevelId) -> Option<&LevelEntry> {
        self.get(RegistryKey::Level(id))?.level()
    }

    /// The level that a world names.
    pub fn level_of(&self, world: WorldId) -> Option<LevelId> {
        if world == WorldId::MAIN {
            return Some(LevelId::MAIN);
        }
        match self.get(RegistryKey::World(world))?.body.as_ref()? {
            EntryBody::World(entry) => entry.level.as_deref().map(LevelId::of),
            _ => None,
        }
    }

    /// The parts of all versions that are in use, each once.
    pub fn parts_in_use(&self, now: WorldTime) -> Vec<LevelPart> {
        let versions = self.levels().flat_map(|(_, _, level)| level.in_use(now));
        let mut parts = Vec::from_iter(versions.flat_map(LevelVersion::parts));
        parts.sort_unstable_by_key(|part| part.hash);
        parts.dedup();
        parts
    }

    /// Why a character's `login` is over, if the game has ended it.
    pub fn removal(&self, character: CharacterId, login: LoginId) -> Option<&str> {
        let entry = self.get(RegistryKey::Character(character))?;
        match entry.body.as_ref()? {
            EntryBody::Removal(reason) if login.0 < entry.version => Some(reason),
            EntryBody::Npc(npc) if login < npc.login => Some("its id has been given to an NPC"),
            _ => None,
        }
    }

    pub fn npc(&self, character: CharacterId) -> Option<&NpcEntry> {
        match self.get(RegistryKey::Character(character))?.body.as_ref()? {
            EntryBody::Npc(npc) => Some(npc),
            _ => None,
        }
    }

    /// Whether the game has deleted `record`, with its character or with its world.
    pub fn has_erased(&self, record: &Record) -> bool {
        let covers = |entry: &RegistryEntry, number| {
            entry.erasure.is_some_and(|erasure| erasure.covers(number))
        };
        let character = self.get(RegistryKey::Character(record.character));
        let world = self.get(RegistryKey::World(record.zone.world));
        character.is_some_and(|entry| covers(entry, record.epoch.login.0))
            || world.is_some_and(|entry| covers(entry, entry.version))
    }

    /// Drops the entry with this one's key, unless the one that is held has a higher rank.
    pub fn forget(&mut self, entry: &RegistryEntry) {
        let Some((held, change)) = self.by_key.get(&entry.key) else {
            return;
        };
        if held.rank() <= entry.rank() {
            self.by_change.remove(change);
            self.by_key.remove(&entry.key);
        }
    }

    /// Forgets the tombstones that have expired, and returns them.
    pub fn expire(&mut self, now: WorldTime) -> Vec<RegistryEntry> {
        let mut expired = Vec::new();
        while let Some(&(time, key)) = self.expiries.first()
            && time <= now
        {
            self.expiries.pop_first();
            let held = self.get(key).filter(|held| held.expires_at == Some(time));
            if let Some(tombstone) = held.cloned() {
                self.forget(&tombstone);
                expired.push(tombstone);
            }
        }
        expired
    }
}
