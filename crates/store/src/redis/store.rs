//! `RedisStore` implements the store's traits here.

use super::client::RedisStore;
use crate::error::StoreError;
use crate::store::{OrphanCheck, RecordPage, Store, Versioned};
use async_trait::async_trait;
use prost::Message;
use redis::{Cmd, Script};
use std::sync::LazyLock;
use std::time::Duration;
use throng_domain::registry::{Bookmark, RegistryEntry, RegistryPage};
use throng_domain::{
    Assignment, CharacterId, Checkpoint, DirectorId, Epoch, LoginId, Member, NodeId, Record,
    WorldId, WorldTime,
};
use throng_rpc::cluster as wire;

static JOIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/join.lua")));
static MEMBERS: LazyLock<Script> =
    LazyLock::new(|| Script::new(include_str!("scripts/members.lua")));
static LEAD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/lead.lua")));

fn millis(life: Duration) -> u64 {
    life.as_millis() as u64
}

impl RedisStore {
    fn member_keys(&self) -> [String; 2] {
        [self.keys.members(), self.keys.member_deadlines()]
    }
}

#[async_trait]
impl Store for RedisStore {
    fn system(&self) -> &'static str {
        "redis"
    }

    fn connections(&self) -> u64 {
        self.connection.times_opened()
    }

    async fn settle(&self) -> Result<(), StoreError> {
        self.connection.until_no_failover().await;
        self.query("settle", redis::cmd("TIME")).await
    }

    async fn save(
        &self,
        checkpoints: &[Checkpoint],
        session_life: Duration,
    ) -> Result<(), StoreError> {
        self.save_records(checkpoints, millis(session_life)).await
    }

    async fn record(
        &self,
        world: WorldId,
        character: CharacterId,
    ) -> Result<Option<Record>, StoreError> {
        let command = Cmd::hget(self.keys.record(world, character), "record");
        let record: Option<wire::Record> = self.fetch("record", command).await?;
        Ok(record.map(Record::from))
    }

    async fn last_logins(&self, characters: &[CharacterId]) -> Result<Vec<LoginId>, StoreError> {
        self.read_last_logins(characters).await
    }

    async fn session(
        &self,
        world: WorldId,
        character: CharacterId,
    ) -> Result<Option<Epoch>, StoreError> {
        let command = Cmd::get(self.keys.session(world, character));
        let epoch: Option<wire::Epoch> = self.fetch("session", command).await?;
        Ok(epoch.map(Epoch::from))
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        let encoded = wire::Member::from(member.clone()).encode_to_vec();
        let mut script = JOIN.key(&self.member_keys());
        script.arg(member.id.0).arg(encoded).arg(millis(life));
        self.invoke("join", script).await
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        let mut pipeline = redis::pipe();
        pipeline.hdel(self.keys.members(), member.0);
        pipeline.zrem(self.keys.member_deadlines(), member.0);
        self.query_all("leave", pipeline).await
    }

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let script = MEMBERS.key(&self.member_keys());
        let encoded: Vec<Vec<u8>> = self.invoke("members", script).await?;
        let mut members: Vec<wire::Member> = self.decode_all("members", &encoded)?;
        members.sort_by_key(|member| member.id);
        Ok(members.into_iter().map(Member::from).collect())
    }

    async fn lead(
        &self,
        world: WorldId,
        director: DirectorId,
        life: Duration,
    ) -> Result<bool, StoreError> {
        let mut script = LEAD.key(self.keys.leader(world));
        script.arg(director.0).arg(millis(life));
        self.invoke("lead", script).await
    }

    async fn assign(&self, world: WorldId, assignments: &[Assignment]) -> Result<(), StoreError> {
        let zones = assignments.iter().copied().map(Into::into).collect();
        let encoded = wire::Assignments { zones }.encode_to_vec();
        let command = Cmd::set(self.keys.placement(world), encoded);
        self.query("assign", command).await
    }

    async fn assignments(&self, world: WorldId) -> Result<Vec<Assignment>, StoreError> {
        let command = Cmd::get(self.keys.placement(world));
        let stored: Option<wire::Assignments> = self.fetch("assignments", command).await?;
        let zones = stored.unwrap_or_default().zones;
        Ok(zones.into_iter().map(Assignment::from).collect())
    }

    async fn merge(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        self.merge_entries(entries).await
    }

    async fn registry_page(&self, after: Bookmark) -> Result<RegistryPage, StoreError> {
        self.read_registry_page(after).await
    }

    async fn forget(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        self.forget_entries(entries).await
    }

    async fn horizon(&self) -> Result<WorldTime, StoreError> {
        self.read_mark("horizon").await.map(WorldTime::from_micros)
    }

    async fn erase(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        self.erase_records(entries).await
    }

    async fn expire_bots(&self, idle: Duration) -> Result<(), StoreError> {
        self.erase_idle_bots(idle).await
    }

    async fn sweep_once(&self, is_orphan: OrphanCheck<'_>) -> Result<usize, StoreError> {
        self.sweep_records(is_orphan).await
    }
}

#[async_trait]
impl Versioned for RedisStore {
    async fn format(&self) -> Result<Option<u32>, StoreError> {
        self.query("format", Cmd::get(self.keys.format())).await
    }

    async fn mark_format(&self, version: u32) -> Result<(), StoreError> {
        let mut command = Cmd::set(self.keys.format(), version);
        command.arg("NX");
        self.query("mark_format", command).await
    }

    async fn records(&self, cursor: u64) -> Result<RecordPage, StoreError> {
        self.read_record_page(cursor).await
    }
}
