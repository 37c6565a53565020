//! The checkpoint writer saves checkpoints to the store in batches, off the path of moves.

use crate::checkpoints::{CheckpointQueue, QueuedCheckpoint};
use crate::gateway::Gateway;
use crate::metrics::Metrics;
use std::sync::{Arc, Mutex, MutexGuard};
use throng_domain::WorldTime;
use throng_runtime::{now, until_multiple_of};
use throng_store::{Store, StoreError};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub(super) struct CheckpointWriter {
    store: Arc<dyn Store>,
    queue: Arc<Mutex<CheckpointQueue>>,
    /// Raised when the queue should be written at once.
    urgent: Arc<Notify>,
}

impl CheckpointWriter {
    pub(super) fn new(store: Arc<dyn Store>, metrics: Metrics) -> Self {
        Self {
            store,
            queue: Arc::new(Mutex::new(CheckpointQueue::new(metrics))),
            urgent: Arc::default(),
        }
    }

    fn queue(&self) -> MutexGuard<'_, CheckpointQueue> {
        self.queue.lock().expect("no holder panics")
    }

    pub(super) fn take_from(&self, gateway: &mut Gateway) {
        if gateway.queue_checkpoints(&mut self.queue()) {
            self.urgent.notify_one();
        }
    }

    /// Writes until `stop`, and once more after it. What fails to be written is tried again.
    pub(super) async fn run(self, stop: CancellationToken) {
        let interval = CheckpointQueue::WRITE_INTERVAL;
        let mut has_written = false;
        loop {
            // An idle gateway shares its wake-ups. Busy ones must not all write at once.
            let wait = if has_written {
                interval
            } else {
                until_multiple_of(interval)
            };
            let due = timeout(wait, self.urgent.notified());
            if stop.run_until_cancelled(due).await.is_none() {
                break;
            }
            has_written = self.queue().waiting() > 0;
            if let Err(error) = self.write().await {
                tracing::debug!(%error, "could not write checkpoints; they will be tried again");
                stop.run_until_cancelled(sleep(interval)).await;
            }
        }
        if let Err(error) = self.finish().await {
            let characters = self.queue().waiting();
            tracing::error!(%error, characters, "stopping with checkpoints unwritten");
        }
    }

    /// Nobody will be left to repeat what a failover loses, so this waits for one that has begun.
    async fn finish(&self) -> Result<(), StoreError> {
        if self.queue().is_empty() {
            return Ok(());
        }
        if let Err(error) = self.write().await {
            tracing::debug!(
                %error,
                "could not write the last checkpoints; they will be tried once more"
            );
        }
        self.store.settle().await?;
        self.write().await
    }

    async fn write(&self) -> Result<(), StoreError> {
        let now = now();
        let batch = self.queue().take_batch(now, self.store.connections());
        let written = save(&*self.store, now, batch).await;
        match written {
            Ok(()) => self.queue().written(now),
            Err(_) => self.queue().failed(),
        }
        written
    }
}

async fn save(
    store: &dyn Store,
    now: WorldTime,
    batch: Vec<QueuedCheckpoint>,
) -> Result<(), StoreError> {
    let horizon = if batch.iter().any(|queued| queued.needs_horizon(now)) {
        store.horizon().await?
    } else {
        WorldTime::ZERO
    };
    let mut checkpoints = Vec::with_capacity(batch.len());
    for queued in batch {
        if queued.may_be_deleted(now, horizon) {
            let record = &queued.checkpoint.record;
            let stored = store.record(record.zone.world, record.character).await?;
            if stored.is_none() {
                continue;
            }
        }
        checkpoints.push(queued.checkpoint);
    }
    store
        .save(&checkpoints, CheckpointQueue::SESSION_LIFE)
        .await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoints::tests::{LOGIN, queued};
    use throng_domain::registry::{RegistryEntry, RegistryKey, TOMBSTONE_LIFE};
    use throng_domain::{CharacterId, Duration, WorldId};
    use throng_store::MemoryStore;

    #[tokio::test]
    async fn a_gateway_that_missed_a_forgotten_deletion_updates_records_but_creates_none() {
        let store = MemoryStore::default();
        let first = vec![queued(0, 1, 1, true)];
        save(&store, LOGIN.time(), first).await.unwrap();
        let expires_at = LOGIN.time() + Duration::from_secs(5) + TOMBSTONE_LIFE;
        let tombstone = RegistryEntry {
            key: RegistryKey::Character(CharacterId(2)),
            version: 0,
            request: 0,
            expires_at: Some(expires_at),
            body: None,
            erasure: None,
        };
        store.forget(&[tombstone]).await.unwrap();
        let late = vec![queued(0, 1, 2, false), queued(0, 2, 2, false)];
        save(&store, expires_at, late).await.unwrap();
        let stored = |character| store.record(WorldId::MAIN, CharacterId(character));
        assert_eq!(stored(1).await.unwrap().unwrap().sequence, 2);
        assert_eq!(stored(2).await.unwrap(), None);
    }
}
