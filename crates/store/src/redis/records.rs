//! Characters' records are saved in Redis, indexed by character and by world, and deleted here.

use super::client::RedisStore;
use super::cluster;
use super::keys::Bucket;
use super::link::Link;
use crate::error::StoreError;
use crate::store::{OrphanCheck, RecordPage};
use prost::Message;
use redis::{Cmd, Script, ScriptInvocation};
use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use throng_domain::registry::{Erasure, RegistryEntry, RegistryKey};
use throng_domain::{CharacterId, Checkpoint, LoginId, Record, WorldId, WorldTime};
use throng_rpc::cluster as wire;

/// Redis serves nobody else while a script runs, so a large batch goes in parts.
const RECORDS_PER_CALL: usize = 500;
const KEYS_PER_SCAN: usize = 2000;
/// Looking for idle bots takes a call for each bucket, so it is done only this many times in the
/// life of a bot's record.
const SEARCHES_PER_BOT_LIFE: u32 = 60;
/// The field of a record's hash that holds the record itself.
pub(super) const RECORD_FIELD: &str = "record";
/// The field that a character's erasure is compared with.
const LOGIN_FIELD: &str = "rank";
/// The field that a world's erasure is compared with.
const WORLD_VERSION_FIELD: &str = "world-version";

static SAVE: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/save.lua")));
static ERASE: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/erase.lua")));
static INDEX: LazyLock<Script> = LazyLock::new(|| about_records(include_str!("scripts/index.lua")));
static RESTORE: LazyLock<Script> =
    LazyLock::new(|| about_records(include_str!("scripts/restore.lua")));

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RecordId {
    pub(super) world: WorldId,
    pub(super) character: CharacterId,
}

/// A record's fields as Redis holds them, whether or not this release can decode them.
pub(super) struct StoredRecord {
    pub(super) id: RecordId,
    rank: Vec<u8>,
    encoded: Vec<u8>,
    /// Empty in world 0.
    world_version: Vec<u8>,
}

impl RecordId {
    fn of(record: &Record) -> Self {
        Self {
            world: record.zone.world,
            character: record.character,
        }
    }

    /// Reads a member of the bots' saves.
    fn parse(text: &str) -> Option<Self> {
        let (world, character) = text.split_once(':')?;
        Some(Self {
            world: WorldId(world.parse().ok()?),
            character: CharacterId(character.parse().ok()?),
        })
    }
}

