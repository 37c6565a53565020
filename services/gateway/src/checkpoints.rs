//! Writes checkpoints to the store in batches, off the path of moves.

use crate::Metrics;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use throng_store::{Checkpoint, Store};
use tokio_util::sync::CancellationToken;

const WRITE_EVERY: Duration = Duration::from_millis(250);
/// Several checkpoints long, so that one late write does not end a session.
const SESSION_LIFE: Duration = Duration::from_secs(5);
/// Characters whose checkpoint may wait for a store that is down.
const MAX_WAITING: usize = 200_000;

/// The newest unwritten checkpoint of each character.
#[derive(Clone)]
pub(crate) struct Checkpoints {
    waiting: Arc<Mutex<FxHashMap<u64, Checkpoint>>>,
    metrics: Metrics,
}

impl Checkpoints {
    pub(crate) fn new(metrics: Metrics) -> Self {
        Self { waiting: Arc::default(), metrics }
    }

    fn waiting(&self) -> MutexGuard<'_, FxHashMap<u64, Checkpoint>> {
        self.waiting.lock().expect("no holder panics")
    }

    pub(crate) fn queue(&self, checkpoints: Vec<Checkpoint>) {
        let mut waiting = self.waiting();
        let order = |checkpoint: &Checkpoint| (checkpoint.record.rank(), !checkpoint.is_playing);
        for mut checkpoint in checkpoints {
            match waiting.get(&checkpoint.record.character) {
                Some(held) if order(held) > order(&checkpoint) => {}
                None if waiting.len() >= MAX_WAITING => self.metrics.shed.add("checkpoint", 1),
                _ => {
                    checkpoint.record = checkpoint.record.detached();
                    waiting.insert(checkpoint.record.character, checkpoint);
                }
            }
        }
    }

    /// Writes until `stop`, and once more after it. What fails to be written is tried again.
    pub(crate) async fn keep_writing(self, store: Arc<dyn Store>, stop: CancellationToken) {
        let mut is_last = false;
        while !is_last {
            is_last = stop.run_until_cancelled(tokio::time::sleep(WRITE_EVERY)).await.is_none();
            let batch: Vec<_> = self.waiting().drain().map(|(_, checkpoint)| checkpoint).collect();
            if let Err(error) = store.save(&batch, SESSION_LIFE).await {
                if is_last {
                    tracing::error!(%error, characters = batch.len(), "stopping with checkpoints unwritten");
                }
                self.queue(batch);
            }
        }
    }
}
