//! The store in Redis.

use crate::redis_link::Link;
use crate::redis_settings::Target;
use crate::{Bookmark, Checkpoint, FACTS_PER_PAGE, Metrics, RedisOptions, Store, StoreError};
use async_trait::async_trait;
use prost::Message;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, RedisResult, Script};
use std::sync::LazyLock;
use std::time::Duration;
use throng_rpc::NodeId;
use throng_rpc::cluster::{Assignments, Epoch, Fact, FactKey, Member, Record};
use throng_runtime::timed;

const LAYOUT_VERSION: u32 = 1;
/// Redis serves nobody else while a script runs, so a large batch is saved in parts.
const CHECKPOINTS_PER_CALL: usize = 500;

static SAVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/save.lua")));
static JOIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/join.lua")));
static MEMBERS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/members.lua")));
static MERGE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/merge.lua")));
static FACTS: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/facts.lua")));
static LEAD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/lead.lua")));

/// Lua's numbers are doubles and its comparison of strings follows the locale, so ranks are padded decimal digits.
fn rank_text(record: &Record) -> String {
    let (Epoch { login, resume, gateway, hop }, sequence) = record.rank();
    format!("{login:020}{resume:010}{gateway:010}{hop:010}{sequence:020}")
}

fn millis(life: Duration) -> u64 {
    life.as_millis() as u64
}

fn decode<M: Message + Default>(bytes: Option<Vec<u8>>) -> Result<Option<M>, StoreError> {
    Ok(bytes.map(|bytes| M::decode(&bytes[..])).transpose()?)
}

pub struct RedisStore {
    link: Link,
    /// Starts every key.
    pub(crate) root: String,
    metrics: Option<Metrics>,
}

impl RedisStore {
    /// Connects on first use, and again after each failure. Use it from one runtime, which its connections live on.
    pub fn new(url: &str, options: &RedisOptions) -> Result<Self, StoreError> {
        let root = format!("{}:v{LAYOUT_VERSION}", options.checked_prefix()?);
        Ok(Self { link: Link::new(Target::parse(url, options)?), root, metrics: None })
    }

    pub fn measured(self, metrics: Metrics) -> Self {
        Self { metrics: Some(metrics), ..self }
    }

    pub(crate) async fn run<T, F>(
        &self,
        call: &'static str,
        command: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let (time_us, result) = timed(self.link.run(command)).await;
        if let Some(Metrics { call_seconds, errors }) = &self.metrics {
            call_seconds.observe(call, (time_us.end - time_us.start) as f64 / 1e6);
            errors.add(call, result.is_err().into());
        }
        result
    }

    /// The host and port of the server or of each sentinel. A Unix socket has none.
    pub fn tcp_addresses(&self) -> Vec<(&str, u16)> {
        self.link.target().tcp_addresses()
    }

    fn record_key(&self, world: u32, character: u64) -> String {
        format!("{}:world:{world}:character:{character}", self.root)
    }

    fn session_key(&self, world: u32, character: u64) -> String {
        format!("{}:world:{world}:session:{character}", self.root)
    }

    fn placement_key(&self, world: u32) -> String {
        format!("{}:world:{world}:placement", self.root)
    }

    fn fact_keys(&self) -> [String; 3] {
        ["facts", "fact-ranks", "fact-changes"].map(|name| format!("{}:{name}", self.root))
    }

    /// An empty `value` deletes.
    async fn write_facts(&self, facts: &[Fact], value: fn(&Fact) -> Vec<u8>) -> Result<(), StoreError> {
        for part in facts.chunks(FACTS_PER_PAGE) {
            let mut call = MERGE.key(&self.fact_keys());
            for fact in part {
                let (FactKey { kind, world, id }, (version, request)) = (fact.key(), fact.rank());
                call.arg(format!("{kind}:{world}:{id}")).arg(format!("{version:020}{request:020}")).arg(value(fact));
            }
            self.run("merge", |mut redis| async move { call.invoke_async::<()>(&mut redis).await }).await?;
        }
        Ok(())
    }

    fn member_keys(&self) -> [String; 2] {
        [format!("{}:members", self.root), format!("{}:member-deadlines", self.root)]
    }
}

