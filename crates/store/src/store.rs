//! The `Store` trait lists everything that services ask of Redis or of its stand-in in memory.

use crate::error::StoreError;
use async_trait::async_trait;
use bytes::Bytes;
use std::num::NonZeroU64;
use std::time::Duration;
use throng_domain::registry::{Bookmark, RegistryEntry, RegistryPage};
use throng_domain::{
    Assignment, CharacterId, Checkpoint, DirectorId, Epoch, LevelPart, LoginId, Member, NodeId,
    Record, Topology, WorldId, WorldTime,
};

/// How many registry entries one call reads or writes.
pub(crate) const ENTRIES_PER_PAGE: usize = 500;

/// Says whether a stored record is to be deleted, or returns None if it cannot tell.
pub type OrphanCheck<'a> = &'a (dyn Fn(&Record) -> Option<bool> + Sync);

/// Every write may be repeated, since a broken connection loses the answer to the last one.
#[async_trait]
pub trait Store: Versioned + Send + Sync {
    /// Names the kind of store in traces.
    fn system(&self) -> &'static str;

    /// How many connections the store has opened. A new connection may lead to a primary that lacks
    /// writes which the last primary took.
    fn connections(&self) -> u64;

    /// Waits, for a few seconds at most, until no failover is known to be under way and the
    /// connection is up to date.
    async fn settle(&self) -> Result<(), StoreError>;

    /// Stores each record, unless the store has a later record of that character and world, or a
    /// registry entry has erased it. A session lasts for `session_life` after its last checkpoint.
    async fn save(
        &self,
        checkpoints: &[Checkpoint],
        session_life: Duration,
    ) -> Result<(), StoreError>;

    async fn record(
        &self,
        world: WorldId,
        character: CharacterId,
    ) -> Result<Option<Record>, StoreError>;

    /// For each character, the latest login that is stored in any world. A character without a
    /// record gets the default login, which is older than any other.
    async fn last_logins(&self, characters: &[CharacterId]) -> Result<Vec<LoginId>, StoreError>;

    /// The epoch under which a character is playing, if it is.
    async fn session(
        &self,
        world: WorldId,
        character: CharacterId,
    ) -> Result<Option<Epoch>, StoreError>;

    /// Keeps, for `life`, the encoded attributes that did not fit the ticket of this login.
    async fn save_ticket_attributes(
        &self,
        character: CharacterId,
        login: LoginId,
        attributes: &[u8],
        life: Duration,
    ) -> Result<(), StoreError>;

    async fn ticket_attributes(
        &self,
        character: CharacterId,
        login: LoginId,
    ) -> Result<Option<Bytes>, StoreError>;

    /// Lists `member` for `life`.
    async fn join(&self, member: &Member, life: Duration) -> Result<(), StoreError>;

    async fn leave(&self, member: NodeId) -> Result<(), StoreError>;

    /// The listed members, in the order of their ids, and a world's assignments. Returns None if
    /// they still have the `known` version. A change in a member's load makes no new version: that
    /// is its `usage`, `zones`, `ticks_by_time` and `players`.
    async fn topology(
        &self,
        world: WorldId,
        known: Option<TopologyVersion>,
    ) -> Result<Option<TopologyReading>, StoreError>;

    async fn members(&self) -> Result<Vec<Member>, StoreError> {
        let reading = self.topology(WorldId::MAIN, None).await?;
        Ok(reading.unwrap_or_default().topology.members)
    }

    /// Takes or renews the lease on placing a world's zones. Returns whether `director` holds it.
    async fn lead(
        &self,
        world: WorldId,
        director: DirectorId,
        life: Duration,
    ) -> Result<bool, StoreError>;

    /// Replaces all of a world's assignments.
    async fn assign(&self, world: WorldId, assignments: &[Assignment]) -> Result<(), StoreError>;

    /// Stores each entry, unless the stored entry with its key has the same or a higher rank.
    async fn merge(&self, entries: &[RegistryEntry]) -> Result<(), StoreError>;

    /// The next page of entries that have changed. It is the first page if the store has lost
    /// entries since it gave out `after`.
    async fn registry_page(&self, after: Bookmark) -> Result<RegistryPage, StoreError>;

    /// Deletes each entry, unless the stored entry with its key has a higher rank.
    async fn forget(&self, entries: &[RegistryEntry]) -> Result<(), StoreError>;

    /// When the newest tombstone that the store has forgotten was written, or zero.
    async fn horizon(&self) -> Result<WorldTime, StoreError>;

    /// Deletes the records that the erasures of these entries cover.
    async fn erase(&self, entries: &[RegistryEntry]) -> Result<(), StoreError>;

    /// Deletes bots' records that have not been saved for `idle`. Frequent calls may leave them for
    /// a little longer.
    async fn expire_bots(&self, idle: Duration) -> Result<(), StoreError>;

    /// Deletes the records that `is_orphan` names, and returns how many. Once a pass has judged
    /// them all, later calls do nothing.
    async fn sweep_once(&self, is_orphan: OrphanCheck<'_>) -> Result<usize, StoreError>;

    /// The parts of levels that have been saved, or begun.
    async fn level_parts(&self) -> Result<Vec<StoredPart>, StoreError>;

    /// For a part that the store has already, this only renews its time.
    async fn save_level_part(&self, hash: u64, bytes: Bytes) -> Result<(), StoreError>;

    async fn level_part(&self, part: LevelPart) -> Result<Bytes, StoreError>;

    async fn delete_level_part(&self, hash: u64) -> Result<(), StoreError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredPart {
    pub part: LevelPart,
    pub saved_at: WorldTime,
    /// False while it is being saved, or if that was cut off.
    pub is_whole: bool,
}

/// What a migration needs of a store: the version of its format, and all its records.
#[async_trait]
pub trait Versioned {
    /// None until the store has been marked.
    async fn format(&self) -> Result<Option<u32>, StoreError>;

    /// Marks the store with `version`, unless it has a mark already.
    async fn mark_format(&self, version: u32) -> Result<(), StoreError>;

    /// A page of the records of all worlds, starting from cursor 0. A record may come twice.
    async fn records(&self, cursor: u64) -> Result<RecordPage, StoreError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TopologyVersion(pub(crate) NonZeroU64);

#[derive(Debug, Default)]
pub struct TopologyReading {
    /// None if the store keeps no version, so that each reading is whole.
    pub version: Option<TopologyVersion>,
    pub topology: Topology,
}

#[derive(Debug, Default)]
pub struct RecordPage {
    pub records: Vec<Record>,
    /// The keys of values that cannot be decoded as records.
    pub unreadable: Vec<String>,
    /// Asks for the next page, or is 0 after the last.
    pub cursor: u64,
}
