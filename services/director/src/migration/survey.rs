//! What a store shows of the levels and settings that it was written under.
//!
//! Migrated values keep their hashes and logins, so a half-migrated store shows the same.

use super::{all_facts, format1};
use std::collections::{BTreeMap, BTreeSet};
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::{Fact, Record};
use throng_rpc::{MAIN_WORLD, stored};
use throng_store::{Store, StoreError};

/// When a level hash was in use.
pub(super) struct Usage {
    /// This and the next are of the logins and the worlds that began under it.
    pub(super) first_begun_us: u64,
    pub(super) last_begun_us: u64,
    /// Of the characters that have it.
    pub(super) last_heard_us: u64,
    pub(super) is_of_main_world: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) has_old_values: bool,
    pub(super) hashes: BTreeMap<u64, Usage>,
    /// Those of worlds that have no level's name yet, or had none before the migration.
    pub(super) world_hashes: BTreeSet<u64>,
    /// By id and login.
    pub(super) npc_hashes: BTreeMap<(u64, u64), u64>,
    /// By id and login, for births of format 1.
    pub(super) profiles_at_birth: BTreeMap<(u64, u64), u8>,
}

impl Survey {
    /// It passes over what it cannot read, which the migration reports.
    pub(super) async fn of(store: &dyn Store) -> Result<Self, StoreError> {
        let mut survey = Self::default();
        for fact in all_facts(store).await? {
            survey.add_fact(&fact);
        }
        let mut cursor = 0;
        loop {
            let page = store.records(cursor).await?;
            for record in &page.records {
                survey.add_record(record);
            }
            if page.cursor == 0 {
                return Ok(survey);
            }
            cursor = page.cursor;
        }
    }

    /// The hash under which something last began.
    pub(super) fn newest_hash(&self) -> Option<u64> {
        self.hashes
            .iter()
            .max_by_key(|(_, usage)| usage.last_begun_us)
            .map(|(&hash, _)| hash)
    }

    fn add_fact(&mut self, fact: &Fact) {
        match &fact.body {
            Some(Body::Instance(instance)) if instance.level_hash != 0 && fact.expires_us == 0 => {
                self.world_hashes.insert(instance.level_hash);
                self.add_usage(
                    instance.level_hash,
                    fact.key().world,
                    fact.version,
                    fact.version,
                );
            }
            Some(Body::Fixture(fixture)) => {
                self.has_old_values |= matches!(
                    format1::decode::<format1::Object>(&fixture.object),
                    Ok(Some(_))
                );
            }
            Some(Body::Birth(birth)) => {
                if let Ok(Some(arrival)) = format1::decode::<format1::Arrival>(&birth.arrival) {
                    self.has_old_values = true;
                    self.profiles_at_birth
                        .insert((fact.key().id, birth.login), arrival.profile);
                }
            }
            _ => {}
        }
    }

    fn add_record(&mut self, record: &Record) {
        let character = if let Ok(Some(old)) = format1::decode::<format1::Record>(&record.state) {
            self.has_old_values = true;
            super::convert::record(old, String::new(), &Default::default())
        } else if let Ok(character) = stored::decode::<stored::Character>(&record.state) {
            character
        } else {
            return;
        };
        self.add_usage(
            character.level_hash,
            character.world,
            character.login,
            character.heard_at_us,
        );
        if character
            .appearance
            .is_some_and(|appearance| appearance.is_npc)
        {
            self.npc_hashes
                .insert((record.character, character.login), character.level_hash);
        }
    }

    fn add_usage(&mut self, hash: u64, world: u32, begun_us: u64, heard_us: u64) {
        let unused = Usage {
            first_begun_us: u64::MAX,
            last_begun_us: 0,
            last_heard_us: 0,
            is_of_main_world: false,
        };
        let usage = self.hashes.entry(hash).or_insert(unused);
        usage.first_begun_us = usage.first_begun_us.min(begun_us);
        usage.last_begun_us = usage.last_begun_us.max(begun_us);
        usage.last_heard_us = usage.last_heard_us.max(heard_us);
        usage.is_of_main_world |= world == MAIN_WORLD;
    }
}
