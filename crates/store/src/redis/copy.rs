//! Copies what one Redis holds into a Redis Cluster, while no service uses either.
//!
//! The copy goes ahead only if the source has everything that the target has, so it can be
//! repeated, and it never mixes two stores or undoes what services have done in the target.

use super::client::RedisStore;
use super::records::{RecordId, StoredRecord};
use super::registry::{entry_name, rank_text};
use super::store::COPYING;
use crate::error::StoreError;
use crate::store::{Store, Versioned};
use redis::Cmd;
use std::collections::{HashMap, HashSet};
use throng_rpc::cluster as wire;

#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the source must be one Redis or Sentinel, and the target a redis+cluster:// URL")]
    WrongKinds,
    #[error(
        "the source has no key {0}; check its database and the prefix, and start this release on data of 0.1.0 once before copying it"
    )]
    Unmarked(String),
    #[error("services still use the {side} ({count}); stop them all, gateways first")]
    InUse { side: &'static str, count: usize },
    #[error(
        "the target has {0}, which the source lacks or has an older version of; copy into a cluster without Throng's keys, or use another one"
    )]
    TargetIsAhead(String),
    #[error("the target lacks {0} after the copy, as if a node had failed; copy again")]
    Incomplete(String),
}

/// What the target holds after a copy.
#[derive(Debug, PartialEq, Eq)]
pub struct Copied {
    pub records: usize,
    pub entries: usize,
}

/// Services refuse the target from the first write until the copy has been checked.
pub async fn copy_to_cluster(
    source: &RedisStore,
    target: &RedisStore,
) -> Result<Copied, CopyError> {
    if source.is_cluster() || !target.is_cluster() {
        return Err(CopyError::WrongKinds);
    }
    let format = source.format().await?;
    let format = format.ok_or_else(|| CopyError::Unmarked(source.keys.format()))?;
    ensure_unused(source, target).await?;
    if let Some(what) = target.first_missing_from(source).await? {
        return Err(CopyError::TargetIsAhead(what));
    }

    let mark = |text: &str| target.query::<()>("copy", Cmd::set(target.keys.format(), text));
    mark(COPYING).await?;
    // The entries go first, since a record takes its world's version from them if it has none.
    let entries = source.stored_entries().await?;
    target.merge_encodable(&entries).await?;
    target.raise_horizon(source.horizon().await?).await?;
    for stored in source.level_parts().await? {
        if stored.is_whole {
            let bytes = source.level_part(stored.part).await?;
            target.save_level_part(stored.part.hash, bytes).await?;
        }
    }
    let records = copy_records(source, target).await?;

    ensure_unused(source, target).await?;
    if let Some(what) = source.first_missing_from(target).await? {
        return Err(CopyError::Incomplete(what));
    }
    mark(&format.to_string()).await?;
    Ok(Copied {
        records,
        entries: entries.len(),
    })
}

async fn ensure_unused(source: &RedisStore, target: &RedisStore) -> Result<(), CopyError> {
    for (side, store) in [("source", source), ("target", target)] {
        let count = store.members().await?.len();
        if count > 0 {
            return Err(CopyError::InUse { side, count });
        }
    }
    Ok(())
}

async fn copy_records(source: &RedisStore, target: &RedisStore) -> Result<usize, StoreError> {
    // A scan may give a key twice.
    let mut copied = HashSet::<RecordId>::new();
    let mut cursor = 0;
    loop {
        let (ids, next) = source.scan_records(cursor).await?;
        let records: Vec<StoredRecord> = source.read_stored(&ids).await?;
        target.restore_records(&records).await?;
        copied.extend(records.iter().map(|record| record.id));
        if next == 0 {
            return Ok(copied.len());
        }
        cursor = next;
    }
}

impl RedisStore {
    /// Names something that this store has, and that `other` lacks or has with a lower rank.
    async fn first_missing_from(&self, other: &Self) -> Result<Option<String>, StoreError> {
        if self.horizon().await? > other.horizon().await? {
            return Ok(Some("a removal".to_owned()));
        }
        let ranked = |entry: &wire::RegistryEntry| (entry_name(entry), rank_text(entry));
        let others: HashMap<_, _> = other.stored_entries().await?.iter().map(ranked).collect();
        for (name, rank) in self.stored_entries().await?.iter().map(ranked) {
            if others.get(&name) < Some(&rank) {
                return Ok(Some(format!(
                    "a level, world, object or NPC (entry {name})"
                )));
            }
        }
        let mut cursor = 0;
        loop {
            let (ids, next) = self.scan_records(cursor).await?;
            let (ranks, others) = tokio::try_join!(self.read_ranks(&ids), other.read_ranks(&ids))?;
            if let Some(index) = (0..ids.len()).find(|&index| others[index] < ranks[index]) {
                let RecordId { world, character } = ids[index];
                return Ok(Some(format!(
                    "a record of character {character} in world {world}"
                )));
            }
            if next == 0 {
                return Ok(None);
            }
            cursor = next;
        }
    }
}
