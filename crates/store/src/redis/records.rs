//! Characters' records are saved in Redis, indexed by character and by world, and deleted here.

use super::client::RedisStore;
use crate::error::StoreError;
use crate::store::{OrphanCheck, RecordPage};
use prost::Message;
use redis::{Cmd, Script, ScriptInvocation};
use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;
use throng_domain::registry::{Erasure, RegistryEntry, RegistryKey};
use throng_domain::{CharacterId, Checkpoint, LoginId, Record, WorldId, WorldTime};
use throng_rpc::cluster as wire;

/// Redis serves nobody else while a script runs, so a large batch goes in parts.
const RECORDS_PER_CALL: usize = 500;
const KEYS_PER_SCAN: usize = 2000;
/// The field of a record's hash that a character's erasure is compared with.
const LOGIN_FIELD: &str = "rank";
/// The field that a world's erasure is compared with.
const WORLD_VERSION_FIELD: &str = "world-version";

static SAVE: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/save.lua")));
static ERASE: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/erase.lua")));
static INDEX: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/index.lua")));

fn about_records(script: &str) -> Script {
    Script::new(&[include_str!("scripts/records.lua"), script].concat())
}

/// Lua's numbers are doubles and its comparison of strings follows the locale, so ranks are padded
/// decimal digits.
fn rank_text(record: &Record) -> String {
    let (epoch, sequence) = record.rank();
    format!(
        "{:020}{:010}{:010}{:010}{sequence:020}",
        epoch.login.0, epoch.resume, epoch.gateway.0, epoch.hop
    )
}

fn padded(number: u64) -> String {
    format!("{number:020}")
}

#[derive(Clone, Copy)]
struct RecordId {
    world: WorldId,
    character: CharacterId,
}

impl RecordId {
    fn of(record: &Record) -> Self {
        Self {
            world: record.zone.world,
            character: record.character,
        }
    }

    fn parse(text: &str, separator: &str) -> Option<Self> {
        let (world, character) = text.split_once(separator)?;
        Some(Self {
            world: WorldId(world.parse().ok()?),
            character: CharacterId(character.parse().ok()?),
        })
    }
}

