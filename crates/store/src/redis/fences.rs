//! In a Redis Cluster, each bucket has a copy of the ranks that may refuse its checkpoints.
//!
//! A script that saves records cannot read the registry, which is in another slot. So the rank of a
//! character's entry is copied to that character's bucket, and the rank of a world's to every one.

use super::client::RedisStore;
use super::keys::Bucket;
use super::registry::{entry_name, rank_text};
use crate::error::StoreError;
use crate::store::ENTRIES_PER_PAGE;
use redis::Script;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use throng_domain::CharacterId;
use throng_rpc::cluster as wire;
use throng_rpc::cluster::registry_key::Kind;

static FENCE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scripts/fence.lua")));

impl RedisStore {
    pub(super) async fn raise_fences(
        &self,
        entries: &[wire::RegistryEntry],
    ) -> Result<(), StoreError> {
        self.change_fences(entries, "raise").await
    }

    pub(super) async fn drop_fences(
        &self,
        entries: &[wire::RegistryEntry],
    ) -> Result<(), StoreError> {
        self.change_fences(entries, "drop").await
    }

    async fn change_fences(
        &self,
        entries: &[wire::RegistryEntry],
        change: &str,
    ) -> Result<(), StoreError> {
        // A page at a time, since each world's entry becomes one for every bucket.
        for page in entries.chunks(ENTRIES_PER_PAGE) {
            let mut calls = BTreeMap::new();
            for entry in page {
                let name = entry_name(entry);
                let rank = rank_text(entry);
                for bucket in self.fenced_by(entry) {
                    let call = calls.entry(bucket).or_insert_with(|| {
                        let mut call = FENCE.key(self.keys.fences(bucket));
                        call.arg(change);
                        call
                    });
                    call.arg(&name).arg(&rank);
                }
            }
            self.invoke_in_buckets("fence", calls.into_values().collect())
                .await?;
        }
        Ok(())
    }

    fn fenced_by(&self, entry: &wire::RegistryEntry) -> Vec<Bucket> {
        let key = entry.key.unwrap_or_default();
        match key.kind() {
            Kind::World => self.keys.buckets().collect(),
            Kind::Character => vec![self.keys.bucket_of(CharacterId(key.id))],
            Kind::Object | Kind::Level | Kind::Unspecified => Vec::new(),
        }
    }
}
