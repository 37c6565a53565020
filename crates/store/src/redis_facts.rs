//! Facts in Redis, and the repair of their keys.

use crate::{Bookmark, FACTS_PER_PAGE, RedisStore, StoreError};
use prost::Message;
use redis::{AsyncCommands, Script};
use std::sync::LazyLock;
use throng_rpc::cluster::{Erasure, Fact, FactKey};

static MERGE: LazyLock<Script> = LazyLock::new(|| checked(include_str!("scripts/merge.lua")));
static FACTS: LazyLock<Script> = LazyLock::new(|| checked(include_str!("scripts/facts.lua")));

fn checked(script: &str) -> Script {
    Script::new(&[include_str!("scripts/check_facts.lua"), script].concat())
}

/// With the erasure, so that scripts can refuse a late checkpoint without decoding the fact.
fn rank_text(fact: &Fact) -> String {
    let erasure = fact
        .erasure
        .map(|Erasure { first, before }| format!("{first:020}{before:020}"));
    format!(
        "{:020}{:020}{}",
        fact.version,
        fact.request,
        erasure.unwrap_or_default()
    )
}

impl RedisStore {
    fn facts_key(&self) -> String {
        format!("{}:facts", self.root)
    }

    pub(crate) fn ranks_key(&self) -> String {
        format!("{}:fact-ranks", self.root)
    }

    fn fact_keys(&self) -> [String; 3] {
        [
            self.facts_key(),
            self.ranks_key(),
            format!("{}:fact-changes", self.root),
        ]
    }

    /// A number that is kept beside the ranks, and starts afresh with them. 0 if it is not set.
    pub(crate) async fn read_mark(&self, name: &str) -> Result<u64, StoreError> {
        let mark: Option<u64> = self
            .run("mark", |mut redis| async move {
                redis.hget(self.ranks_key(), name).await
            })
            .await?;
        Ok(mark.unwrap_or(0))
    }

    pub(crate) async fn set_mark(&self, name: &str) -> Result<(), StoreError> {
        self.run("mark", |mut redis| async move {
            redis.hset(self.ranks_key(), name, 1).await
        })
        .await
    }

    /// An empty `value` deletes. The horizon only rises.
    pub(crate) async fn write_facts(
        &self,
        facts: &[Fact],
        value: fn(&Fact) -> Vec<u8>,
        horizon_us: u64,
    ) -> Result<(), StoreError> {
        for part in facts.chunks(FACTS_PER_PAGE) {
            let mut call = MERGE.key(&self.fact_keys());
            call.arg(horizon_us);
            for fact in part {
                let FactKey { kind, world, id } = fact.key();
                call.arg(format!("{kind}:{world}:{id}"))
                    .arg(rank_text(fact))
                    .arg(value(fact));
            }
            self.run("merge", |mut redis| async move {
                call.invoke_async::<()>(&mut redis).await
            })
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn read_facts(
        &self,
        after: Bookmark,
    ) -> Result<(Vec<Fact>, Bookmark), StoreError> {
        let mut has_rebuilt = false;
        loop {
            let mut call = FACTS.key(&self.fact_keys());
            call.arg(after.store)
                .arg(after.change)
                .arg(FACTS_PER_PAGE)
                .arg(has_rebuilt);
            let answer: Option<(u64, u64, Vec<Vec<u8>>)> = self
                .run("facts", |mut redis| async move {
                    call.invoke_async(&mut redis).await
                })
                .await?;
            if let Some((store, change, page)) = answer {
                return Ok((self.decode_all("facts", &page)?, Bookmark { store, change }));
            }
            if after.store != 0 {
                tracing::warn!(
                    "Redis has lost facts or their indexes, which are being written again"
                );
            }
            self.rebuild_indexes().await?;
            has_rebuilt = true;
        }
    }

    /// Ranks the facts that are left. Directors write the others again, when they see that the store has a new name.
    async fn rebuild_indexes(&self) -> Result<(), StoreError> {
        let left: Vec<Vec<u8>> = self
            .run("facts", |mut redis| async move {
                redis.hvals(self.facts_key()).await
            })
            .await?;
        self.write_facts(&self.decode_all("facts", &left)?, Fact::encode_to_vec, 0)
            .await
    }
}
