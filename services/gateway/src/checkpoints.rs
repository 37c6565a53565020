//! Writes checkpoints to the store in batches, off the path of moves.

mod queue;
#[cfg(test)]
mod tests;

use crate::{Gateway, Metrics};
use queue::{Entry, Queue};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use throng_rpc::{is_outdated, may_have_missed};
use throng_runtime::now_us;
use throng_store::{Store, StoreError};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

const WRITE_EVERY: Duration = Duration::from_millis(250);
/// Several checkpoints long, so that one late write does not end a session.
const SESSION_LIFE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Checkpoints {
    queue: Arc<Mutex<Queue>>,
    /// Raised when a character has left a world. Its next login there may read the store at once.
    departures: Arc<Notify>,
    metrics: Metrics,
}

impl Checkpoints {
    pub(crate) fn new(metrics: Metrics) -> Self {
        Self {
            queue: Arc::default(),
            departures: Arc::default(),
            metrics,
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("no holder panics")
    }

    pub(crate) fn take_from(&self, gateway: &mut Gateway) {
        let mut queue = self.queue();
        queue.drop_erased(gateway.facts());
        for checkpoint in gateway.take_checkpoints() {
            if gateway.facts().has_erased(&checkpoint.record) {
                continue;
            }
            if !checkpoint.is_playing {
                self.departures.notify_one();
            }
            queue.add(Entry::new(&checkpoint, gateway.facts_read_at_us()));
        }
        self.metrics.shed.add("checkpoint", queue.take_shed());
    }

    /// Writes until `stop`, and once more after it. What fails to be written is tried again.
    pub(crate) async fn keep_writing(self, store: Arc<dyn Store>, stop: CancellationToken) {
        while stop
            .run_until_cancelled(timeout(WRITE_EVERY, self.departures.notified()))
            .await
            .is_some()
        {
            if let Err(error) = self.write(&*store, now_us()).await {
                tracing::debug!(%error, "could not write checkpoints; they will be tried again");
                stop.run_until_cancelled(sleep(WRITE_EVERY)).await;
            }
        }
        if let Err(error) = self.finish(&*store).await {
            tracing::error!(%error, characters = self.queue().waiting(), "stopping with checkpoints unwritten");
        }
    }

    /// Nobody will be left to repeat what a failover loses, so it waits for one that is under way.
    async fn finish(&self, store: &dyn Store) -> Result<(), StoreError> {
        if self.queue().is_empty() {
            return Ok(());
        }
        if let Err(error) = self.write(store, now_us()).await {
            tracing::debug!(%error, "could not write the last checkpoints; they will be tried once more");
        }
        store.settle().await?;
        self.write(store, now_us()).await
    }

    async fn write(&self, store: &dyn Store, now_us: u64) -> Result<(), StoreError> {
        let batch = self.queue().take_batch(now_us, store.connections());
        let written = save(store, now_us, &batch).await;
        match written {
            Ok(()) => self.queue().written(now_us),
            Err(_) => self.queue().failed(),
        }
        written
    }
}

async fn save(store: &dyn Store, now_us: u64, batch: &[Entry]) -> Result<(), StoreError> {
    let outdated_since_us = |entry: &Entry| {
        entry
            .facts_read_at_us
            .filter(|&at_us| is_outdated(at_us, now_us))
    };
    let has_outdated = batch.iter().any(|entry| outdated_since_us(entry).is_some());
    let horizon_us = if has_outdated {
        store.horizon_us().await?
    } else {
        0
    };
    let mut checkpoints = Vec::with_capacity(batch.len());
    for entry in batch {
        let record = &entry.checkpoint.record;
        // The store has forgotten deletions of which this gateway never heard, so a missing record stays missing.
        let may_be_deleted = record.epoch().login < horizon_us
            && outdated_since_us(entry)
                .is_some_and(|read_at_us| may_have_missed(read_at_us, horizon_us));
        if !may_be_deleted
            || store
                .record(record.zone().world, record.character)
                .await?
                .is_some()
        {
            checkpoints.push(entry.checkpoint.clone());
        }
    }
    store.save(&checkpoints, SESSION_LIFE).await
}
