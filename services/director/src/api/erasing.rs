//! Deletes stored records that nobody needs: those of removed NPCs, deleted players and worlds, and idle bots.
//!
//! A call erases before it answers. Every director also erases for every fact that it learns, in case that call was cut
//! short or a failover undid it.

use super::{Api, unavailable};
use std::time::Duration;
use throng_rpc::cluster::{Fact, FactKey};
use throng_store::StoreError;
use tonic::Status;

const ERASE_EVERY: Duration = Duration::from_millis(500);
/// Time in which directors read the last position of a character that was removed while its gateway was dead.
const ERASE_AFTER: Duration = Duration::from_secs(1);
/// Long enough for a load test to go on where the last one stopped, even across a restart of the cluster.
const BOT_RECORD_LIFE: Duration = Duration::from_secs(600);

impl Api {
    pub(super) async fn keep_erasing(self) {
        let mut has_swept = false;
        loop {
            tokio::time::sleep(ERASE_EVERY).await;
            if let Err(error) = self.erase_what_is_due().await {
                tracing::debug!(%error, "could not delete records; it will be tried again");
            }
            // Gateways may hold NPCs that the store has lost.
            if !has_swept
                && self.tally.lock().await.has_read()
                && self.with_game(|game| game.has_heard_all())
            {
                has_swept = self.sweep().await;
            }
        }
    }

    async fn erase_what_is_due(&self) -> Result<(), StoreError> {
        let mut tally = self.tally.lock().await;
        let count = tally
            .unerased
            .partition_point(|(written_at, _)| written_at.elapsed() >= ERASE_AFTER);
        let due: Vec<_> = tally.unerased.drain(..count).collect();
        let expired = std::mem::take(&mut tally.expired);
        drop(tally);
        let facts: Vec<Fact> = due
            .iter()
            .map(|(_, fact)| fact)
            .chain(&expired)
            .cloned()
            .collect();
        let erase_and_forget = async {
            self.store.erase(&facts).await?;
            self.store.forget(&expired).await
        };
        if let Err(error) = erase_and_forget.await {
            let mut tally = self.tally.lock().await;
            for entry in due.into_iter().rev() {
                tally.unerased.push_front(entry);
            }
            tally.expired.extend(expired);
            return Err(error);
        }
        self.store.expire_bots(BOT_RECORD_LIFE).await
    }

    /// Deletes records that removed NPCs left before removals erased them. Returns whether it got through.
    async fn sweep(&self) -> bool {
        let swept = self
            .store
            .sweep_once(&|record| self.with_game(|game| game.is_orphan(record)))
            .await;
        match &swept {
            Ok(0) => {}
            Ok(records) => tracing::info!(
                records,
                "deleted the stored records of NPCs that were removed"
            ),
            Err(error) => tracing::debug!(%error, "could not look for the records of removed NPCs"),
        }
        swept.is_ok()
    }

    /// For a repeated call, which writes no fact.
    pub(super) async fn erase_world(&self, world: u32) -> Result<(), Status> {
        let fact = self.with_game(|game| game.facts().get(FactKey::world(world)).cloned());
        self.store.erase(fact.as_slice()).await.map_err(unavailable)
    }
}
