//! Sessions, checkpoints, membership and placement, in Redis or in memory. The store is never on the path of a move.

mod eviction;
mod format;
mod memory;
mod metrics;
mod presence;
mod redis_facts;
mod redis_link;
mod redis_records;
mod redis_server;
mod redis_settings;
mod redis_store;
mod sentinels;
#[cfg(test)]
mod tests;

pub use format::{RecordPage, Versioned};
pub use memory::MemoryStore;
pub use metrics::{Metrics, call_span};
pub use presence::{Presence, Recollection, STORE_NEED, Topology};
pub use redis_settings::RedisOptions;
pub use redis_store::RedisStore;

use async_trait::async_trait;
use std::time::Duration;
use throng_rpc::NodeId;
use throng_rpc::cluster::{Assignments, Epoch, Fact, Member, Record};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Redis at {address}: {cause}")]
    Redis { address: String, cause: String },
    #[error("{0}")]
    Settings(String),
    #[error("the store holds something unreadable: {0}")]
    Corrupt(#[from] prost::DecodeError),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub record: Record,
    /// False at logout, which ends the session.
    pub is_playing: bool,
}

/// How far a reader has got through the changes of the facts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// When the store was first read, in microseconds of Unix time. It is new whenever the store has lost its facts.
    pub store: u64,
    pub change: u64,
}

/// How many facts one call returns.
pub const FACTS_PER_PAGE: usize = 500;

/// Says whether a stored record is to be deleted, or None if it cannot tell.
pub type Verdict<'a> = &'a (dyn Fn(&Record) -> Option<bool> + Sync);

/// Every write may be repeated, since a broken connection loses the answer to the last one.
#[async_trait]
pub trait Store: Versioned + Send + Sync {
    /// Names the kind of store in traces.
    fn system(&self) -> &'static str;

    /// How many connections it has opened. A new one may lead to a primary that lacks writes which the last one took.
    fn connections(&self) -> u64;

    /// Waits, for a few seconds at most, until no failover is known to be under way and its connection is up to date.
    async fn settle(&self) -> Result<(), StoreError>;

    /// Stores each record unless a later one is held, or a fact has erased it. A session lasts for `session_life` after
    /// its last checkpoint.
    async fn save(
        &self,
        checkpoints: &[Checkpoint],
        session_life: Duration,
    ) -> Result<(), StoreError>;

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError>;

    /// For each character, the latest login that is stored in any world, or 0.
    async fn last_logins(&self, characters: &[u64]) -> Result<Vec<u64>, StoreError>;

    /// The epoch under which a character is playing, if it is.
    async fn session(&self, world: u32, character: u64) -> Result<Option<Epoch>, StoreError>;

    /// Lists `member` for `life`.
    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError>;

    async fn leave(&self, member: NodeId) -> Result<(), StoreError>;

    /// In the order of their ids.
    async fn members(&self) -> Result<Vec<Member>, StoreError>;

    /// Takes or renews the lease on placing a world's zones. Returns whether `director` holds it.
    async fn lead(&self, world: u32, director: NodeId, life: Duration) -> Result<bool, StoreError>;

    async fn assign(&self, world: u32, assignments: &Assignments) -> Result<(), StoreError>;

    async fn assignments(&self, world: u32) -> Result<Assignments, StoreError>;

    /// Stores each fact unless a later one is held.
    async fn merge(&self, facts: &[Fact]) -> Result<(), StoreError>;

    /// The next page of facts that have changed, or the first if `after` is from another store.
    async fn facts(&self, after: Bookmark) -> Result<(Vec<Fact>, Bookmark), StoreError>;

    /// Deletes each fact unless a later one is held.
    async fn forget(&self, facts: &[Fact]) -> Result<(), StoreError>;

    /// When the newest tombstone that it has forgotten was written, or 0.
    async fn horizon_us(&self) -> Result<u64, StoreError>;

    /// Deletes the records that the erasures of these facts cover.
    async fn erase(&self, facts: &[Fact]) -> Result<(), StoreError>;

    /// Deletes bots' records that have not been saved for `idle`.
    async fn expire_bots(&self, idle: Duration) -> Result<(), StoreError>;

    /// Deletes the records that `is_orphan` names, and returns how many. Once a pass has judged them all, later calls do
    /// nothing.
    async fn sweep_once(&self, is_orphan: Verdict<'_>) -> Result<usize, StoreError>;
}
