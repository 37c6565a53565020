//! A `Survey` collects what a store shows of the levels and settings that it was written under.
//!
//! Migrated values keep their hashes and logins, so a half-migrated store shows the same. The
//! survey passes over what it cannot read, which the migration reports.

use super::{convert, format1};
use std::collections::{BTreeMap, BTreeSet};
use throng_domain::registry::{EntryBody, RegistryEntry, RegistryKey};
use throng_domain::{CharacterId, LoginId, Record, WorldId, WorldTime};
use throng_stored as stored;

/// When a level hash was in use.
pub(super) struct Usage {
    /// When the first and the last login or world began under the hash.
    pub(super) first_begun_at: WorldTime,
    pub(super) last_begun_at: WorldTime,
    /// When a character with the hash was last heard from.
    pub(super) last_heard_at: WorldTime,
    pub(super) is_of_main_world: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) has_old_values: bool,
    pub(super) hashes: BTreeMap<u64, Usage>,
    /// The hashes of worlds that have no level's name yet, or had none before the migration.
    pub(super) world_hashes: BTreeSet<u64>,
    /// The hash in each NPC's record.
    pub(super) npc_hashes: BTreeMap<(CharacterId, LoginId), u64>,
    /// The profile of each NPC whose entry is of format 1.
    pub(super) profiles_at_spawn: BTreeMap<(CharacterId, LoginId), u8>,
}

impl Survey {
    /// The hash under which something last began.
    pub(super) fn newest_hash(&self) -> Option<u64> {
        self.hashes
            .iter()
            .max_by_key(|(_, usage)| usage.last_begun_at)
            .map(|(&hash, _)| hash)
    }

    pub(crate) fn add_entry(&mut self, entry: &RegistryEntry) {
        match (entry.key, &entry.body) {
            (RegistryKey::World(id), Some(EntryBody::World(world)))
                if world.level_hash != 0 && entry.expires_at.is_none() =>
            {
                self.world_hashes.insert(world.level_hash);
                let created_at = WorldTime::from_micros(entry.version);
                self.add_usage(world.level_hash, id, created_at, created_at);
            }
            (_, Some(EntryBody::Object(object))) => {
                let old = format1::decode::<format1::Object>(&object.stored);
                self.has_old_values |= matches!(old, Ok(Some(_)));
            }
            (RegistryKey::Character(id), Some(EntryBody::Npc(npc))) => {
                if let Ok(Some(spawn)) = format1::decode::<format1::Spawn>(&npc.spawn) {
                    self.has_old_values = true;
                    self.profiles_at_spawn
                        .insert((id, npc.login), spawn.profile);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn add_record(&mut self, record: &Record) {
        let character = if let Ok(Some(old)) = format1::decode::<format1::Record>(&record.state) {
            self.has_old_values = true;
            convert::record(old, String::new(), &Default::default())
        } else if let Ok(character) = stored::decode::<stored::Character>(&record.state) {
            character
        } else {
            return;
        };
        self.add_usage(
            character.level_hash,
            WorldId(character.world),
            WorldTime::from_micros(character.login),
            WorldTime::from_micros(character.heard_at_us),
        );
        if character
            .appearance
            .is_some_and(|appearance| appearance.is_npc)
        {
            self.npc_hashes.insert(
                (record.character, LoginId(character.login)),
                character.level_hash,
            );
        }
    }

    fn add_usage(&mut self, hash: u64, world: WorldId, begun_at: WorldTime, heard_at: WorldTime) {
        let unused = Usage {
            first_begun_at: WorldTime::NEVER,
            last_begun_at: WorldTime::ZERO,
            last_heard_at: WorldTime::ZERO,
            is_of_main_world: false,
        };
        let usage = self.hashes.entry(hash).or_insert(unused);
        usage.first_begun_at = usage.first_begun_at.min(begun_at);
        usage.last_begun_at = usage.last_begun_at.max(begun_at);
        usage.last_heard_at = usage.last_heard_at.max(heard_at);
        usage.is_of_main_world |= world == WorldId::MAIN;
    }
}
