//! Sessions, checkpoints, membership and placement, in Redis or in memory. The store is never on the path of a move.

mod format;
mod memory;
mod metrics;
mod presence;
mod redis_link;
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
    /// New whenever the store has lost its data.
    pub store: u64,
    pub change: u64,
}

/// How many facts one call returns.
pub const FACTS_PER_PAGE: usize = 500;

/// Every write may be repeated, since a broken connection loses the answer to the last one.
#[async_trait]
pub trait Store: Versioned + Send + Sync {
    /// Names the kind of store in traces.
    fn system(&self) -> &'static str;

    /// Stores each record unless a later one is held. A session lasts for `session_life` after its last checkpoint.
    async fn save(&self, checkpoints: &[Checkpoint], session_life: Duration) -> Result<(), StoreError>;

    async fn record(&self, world: u32, character: u64) -> Result<Option<Record>, StoreError>;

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

    /// Deletes the records of a world's characters.
    async fn clear_world(&self, world: u32) -> Result<(), StoreError>;
}