impl RedisStore {
    /// Begins a call as `records.lua` describes it.
    fn prepare(&self, script: &'static Script, own: u64) -> ScriptInvocation<'static> {
        let mut call = script.key(self.keys.entry_ranks());
        call.key(self.keys.bot_saves())
            .arg(padded(LoginId::FIRST_REAL.0))
            .arg(own);
        call
    }

    /// Adds a record's keys and ids to a call. The caller must add three values of its own.
    fn add_record(&self, call: &mut ScriptInvocation, RecordId { world, character }: RecordId) {
        call.key(self.keys.record(world, character))
            .key(self.keys.session(world, character));
        call.key(self.keys.worlds_of(character))
            .key(self.keys.characters_of(world));
        call.arg(world.0).arg(character.0);
    }

    pub(super) async fn save_records(
        &self,
        checkpoints: &[Checkpoint],
        session_ms: u64,
    ) -> Result<(), StoreError> {
        for part in checkpoints.chunks(RECORDS_PER_CALL) {
            let mut call = self.prepare(&SAVE, session_ms);
            for Checkpoint { record, is_playing } in part {
                let epoch = if *is_playing {
                    wire::Epoch::from(record.epoch).encode_to_vec()
                } else {
                    Vec::new()
                };
                self.add_record(&mut call, RecordId::of(record));
                call.arg(rank_text(record))
                    .arg(wire::Record::from(record.clone()).encode_to_vec())
                    .arg(epoch);
            }
            self.invoke::<()>("save", call).await?;
        }
        Ok(())
    }

    async fn delete(&self, records: &[(RecordId, Erasure)], field: &str) -> Result<(), StoreError> {
        for part in records.chunks(RECORDS_PER_CALL) {
            let mut call = self.prepare(&ERASE, 0);
            for &(id, erasure) in part {
                self.add_record(&mut call, id);
                call.arg(field)
                    .arg(padded(erasure.first))
                    .arg(padded(erasure.before));
            }
            self.invoke::<()>("erase", call).await?;
        }
        Ok(())
    }

    /// For each character, the records that it may have.
    async fn records_of(
        &self,
        characters: &[CharacterId],
    ) -> Result<Vec<Vec<RecordId>>, StoreError> {
        let mut all = Vec::new();
        for part in characters.chunks(RECORDS_PER_CALL) {
            let mut pipeline = redis::pipe();
            for &character in part {
                pipeline.hvals(self.keys.worlds_of(character));
            }
            let lists: Vec<Vec<u32>> = self.query_all("worlds", pipeline).await?;
            for (&character, worlds) in part.iter().zip(lists) {
                let worlds = worlds.into_iter().map(WorldId).chain([WorldId::MAIN]);
                all.push(worlds.map(|world| RecordId { world, character }).collect());
            }
        }
        Ok(all)
    }

    /// Gives None for each record that does not exist.
    async fn read_encoded(&self, ids: &[RecordId]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let mut all = Vec::new();
        for part in ids.chunks(RECORDS_PER_CALL) {
            let mut pipeline = redis::pipe();
            for id in part {
                pipeline.hget(self.keys.record(id.world, id.character), "record");
            }
            let found: Vec<Option<Vec<u8>>> = self.query_all("record", pipeline).await?;
            all.extend(found);
        }
        Ok(all)
    }

    /// Leaves out records that do not exist, and gives an error for each that cannot be decoded.
    async fn read_records(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<Result<Record, StoreError>>, StoreError> {
        let found = self.read_encoded(ids).await?;
        Ok(found
            .iter()
            .flatten()
            .map(|bytes| {
                self.decode::<wire::Record>("record", bytes)
                    .map(Record::from)
            })
            .collect())
    }

    pub(super) async fn read_last_logins(
        &self,
        characters: &[CharacterId],
    ) -> Result<Vec<LoginId>, StoreError> {
        self.ensure_indexed().await?;
        let ids = self.records_of(characters).await?.concat();
        let mut logins = HashMap::<CharacterId, LoginId>::new();
        for record in self.read_records(&ids).await? {
            let record = record?;
            let login = logins.entry(record.character).or_default();
            *login = record.epoch.login.max(*login);
        }
        Ok(characters
            .iter()
            .map(|character| logins.get(character).copied().unwrap_or_default())
            .collect())
    }

    pub(super) async fn erase_records(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        if entries.iter().all(|entry| entry.erasure.is_none()) {
            return Ok(());
        }
        self.ensure_indexed().await?;
        let mut characters = Vec::new();
        let mut erasures = Vec::new();
        for entry in entries {
            let Some(erasure) = entry.erasure else {
                continue;
            };
            match entry.key {
                RegistryKey::World(world) => self.erase_world(world, erasure).await?,
                RegistryKey::Character(character) => {
                    characters.push(character);
                    erasures.push(erasure);
                }
                RegistryKey::Object(..) => {}
            }
        }
        let candidates = self.records_of(&characters).await?;
        let mut records = Vec::new();
        for (ids, erasure) in candidates.into_iter().zip(erasures) {
            records.extend(ids.into_iter().map(|id| (id, erasure)));
        }
        self.delete(&records, LOGIN_FIELD).await
    }

    /// The first members of a sorted set whose scores are at most `max`.
    async fn lowest<T: redis::FromRedisValue>(
        &self,
        key: String,
        max: u64,
    ) -> Result<Vec<T>, StoreError> {
        let count = RECORDS_PER_CALL as isize;
        self.query("erase", Cmd::zrangebyscore_limit(key, 0, max, 0, count))
            .await
    }

    async fn erase_world(&self, world: WorldId, erasure: Erasure) -> Result<(), StoreError> {
        loop {
            let characters: Vec<u64> = self
                .lowest(
                    self.keys.characters_of(world),
                    erasure.before.saturating_sub(1),
                )
                .await?;
            let records: Vec<_> = characters
                .iter()
                .map(|&id| {
                    (
                        RecordId {
                            world,
                            character: CharacterId(id),
                        },
                        erasure,
                    )
                })
                .collect();
            self.delete(&records, WORLD_VERSION_FIELD).await?;
            if records.len() < RECORDS_PER_CALL {
                return Ok(());
            }
        }
    }

    pub(super) async fn erase_idle_bots(&self, idle: Duration) -> Result<(), StoreError> {
        let (now_s, past_us): (u64, u64) = self.query("erase", redis::cmd("TIME")).await?;
        let saved_by = WorldTime::from_micros(now_s * 1_000_000 + past_us) - idle;
        let any_bot = Erasure {
            first: 0,
            before: LoginId::FIRST_REAL.0,
        };
        loop {
            let names: Vec<String> = self
                .lowest(self.keys.bot_saves(), saved_by.as_micros())
                .await?;
            let records: Vec<_> = names
                .iter()
                .filter_map(|name| Some((RecordId::parse(name, ":")?, any_bot)))
                .collect();
            self.delete(&records, LOGIN_FIELD).await?;
            if records.len() < RECORDS_PER_CALL {
                return Ok(());
            }
        }
    }

    /// Some of the records, and the cursor for more, which is 0 at the end.
    async fn scan_records(&self, cursor: u64) -> Result<(Vec<RecordId>, u64), StoreError> {
        let prefix = self.keys.world_prefix();
        let mut scan = redis::cmd("SCAN");
        scan.arg(cursor)
            .arg("MATCH")
            .arg(format!("{prefix}*:character:*"))
            .arg("COUNT")
            .arg(KEYS_PER_SCAN);
        let (next, keys): (u64, Vec<String>) = self.query("scan", scan).await?;
        let ids = keys
            .iter()
            .filter_map(|key| RecordId::parse(key.strip_prefix(&prefix)?, ":character:"));
        Ok((ids.collect(), next))
    }

    pub(super) async fn read_record_page(&self, cursor: u64) -> Result<RecordPage, StoreError> {
        let (ids, cursor) = self.scan_records(cursor).await?;
        let values = self.read_encoded(&ids).await?;
        let mut page = RecordPage {
            cursor,
            ..RecordPage::default()
        };
        for (id, value) in ids.into_iter().zip(values) {
            match value.map(|bytes| wire::Record::decode(&bytes[..])) {
                Some(Ok(record)) => page.records.push(record.into()),
                Some(Err(_)) => page
                    .unreadable
                    .push(self.keys.record(id.world, id.character)),
                // The record has been deleted since the scan.
                None => {}
            }
        }
        Ok(page)
    }

    /// Indexes the records that were saved before there were indexes. This scans once in the life
    /// of a store.
    async fn ensure_indexed(&self) -> Result<(), StoreError> {
        if self.read_mark("indexed").await? > 0 {
            return Ok(());
        }
        let _only_scanner = self.indexing.lock().await;
        if self.read_mark("indexed").await? > 0 {
            return Ok(());
        }
        let mut cursor = 0;
        loop {
            let (mut ids, next) = self.scan_records(cursor).await?;
            ids.retain(|id| id.world != WorldId::MAIN);
            for part in ids.chunks(RECORDS_PER_CALL) {
                let mut call = self.prepare(&INDEX, 0);
                for &id in part {
                    self.add_record(&mut call, id);
                    call.arg(&["", "", ""]);
                }
                self.invoke::<()>("index", call).await?;
            }
            if next == 0 {
                return self.set_mark("indexed").await;
            }
            cursor = next;
        }
    }

    pub(super) async fn sweep_records(
        &self,
        is_orphan: OrphanCheck<'_>,
    ) -> Result<usize, StoreError> {
        self.ensure_indexed().await?;
        if self.read_mark("swept").await? > 0 {
            return Ok(0);
        }
        let mut cursor = 0;
        let mut deleted = 0;
        let mut undecided = 0;
        loop {
            let (ids, next) = self.scan_records(cursor).await?;
            let mut orphans = Vec::new();
            for record in self.read_records(&ids).await? {
                match record.map(|record| (is_orphan(&record), record)) {
                    Ok((Some(true), record)) => {
                        let login = record.epoch.login.0;
                        let erasure = Erasure {
                            first: login,
                            before: login.saturating_add(1),
                        };
                        orphans.push((RecordId::of(&record), erasure));
                    }
                    Ok((Some(false), _)) => {}
                    Ok((None, _)) | Err(_) => undecided += 1,
                }
            }
            self.delete(&orphans, LOGIN_FIELD).await?;
            deleted += orphans.len();
            if next == 0 {
                break;
            }
            cursor = next;
        }
        if undecided == 0 {
            self.set_mark("swept").await?;
        } else {
            tracing::warn!(
                records = undecided,
                "some stored records are unreadable, and are kept"
            );
        }
        Ok(deleted)
    }
}
