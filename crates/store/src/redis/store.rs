//! `RedisStore` implements the store's traits here.

use super::client::RedisStore;
use super::cluster::OpenCluster;
use super::records::RECORD_FIELD;
use super::sentinels::FAILOVER_PATIENCE;
use crate::error::StoreError;
use crate::store::{
    OrphanCheck, RecordPage, Store, StoredPart, TopologyReading, TopologyVersion, Versioned,
};
use async_trait::async_trait;
use bytes::Bytes;
use redis::{Cmd, Script};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use throng_domain::registry::{Bookmark, RegistryEntry, RegistryPage};
use throng_domain::{
    Assignment, CharacterId, Checkpoint, DirectorId, Epoch, LevelPart, LoginId, Member, NodeId,
    Record, WorldId, WorldTime,
};
use throng_rpc::cluster as wire;
use tokio::time::sleep;

/// Stands in for the format while a copy into the store is unfinished.
pub(super) const COPYING: &str = "copying";
const PROBE_AGAIN_AFTER: Duration = Duration::from_millis(100);

static LEAD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/lead.lua")));

fn millis(life: Duration) -> u64 {
    life.as_millis() as u64
}

impl RedisStore {
    /// Waits until every bucket has a primary, and then until a new one would have been noticed.
    async fn settle_cluster(&self) -> Result<(), StoreError> {
        let started = Instant::now();
        let probe = |bucket| Cmd::hget(self.keys.fences(bucket), "probe");
        let probes: Vec<_> = self.keys.buckets().map(probe).collect();
        while let Err(error) = self.query_in_buckets::<()>("settle", probes.clone()).await {
            if started.elapsed() >= FAILOVER_PATIENCE {
                // The caller's last write can still reach the other primaries.
                tracing::warn!(%error, "a primary is still down, so its last writes may be lost");
                return Ok(());
            }
            sleep(PROBE_AGAIN_AFTER).await;
        }
        sleep(OpenCluster::NOTICE_WITHIN).await;
        Ok(())
    }
}

#[async_trait]
impl Store for RedisStore {
    fn system(&self) -> &'static str {
        "redis"
    }

    fn connections(&self) -> u64 {
        self.times_opened()
    }

    async fn settle(&self) -> Result<(), StoreError> {
        if self.is_cluster() {
            return self.settle_cluster().await;
        }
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
        let command = Cmd::hget(self.keys.record(world, character), RECORD_FIELD);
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

    async fn save_ticket_attributes(
        &self,
        character: CharacterId,
        login: LoginId,
        attributes: &[u8],
        life: Duration,
    ) -> Result<(), StoreError> {
        let mut command = Cmd::set(self.keys.ticket_attributes(character, login), attributes);
        command.arg("PX").arg(millis(life));
        let saved = self.query_in_buckets::<()>("save_ticket_attributes", vec![command]);
        saved.await.map(drop)
    }

    async fn ticket_attributes(
        &self,
        character: CharacterId,
        login: LoginId,
    ) -> Result<Option<Bytes>, StoreError> {
        let command = Cmd::get(self.keys.ticket_attributes(character, login));
        let mut values: Vec<Option<Vec<u8>>> = self
            .query_in_buckets("ticket_attributes", vec![command])
            .await?;
        Ok(values.pop().flatten().map(Bytes::from))
    }

    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError> {
        self.list_member(member, millis(life)).await
    }

    async fn leave(&self, member: NodeId) -> Result<(), StoreError> {
        self.remove_member(member).await
    }

    async fn topology(
        &self,
        world: WorldId,
        known: Option<TopologyVersion>,
    ) -> Result<Option<TopologyReading>, StoreError> {
        self.read_topology(world, known).await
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
        self.write_assignments(world, assignments).await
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

    async fn level_parts(&self) -> Result<Vec<StoredPart>, StoreError> {
        self.list_parts().await
    }

    async fn save_level_part(&self, hash: u64, bytes: Bytes) -> Result<(), StoreError> {
        self.write_part(hash, &bytes).await
    }

    async fn level_part(&self, part: LevelPart) -> Result<Bytes, StoreError> {
        self.read_part(part).await
    }

    async fn delete_level_part(&self, hash: u64) -> Result<(), StoreError> {
        self.delete_part(hash).await
    }

    async fn sweep_once(&self, is_orphan: OrphanCheck<'_>) -> Result<usize, StoreError> {
        self.sweep_records(is_orphan).await
    }
}

#[async_trait]
impl Versioned for RedisStore {
    async fn format(&self) -> Result<Option<u32>, StoreError> {
        let mark: Option<String> = self.query("format", Cmd::get(self.keys.format())).await?;
        let parse = |mark: String| match mark.parse() {
            Ok(format) => Ok(format),
            Err(_) if mark == COPYING => Err(StoreError::UnfinishedCopy),
            Err(_) => Err(StoreError::UnknownFormat(mark)),
        };
        mark.map(parse).transpose()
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
