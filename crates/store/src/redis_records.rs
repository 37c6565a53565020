//! Characters' records in Redis: saving them, listing them by character and by world, and deleting them.

use crate::{Checkpoint, RedisStore, StoreError, Verdict};
use prost::Message;
use redis::{AsyncCommands, Script, ScriptInvocation};
use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;
use throng_rpc::cluster::fact_key::Kind;
use throng_rpc::cluster::{Epoch, Erasure, Fact, Record};
use throng_rpc::{FIRST_REAL_LOGIN, MAIN_WORLD};

/// Redis serves nobody else while a script runs, so a large batch goes in parts.
const RECORDS_PER_CALL: usize = 500;
const KEYS_PER_SCAN: usize = 2000;
/// Of a record's hash, those that an erasure may be about.
const LOGIN_FIELD: &str = "rank";
const WORLD_VERSION_FIELD: &str = "world-version";

static SAVE: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/save.lua")));
static ERASE: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/erase.lua")));
static INDEX: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/index.lua")));

fn about_records(script: &str) -> Script {
    Script::new(&[include_str!("scripts/records.lua"), script].concat())
}

/// Lua's numbers are doubles and its comparison of strings follows the locale, so ranks are padded decimal digits.
fn rank_text(record: &Record) -> String {
    let (
        Epoch {
            login,
            resume,
            gateway,
            hop,
        },
        sequence,
    ) = record.rank();
    format!("{login:020}{resume:010}{gateway:010}{hop:010}{sequence:020}")
}

fn padded(number: u64) -> String {
    format!("{number:020}")
}

#[derive(Clone, Copy)]
pub(crate) struct RecordId {
    pub(crate) world: u32,
    pub(crate) character: u64,
}

impl RecordId {
    fn of(record: &Record) -> Self {
        Self {
            world: record.zone().world,
            character: record.character,
        }
    }

    fn parse(text: &str, separator: &str) -> Option<Self> {
        let (world, character) = text.split_once(separator)?;
        Some(Self {
            world: world.parse().ok()?,
            character: character.parse().ok()?,
        })
    }
}

impl RedisStore {
    pub(crate) fn record_key(&self, world: u32, character: u64) -> String {
        format!("{}:world:{world}:character:{character}", self.root)
    }

    pub(crate) fn session_key(&self, world: u32, character: u64) -> String {
        format!("{}:world:{world}:session:{character}", self.root)
    }

    fn worlds_key(&self, character: u64) -> String {
        format!("{}:worlds-of:{character}", self.root)
    }

    fn characters_key(&self, world: u32) -> String {
        format!("{}:world:{world}:characters", self.root)
    }

    fn bots_key(&self) -> String {
        format!("{}:bot-saves", self.root)
    }

