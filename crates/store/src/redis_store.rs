//! The store in Redis.

use crate::redis_link::Link;
use crate::redis_settings::Target;
use crate::{Bookmark, Checkpoint, Metrics, RedisOptions, Store, StoreError, Verdict};
use async_trait::async_trait;
use prost::Message;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, Cmd, RedisResult, Script};
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use throng_rpc::NodeId;
use throng_rpc::cluster::{Assignments, Epoch, Fact, Member, Record};
use throng_runtime::timed;

const LAYOUT_VERSION: u32 = 1;

static JOIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/join.lua")));
static MEMBERS: LazyLock<Script> =
    LazyLock::new(|| Script::new(include_str!("scripts/members.lua")));
static LEAD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/lead.lua")));

fn millis(life: Duration) -> u64 {
    life.as_millis() as u64
}

pub struct RedisStore {
    link: Link,
    /// Starts every key.
    pub(crate) root: String,
    metrics: Option<Metrics>,
    /// Why each kind of call is failing, so that a cause is logged once.
    failures: Mutex<HashMap<&'static str, String>>,
    /// Held while old records are listed.
    pub(crate) indexing: tokio::sync::Mutex<()>,
}

impl RedisStore {
    /// Connects on first use, and again after each failure. Use it from one runtime, which its connections live on.
    pub fn new(url: &str, options: &RedisOptions) -> Result<Self, StoreError> {
        let root = format!("{}:v{LAYOUT_VERSION}", options.checked_prefix()?);
        let link = Link::new(Target::parse(url, options)?);
        Ok(Self {
            link,
            root,
            metrics: None,
            failures: Mutex::default(),
            indexing: Default::default(),
        })
    }

    pub fn measured(self, metrics: Metrics) -> Self {
        Self {
            metrics: Some(metrics),
            ..self
        }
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
        if let Some(metrics) = &self.metrics {
            metrics
                .call_seconds
                .observe(call, (time_us.end - time_us.start) as f64 / 1e6);
        }
        self.report(call, result.as_ref().err());
        result
    }

    /// Counts every failure, and logs each new cause.
    fn report(&self, call: &'static str, error: Option<&StoreError>) {
        if let Some(metrics) = &self.metrics {
            metrics.errors.add(call, error.is_some().into());
        }
        let mut failures = self.failures.lock().expect("no holder panics");
        let Some(cause) = error.map(ToString::to_string) else {
            failures.remove(call);
            return;
        };
        if !failures.values().any(|known| *known == cause) {
            tracing::warn!(call, cause, "a call to the store failed");
        }
        // A call that reads something corrupt succeeds first, which would clear its entry each time.
        let is_corrupt = matches!(error, Some(StoreError::Corrupt(_)));
        failures.insert(if is_corrupt { "decode" } else { call }, cause);
    }

    pub(crate) fn decode<M: Message + Default>(
        &self,
        call: &'static str,
        bytes: &[u8],
    ) -> Result<M, StoreError> {
        M::decode(bytes)
            .map_err(StoreError::from)
            .inspect_err(|error| self.report(call, Some(error)))
    }

    pub(crate) fn decode_all<M: Message + Default>(
        &self,
        call: &'static str,
        all: &[Vec<u8>],
    ) -> Result<Vec<M>, StoreError> {
        all.iter().map(|bytes| self.decode(call, bytes)).collect()
    }

    /// The answer to a command that returns one message or none.
    async fn fetch<M: Message + Default>(
        &self,
        call: &'static str,
        command: Cmd,
    ) -> Result<Option<M>, StoreError> {
        let bytes: Option<Vec<u8>> = self
            .run(call, |mut redis| async move {
                command.query_async(&mut redis).await
            })
            .await?;
        bytes.map(|bytes| self.decode(call, &bytes)).transpose()
    }

    /// The host and port of the server or of each sentinel. A Unix socket has none.
    pub fn tcp_addresses(&self) -> Vec<(&str, u16)> {
        self.link.target().tcp_addresses()
    }

    fn placement_key(&self, world: u32) -> String {
        format!("{}:world:{world}:placement", self.root)
    }

