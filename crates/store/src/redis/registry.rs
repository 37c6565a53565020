//! The registry's entries are kept in Redis with two indexes, which are rebuilt if they are lost.

use super::client::RedisStore;
use crate::error::StoreError;
use crate::store::ENTRIES_PER_PAGE;
use prost::Message;
use redis::{Cmd, Script};
use std::sync::LazyLock;
use throng_domain::WorldTime;
use throng_domain::registry::{Bookmark, RegistryEntry, RegistryPage};
use throng_rpc::cluster as wire;

static MERGE: LazyLock<Script> = LazyLock::new(|| checked(include_str!("scripts/merge.lua")));
static PAGE: LazyLock<Script> =
    LazyLock::new(|| checked(include_str!("scripts/registry_page.lua")));

fn checked(script: &str) -> Script {
    Script::new(&[include_str!("scripts/check_registry.lua"), script].concat())
}

fn encodable(entries: &[RegistryEntry]) -> Vec<wire::RegistryEntry> {
    entries.iter().cloned().map(Into::into).collect()
}

/// The entry's field in the registry's keys.
pub(super) fn entry_name(entry: &wire::RegistryEntry) -> String {
    let wire::RegistryKey { kind, world, id } = entry.key.unwrap_or_default();
    format!("{kind}:{world}:{id}")
}

/// The rank includes the erasure, so that scripts can refuse a late checkpoint without decoding the
/// entry.
pub(super) fn rank_text(entry: &wire::RegistryEntry) -> String {
    let rank = format!("{:020}{:020}", entry.version, entry.request);
    match entry.erasure {
        Some(wire::Erasure { first, before }) => format!("{rank}{first:020}{before:020}"),
        None => rank,
    }
}

impl RedisStore {
    fn registry_keys(&self) -> [String; 3] {
        [
            self.keys.entries(),
            self.keys.entry_ranks(),
            self.keys.entry_changes(),
        ]
    }

    /// A mark is a number that is kept beside the ranks, and is lost with them. It is 0 until set.
    pub(super) async fn read_mark(&self, name: &str) -> Result<u64, StoreError> {
        let command = Cmd::hget(self.keys.entry_ranks(), name);
        let mark: Option<u64> = self.query("mark", command).await?;
        Ok(mark.unwrap_or(0))
    }

    pub(super) async fn set_mark(&self, name: &str) -> Result<(), StoreError> {
        let command = Cmd::hset(self.keys.entry_ranks(), name, 1);
        self.query("mark", command).await
    }

    pub(super) async fn merge_entries(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        self.merge_encodable(&encodable(entries)).await
    }

    /// The fences come second. Directors merge every entry that they read, so they raise any fence
    /// that a failure has left out, but nobody would know of a fence without its entry.
    pub(super) async fn merge_encodable(
        &self,
        entries: &[wire::RegistryEntry],
    ) -> Result<(), StoreError> {
        self.write_entries(entries, Message::encode_to_vec, WorldTime::ZERO)
            .await?;
        if self.is_cluster() {
            self.raise_fences(entries).await?;
        }
        Ok(())
    }

    pub(super) async fn forget_entries(&self, entries: &[RegistryEntry]) -> Result<(), StoreError> {
        let deletions = entries.iter().filter_map(RegistryEntry::deleted_at);
        let horizon = deletions.max().unwrap_or_default();
        let entries = encodable(entries);
        if self.is_cluster() && !entries.is_empty() {
            // Once a fence is gone, only the horizon stops a late checkpoint.
            self.raise_horizon(horizon).await?;
            self.drop_fences(&entries).await?;
        }
        self.write_entries(&entries, |_| Vec::new(), horizon).await
    }

    pub(super) async fn raise_horizon(&self, horizon: WorldTime) -> Result<(), StoreError> {
        let mut script = MERGE.key(&self.registry_keys());
        script.arg(horizon.as_micros());
        self.invoke("merge", script).await
    }

    /// An empty `value` deletes the entry. The stored horizon only rises.
    async fn write_entries(
        &self,
        entries: &[wire::RegistryEntry],
        value: fn(&wire::RegistryEntry) -> Vec<u8>,
        horizon: WorldTime,
    ) -> Result<(), StoreError> {
        for part in entries.chunks(ENTRIES_PER_PAGE) {
            let mut script = MERGE.key(&self.registry_keys());
            script.arg(horizon.as_micros());
            for entry in part {
                script
                    .arg(entry_name(entry))
                    .arg(rank_text(entry))
                    .arg(value(entry));
            }
            self.invoke::<()>("merge", script).await?;
        }
        Ok(())
    }

    pub(super) async fn read_registry_page(
        &self,
        after: Bookmark,
    ) -> Result<RegistryPage, StoreError> {
        let mut has_rebuilt = false;
        loop {
            let mut script = PAGE.key(&self.registry_keys());
            script
                .arg(after.store_began_at.as_micros())
                .arg(after.change)
                .arg(ENTRIES_PER_PAGE)
                .arg(has_rebuilt);
            let answer: Option<(u64, u64, Vec<Vec<u8>>)> = self.invoke("facts", script).await?;
            if let Some((began_at_us, change, encoded)) = answer {
                return Ok(RegistryPage {
                    entries: self.decode_entries(&encoded)?,
                    bookmark: Bookmark {
                        store_began_at: WorldTime::from_micros(began_at_us),
                        change,
                    },
                    is_last: encoded.len() < ENTRIES_PER_PAGE,
                });
            }
            if after.store_began_at != WorldTime::ZERO {
                tracing::warn!(
                    "Redis has lost registry entries or their indexes, which are being written again"
                );
            }
            self.rebuild_indexes().await?;
            has_rebuilt = true;
        }
    }

    fn decode_entries(&self, encoded: &[Vec<u8>]) -> Result<Vec<RegistryEntry>, StoreError> {
        let mut entries = Vec::new();
        for message in self.decode_all::<wire::RegistryEntry>("facts", encoded)? {
            match message.try_into() {
                Ok(entry) => entries.push(entry),
                Err(error) => tracing::warn!(%error, "ignoring a stored registry entry"),
            }
        }
        Ok(entries)
    }

    /// Reads every entry, without the help of the indexes.
    pub(super) async fn stored_entries(&self) -> Result<Vec<wire::RegistryEntry>, StoreError> {
        let encoded: Vec<Vec<u8>> = self.query("facts", Cmd::hvals(self.keys.entries())).await?;
        self.decode_all("facts", &encoded)
    }

    /// Ranks the entries that are left. Directors write the others again, when a bookmark shows
    /// them that the store has begun afresh.
    async fn rebuild_indexes(&self) -> Result<(), StoreError> {
        let entries = self.stored_entries().await?;
        self.write_entries(&entries, Message::encode_to_vec, WorldTime::ZERO)
            .await
    }
}