#[async_trait]
impl Store for RedisStore {
    fn system(&self) -> &'static str {
        "redis"
    }

    async fn save(&self, checkpoints: &[Checkpoint], session_life: Duration) -> Result<(), StoreError> {
        for part in checkpoints.chunks(CHECKPOINTS_PER_CALL) {
            let mut call = SAVE.arg(millis(session_life));
            for Checkpoint { record, is_playing } in part {
                let world = record.zone().world;
                let epoch = if *is_playing { record.epoch().encode_to_vec() } else { Vec::new() };
                call.key(self.record_key(world, record.character)).key(self.session_key(world, record.character));
                call.arg(rank_text(record)).arg(record.encode_to_vec()).arg(epoch);
            }
            self.run("save", |mut redis| async move { call.invoke_async::<()>(&mut redis).await }).await?;
        }
        Ok(())
    }

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError> {
        decode(
            self.run(
                "record",
                |mut redis| async move { redis.hget(self.record_key(world, character), "record").await },
            )
            .await?,
        )
    }

    async fn session(&self, world: u32, character: u64) -> Result<Option<Epoch>, StoreError> {
        decode(
            self.run("session", |mut redis| async move { redis.get(self.session_key(world, character)).await }).await?,
        )
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        let mut call = JOIN.key(&self.member_keys());
        call.arg(member.id).arg(member.encode_to_vec()).arg(millis(life));
        self.run("join", |mut redis| async move { call.invoke_async(&mut redis).await }).await
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        let ([members, deadlines], mut both) = (self.member_keys(), redis::pipe());
        both.hdel(members, member).zrem(deadlines, member);
        self.run("leave", |mut redis| async move { both.exec_async(&mut redis).await }).await
    }

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let call = MEMBERS.key(&self.member_keys());
        let encoded: Vec<Vec<u8>> =
            self.run("members", |mut redis| async move { call.invoke_async(&mut redis).await }).await?;
        let mut members = encoded.iter().map(|bytes| Member::decode(&bytes[..])).collect::<Result<Vec<_>, _>>()?;
        members.sort_by_key(|member| member.id);
        Ok(members)
    }

    async fn lead(&self, world: u32, director: NodeId, life: Duration) -> Result<bool, StoreError> {
        let mut call = LEAD.key(format!("{}:world:{world}:leader", self.root));
        call.arg(director).arg(millis(life));
        self.run("lead", |mut redis| async move { call.invoke_async(&mut redis).await }).await
    }

    async fn assign(&self, world: u32, assignments: &Assignments) -> Result<(), StoreError> {
        self.run("assign", |mut redis| async move {
            redis.set(self.placement_key(world), assignments.encode_to_vec()).await
        })
        .await
    }

    async fn assignments(&self, world: u32) -> Result<Assignments, StoreError> {
        let encoded =
            self.run("assignments", |mut redis| async move { redis.get(self.placement_key(world)).await }).await?;
        Ok(decode(encoded)?.unwrap_or_default())
    }

    async fn merge(&self, facts: &[Fact]) -> Result<(), StoreError> {
        self.write_facts(facts, Fact::encode_to_vec).await
    }

    async fn facts(&self, after: Bookmark) -> Result<(Vec<Fact>, Bookmark), StoreError> {
        let mut call = FACTS.key(&self.fact_keys());
        call.arg(after.store).arg(after.change).arg(FACTS_PER_PAGE);
        let (store, change, page): (u64, u64, Vec<Vec<u8>>) =
            self.run("facts", |mut redis| async move { call.invoke_async(&mut redis).await }).await?;
        Ok((page.iter().map(|bytes| Fact::decode(&bytes[..])).collect::<Result<_, _>>()?, Bookmark { store, change }))
    }

    async fn forget(&self, facts: &[Fact]) -> Result<(), StoreError> {
        self.write_facts(facts, |_| Vec::new()).await
    }

    async fn clear_world(&self, world: u32) -> Result<(), StoreError> {
        let (pattern, mut cursor) = (format!("{}:world:{world}:character:*", self.root), 0);
        loop {
            let scan = redis::cmd("SCAN").arg(cursor).arg("MATCH").arg(&pattern).arg("COUNT").arg(10_000).clone();
            let clear = |mut redis: MultiplexedConnection| async move {
                let (cursor, keys): (u64, Vec<String>) = scan.query_async(&mut redis).await?;
                if !keys.is_empty() {
                    redis.del::<_, ()>(keys).await?;
                }
                Ok(cursor)
            };
            cursor = self.run("clear_world", clear).await?;
            if cursor == 0 {
                return Ok(());
            }
        }
    }
}