impl RedisStore {
    /// Makes the calls that `records.lua` describes, each within one bucket. `add_values` must add
    /// the script's three values for an item.
    fn calls<T>(
        &self,
        script: &'static Script,
        own: u64,
        items: &[T],
        id_of: impl Fn(&T) -> RecordId,
        add_values: impl Fn(&mut ScriptInvocation, &T),
    ) -> Vec<ScriptInvocation<'static>> {
        let mut calls = Vec::new();
        for (bucket, items) in self.keys.by_bucket(items, |item| id_of(item).character) {
            for part in items.chunks(RECORDS_PER_CALL) {
                let mut call = script.key(self.keys.fences(bucket));
                call.key(self.keys.bot_saves(bucket))
                    .arg(padded(LoginId::FIRST_REAL.0))
                    .arg(own);
                for item in part {
                    let RecordId { world, character } = id_of(item);
                    call.key(self.keys.record(world, character))
                        .key(self.keys.session(world, character));
                    call.key(self.keys.worlds_of(character))
                        .key(self.keys.characters_of(world, bucket));
                    call.arg(world.0).arg(character.0);
                    add_values(&mut call, item);
                }
                calls.push(call);
            }
        }
        calls
    }

    pub(super) async fn save_records(
        &self,
        checkpoints: &[Checkpoint],
        session_ms: u64,
    ) -> Result<(), StoreError> {
        let id_of = |checkpoint: &Checkpoint| RecordId::of(&checkpoint.record);
        let calls = self.calls(&SAVE, session_ms, checkpoints, id_of, |call, checkpoint| {
            let Checkpoint { record, is_playing } = checkpoint;
            let epoch = if *is_playing {
                wire::Epoch::from(record.epoch).encode_to_vec()
            } else {
                Vec::new()
            };
            call.arg(rank_text(record))
                .arg(wire::Record::from(record.clone()).encode_to_vec())
                .arg(epoch);
        });
        self.invoke_in_buckets("save", calls).await
    }

    pub(super) async fn restore_records(&self, records: &[StoredRecord]) -> Result<(), StoreError> {
        let id_of = |record: &StoredRecord| record.id;
        let calls = self.calls(&RESTORE, 0, records, id_of, |call, record| {
            call.arg(&record.rank)
                .arg(&record.encoded)
                .arg(&record.world_version);
        });
        self.invoke_in_buckets("copy", calls).await
    }

    async fn delete(&self, records: &[(RecordId, Erasure)], field: &str) -> Result<(), StoreError> {
        let id_of = |&(id, _): &(RecordId, Erasure)| id;
        let calls = self.calls(&ERASE, 0, records, id_of, |call, (_, erasure)| {
            call.arg(field)
                .arg(padded(erasure.first))
                .arg(padded(erasure.before));
        });
        self.invoke_in_buckets("erase", calls).await
    }

    /// For each character, the records that it may have.
    async fn records_of(
        &self,
        characters: &[CharacterId],
    ) -> Result<Vec<Vec<RecordId>>, StoreError> {
        let list = |&character: &CharacterId| Cmd::hvals(self.keys.worlds_of(character));
        let commands = characters.iter().map(list).collect();
        let lists: Vec<Vec<u32>> = self.query_in_buckets("worlds", commands).await?;
        let mut all = Vec::new();
        for (&character, worlds) in characters.iter().zip(lists) {
            let worlds = worlds.into_iter().map(WorldId).chain([WorldId::MAIN]);
            all.push(worlds.map(|world| RecordId { world, character }).collect());
        }
        Ok(all)
    }

    /// Gives None for each record that does not exist, or lacks the field.
    async fn read_field(
        &self,
        ids: &[RecordId],
        field: &str,
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let read = |id: &RecordId| Cmd::hget(self.keys.record(id.world, id.character), field);
        self.query_in_buckets("record", ids.iter().map(read).collect())
            .await
    }

    pub(super) async fn read_ranks(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.read_field(ids, LOGIN_FIELD).await
    }

    /// Leaves out records that do not exist.
    pub(super) async fn read_stored(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let ranks = self.read_ranks(ids).await?;
        let values = self.read_field(ids, RECORD_FIELD).await?;
        let versions = self.read_field(ids, WORLD_VERSION_FIELD).await?;
        let fields = ids.iter().zip(ranks).zip(values).zip(versions);
        let records = fields.filter_map(|(((&id, rank), encoded), version)| {
            Some(StoredRecord {
                id,
                rank: rank?,
                encoded: encoded?,
                world_version: version.unwrap_or_default(),
            })
        });
        Ok(records.collect())
    }

    /// Leaves out records that do not exist, and gives an error for each that cannot be decoded.
    async fn read_records(
        &self,
        ids: &[RecordId],
    ) -> Result<Vec<Result<Record, StoreError>>, StoreError> {
        let found = self.read_field(ids, RECORD_FIELD).await?;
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
                RegistryKey::Object(..) | RegistryKey::Level(_) => {}
            }
        }
        let candidates = self.records_of(&characters).await?;
        let mut records = Vec::new();
        for (ids, erasure) in candidates.into_iter().zip(erasures) {
            records.extend(ids.into_iter().map(|id| (id, erasure)));
        }
        self.delete(&records, LOGIN_FIELD).await
    }

    /// From each bucket's sorted set, the first members whose scores are at most `max`. Also
    /// returns whether there may be more.
    async fn lowest<T: redis::FromRedisValue>(
        &self,
        key_of: impl Fn(Bucket) -> String,
        max: u64,
    ) -> Result<(Vec<T>, bool), StoreError> {
        let count = RECORDS_PER_CALL as isize;
        let read = |bucket| Cmd::zrangebyscore_limit(key_of(bucket), 0, max, 0, count);
        let commands = self.keys.buckets().map(read).collect();
        let lists: Vec<Vec<T>> = self.query_in_buckets("erase", commands).await?;
        let has_more = lists.iter().any(|list| list.len() == RECORDS_PER_CALL);
        Ok((lists.into_iter().flatten().collect(), has_more))
    }

    async fn erase_world(&self, world: WorldId, erasure: Erasure) -> Result<(), StoreError> {
        loop {
            let key_of = |bucket| self.keys.characters_of(world, bucket);
            let last_version = erasure.before.saturating_sub(1);
            let (characters, has_more) = self.lowest::<u64>(key_of, last_version).await?;
            let characters = characters.into_iter().map(CharacterId);
            let records: Vec<_> = characters
                .map(|character| (RecordId { world, character }, erasure))
                .collect();
            self.delete(&records, WORLD_VERSION_FIELD).await?;
            if !has_more {
                return Ok(());
            }
        }
    }

    pub(super) async fn erase_idle_bots(&self, idle: Duration) -> Result<(), StoreError> {
        let expired_at = || self.bots_expired_at.lock().expect("no holder panics");
        let pause = idle / SEARCHES_PER_BOT_LIFE;
        if expired_at().is_some_and(|at| at.elapsed() < pause) {
            return Ok(());
        }
        let time = self.run_in_buckets("time", |link| link.query(redis::cmd("TIME")));
        let (now_s, past_us): (u64, u64) = time.await?;
        let saved_by = WorldTime::from_micros(now_s * 1_000_000 + past_us) - idle;
        let any_bot = Erasure {
            first: 0,
            before: LoginId::FIRST_REAL.0,
        };
        loop {
            let key_of = |bucket| self.keys.bot_saves(bucket);
            let (names, has_more) = self.lowest::<String>(key_of, saved_by.as_micros()).await?;
            let records: Vec<_> = names
                .iter()
                .filter_map(|name| Some((RecordId::parse(name)?, any_bot)))
                .collect();
            self.delete(&records, LOGIN_FIELD).await?;
            if !has_more {
                *expired_at() = Some(Instant::now());
                return Ok(());
            }
        }
    }

    /// Some of the records, and the cursor for more, which is 0 at the end.
    pub(super) async fn scan_records(
        &self,
        cursor: u64,
    ) -> Result<(Vec<RecordId>, u64), StoreError> {
        let command = |cursor: u64| {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor)
                .arg("MATCH")
                .arg(self.keys.any_record())
                .arg("COUNT")
                .arg(KEYS_PER_SCAN);
            scan
        };
        let scan = |link: Link| async move {
            match link {
                Link::Cluster(connection) => cluster::scan(connection, cursor, command).await,
                server => server.query(command(cursor)).await,
            }
        };
        let (next, keys) = self.run_in_buckets("scan", scan).await?;
        let ids = keys.iter().filter_map(|key| self.keys.parse_record(key));
        let ids = ids.map(|(world, character)| RecordId { world, character });
        Ok((ids.collect(), next))
    }

    pub(super) async fn read_record_page(&self, cursor: u64) -> Result<RecordPage, StoreError> {
        let (ids, cursor) = self.scan_records(cursor).await?;
        let values = self.read_field(&ids, RECORD_FIELD).await?;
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
    /// of a store. A cluster has never had such records.
    async fn ensure_indexed(&self) -> Result<(), StoreError> {
        if self.is_cluster() || self.read_mark("indexed").await? > 0 {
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
            let add_no_values = |call: &mut ScriptInvocation, _: &RecordId| {
                call.arg(&["", "", ""]);
            };
            let calls = self.calls(&INDEX, 0, &ids, |&id| id, add_no_values);
            self.invoke_in_buckets("index", calls).await?;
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