    /// Begins a call as `records.lua` describes it.
    fn prepare(&self, script: &'static Script, own: u64) -> ScriptInvocation<'static> {
        let mut call = script.key(self.ranks_key());
        call.key(self.bots_key())
            .arg(padded(FIRST_REAL_LOGIN))
            .arg(own);
        call
    }

    /// Three values must follow.
    fn add_record(&self, call: &mut ScriptInvocation, RecordId { world, character }: RecordId) {
        call.key(self.record_key(world, character))
            .key(self.session_key(world, character));
        call.key(self.worlds_key(character))
            .key(self.characters_key(world));
        call.arg(world).arg(character);
    }

    pub(crate) async fn save_records(
        &self,
        checkpoints: &[Checkpoint],
        session_ms: u64,
    ) -> Result<(), StoreError> {
        for part in checkpoints.chunks(RECORDS_PER_CALL) {
            let mut call = self.prepare(&SAVE, session_ms);
            for Checkpoint { record, is_playing } in part {
                let epoch = if *is_playing {
                    record.epoch().encode_to_vec()
                } else {
                    Vec::new()
                };
                self.add_record(&mut call, RecordId::of(record));
                call.arg(rank_text(record))
                    .arg(record.encode_to_vec())
                    .arg(epoch);
            }
            self.run("save", |mut redis| async move {
                call.invoke_async::<()>(&mut redis).await
            })
            .await?;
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
            self.run("erase", |mut redis| async move {
                call.invoke_async::<()>(&mut redis).await
            })
            .await?;
        }
        Ok(())
    }

    /// For each character, the records that it may have.
    async fn records_of(&self, characters: &[u64]) -> Result<Vec<Vec<RecordId>>, StoreError> {
        let mut all = Vec::new();
        for part in characters.chunks(RECORDS_PER_CALL) {
            let mut asks = redis::pipe();
            for &character in part {
                asks.hvals(self.worlds_key(character));
            }
            let lists: Vec<Vec<u32>> = self
                .run("worlds", |mut redis| async move {
                    asks.query_async(&mut redis).await
                })
                .await?;
            for (&character, worlds) in part.iter().zip(lists) {
                all.push(
                    worlds
                        .into_iter()
                        .chain([MAIN_WORLD])
                        .map(|world| RecordId { world, character })
                        .collect(),
                );
            }
        }
        Ok(all)
    }

    /// None for each that does not exist.
    pub(crate) async fn read_encoded(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let mut all = Vec::new();
        for part in ids.chunks(RECORDS_PER_CALL) {
            let mut asks = redis::pipe();
            for id in part {
                asks.hget(self.record_key(id.world, id.character), "record");
            }
            let found: Vec<Option<Vec<u8>>> = self
                .run("record", |mut redis| async move {
                    asks.query_async(&mut redis).await
                })
                .await?;
            all.extend(found);
        }
        Ok(all)
    }

    /// Leaves out those that do not exist. One that cannot be decoded is an error of its own.
    async fn read_records(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<Result<Record, StoreError>>, StoreError> {
        let found = self.read_encoded(ids).await?;
        Ok(found
            .iter()
            .flatten()
            .map(|bytes| self.decode("record", bytes))
            .collect())
    }

    pub(crate) async fn read_last_logins(
        &self,
        characters: &[u64],
    ) -> Result<Vec<u64>, StoreError> {
        self.ensure_indexed().await?;
        let ids = self.records_of(characters).await?.concat();
        let mut logins = HashMap::new();
        for record in self.read_records(&ids).await? {
            let record = record?;
            let login = logins.entry(record.character).or_insert(0);
            *login = record.epoch().login.max(*login);
        }
        Ok(characters
            .iter()
            .map(|character| logins.get(character).copied().unwrap_or(0))
            .collect())
    }

    pub(crate) async fn erase_records(&self, facts: &[Fact]) -> Result<(), StoreError> {
        if facts.iter().all(|fact| fact.erasure.is_none()) {
            return Ok(());
        }
        self.ensure_indexed().await?;
        let mut characters = Vec::new();
        let mut erasures = Vec::new();
        for fact in facts {
            let Some(erasure) = fact.erasure else {
                continue;
            };
            if fact.key().kind() == Kind::World {
                self.erase_world(fact.key().world, erasure).await?;
            } else {
                characters.push(fact.key().id);
                erasures.push(erasure);
            }
        }
        let mut records = Vec::new();
        for (ids, erasure) in self
            .records_of(&characters)
            .await?
            .into_iter()
            .zip(erasures)
        {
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
        self.run("erase", |mut redis| async move {
            redis.zrangebyscore_limit(key, 0, max, 0, count).await
        })
        .await
    }

    async fn erase_world(&self, world: u32, erasure: Erasure) -> Result<(), StoreError> {
        loop {
            let characters: Vec<u64> = self
                .lowest(self.characters_key(world), erasure.before.saturating_sub(1))
                .await?;
            let records: Vec<_> = characters
                .iter()
                .map(|&character| (RecordId { world, character }, erasure))
                .collect();
            self.delete(&records, WORLD_VERSION_FIELD).await?;
            if records.len() < RECORDS_PER_CALL {
                return Ok(());
            }
        }
    }

    pub(crate) async fn erase_idle_bots(&self, idle: Duration) -> Result<(), StoreError> {
        let (now_s, past_us): (u64, u64) = self
            .run("erase", |mut redis| async move {
                redis::cmd("TIME").query_async(&mut redis).await
            })
            .await?;
        let saved_by_us = (now_s * 1_000_000 + past_us).saturating_sub(idle.as_micros() as u64);
        let any_bot = Erasure {
            first: 0,
            before: FIRST_REAL_LOGIN,
        };
        loop {
            let names: Vec<String> = self.lowest(self.bots_key(), saved_by_us).await?;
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
    pub(crate) async fn scan_records(
        &self,
        cursor: u64,
    ) -> Result<(Vec<RecordId>, u64), StoreError> {
        let prefix = format!("{}:world:", self.root);
        let mut scan = redis::cmd("SCAN");
        scan.arg(cursor)
            .arg("MATCH")
            .arg(format!("{prefix}*:character:*"))
            .arg("COUNT")
            .arg(KEYS_PER_SCAN);
        let (next, keys): (u64, Vec<String>) = self
            .run("scan", |mut redis| async move {
                scan.query_async(&mut redis).await
            })
            .await?;
        let ids = keys
            .iter()
            .filter_map(|key| RecordId::parse(key.strip_prefix(&prefix)?, ":character:"));
        Ok((ids.collect(), next))
    }

    /// Lists records that were saved before there were lists. It scans once in the life of a store.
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
            ids.retain(|id| id.world != MAIN_WORLD);
            for part in ids.chunks(RECORDS_PER_CALL) {
                let mut call = self.prepare(&INDEX, 0);
                for &id in part {
                    self.add_record(&mut call, id);
                    call.arg(&["", "", ""]);
                }
                self.run("index", |mut redis| async move {
                    call.invoke_async::<()>(&mut redis).await
                })
                .await?;
            }
            if next == 0 {
                return self.set_mark("indexed").await;
            }
            cursor = next;
        }
    }

    pub(crate) async fn sweep_records(&self, is_orphan: Verdict<'_>) -> Result<usize, StoreError> {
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
                        let login = record.epoch().login;
                        orphans.push((
                            RecordId::of(&record),
                            Erasure {
                                first: login,
                                before: login.saturating_add(1),
                            },
                        ));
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