    fn member_keys(&self) -> [String; 2] {
        [
            format!("{}:members", self.root),
            format!("{}:member-deadlines", self.root),
        ]
    }
}

#[async_trait]
impl Store for RedisStore {
    fn system(&self) -> &'static str {
        "redis"
    }

    fn connections(&self) -> u64 {
        self.link.connections()
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.link.until_no_failover().await;
        self.run("settle", |mut redis| async move {
            redis::cmd("TIME").exec_async(&mut redis).await
        })
        .await
    }

    async fn save(
        &self,
        checkpoints: &[Checkpoint],
        session_life: Duration,
    ) -> Result<(), StoreError> {
        self.save_records(checkpoints, millis(session_life)).await
    }

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError> {
        self.fetch(
            "record",
            Cmd::hget(self.record_key(world, character), "record"),
        )
        .await
    }

    async fn last_logins(&self, characters: &[u64]) -> Result<Vec<u64>, StoreError> {
        self.read_last_logins(characters).await
    }

    async fn session(&self, world: u32, character: u64) -> Result<Option<Epoch>, StoreError> {
        self.fetch("session", Cmd::get(self.session_key(world, character)))
            .await
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        let mut call = JOIN.key(&self.member_keys());
        call.arg(member.id)
            .arg(member.encode_to_vec())
            .arg(millis(life));
        self.run("join", |mut redis| async move {
            call.invoke_async(&mut redis).await
        })
        .await
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        let ([members, deadlines], mut both) = (self.member_keys(), redis::pipe());
        both.hdel(members, member).zrem(deadlines, member);
        self.run("leave", |mut redis| async move {
            both.exec_async(&mut redis).await
        })
        .await
    }

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let call = MEMBERS.key(&self.member_keys());
        let encoded: Vec<Vec<u8>> = self
            .run("members", |mut redis| async move {
                call.invoke_async(&mut redis).await
            })
            .await?;
        let mut members: Vec<Member> = self.decode_all("members", &encoded)?;
        members.sort_by_key(|member| member.id);
        Ok(members)
    }

    async fn lead(&self, world: u32, director: NodeId, life: Duration) -> Result<bool, StoreError> {
        let mut call = LEAD.key(format!("{}:world:{world}:leader", self.root));
        call.arg(director).arg(millis(life));
        self.run("lead", |mut redis| async move {
            call.invoke_async(&mut redis).await
        })
        .await
    }

    async fn assign(&self, world: u32, assignments: &Assignments) -> Result<(), StoreError> {
        self.run("assign", |mut redis| async move {
            redis
                .set(self.placement_key(world), assignments.encode_to_vec())
                .await
        })
        .await
    }

    async fn assignments(&self, world: u32) -> Result<Assignments, StoreError> {
        Ok(self
            .fetch("assignments", Cmd::get(self.placement_key(world)))
            .await?
            .unwrap_or_default())
    }

    async fn merge(&self, facts: &[Fact]) -> Result<(), StoreError> {
        self.write_facts(facts, Fact::encode_to_vec, 0).await
    }

    async fn facts(&self, after: Bookmark) -> Result<(Vec<Fact>, Bookmark), StoreError> {
        self.read_facts(after).await
    }

    async fn forget(&self, facts: &[Fact]) -> Result<(), StoreError> {
        let horizon_us = facts
            .iter()
            .filter_map(Fact::deleted_at_us)
            .max()
            .unwrap_or(0);
        self.write_facts(facts, |_| Vec::new(), horizon_us).await
    }

    async fn horizon_us(&self) -> Result<u64, StoreError> {
        self.read_mark("horizon").await
    }

    async fn erase(&self, facts: &[Fact]) -> Result<(), StoreError> {
        self.erase_records(facts).await
    }

    async fn expire_bots(&self, idle: Duration) -> Result<(), StoreError> {
        self.erase_idle_bots(idle).await
    }

    async fn sweep_once(&self, is_orphan: Verdict<'_>) -> Result<usize, StoreError> {
        self.sweep_records(is_orphan).await
    }
}
