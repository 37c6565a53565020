//! One task reads the parts of levels from the store, for all of a gateway's shards.

use std::sync::Arc;
use throng_domain::{Duration, LevelPart};
use throng_store::{LevelParts, Store, StoreError};
use tokio::sync::watch;

const RETRY_AFTER: Duration = Duration::from_millis(100);
/// How often the store is checked for parts that it has lost.
const CHECK_EVERY: Duration = Duration::from_secs(2);

/// A shard's ends of the task.
#[derive(Clone)]
pub(super) struct PartReader {
    pub(super) wanted: watch::Sender<Vec<LevelPart>>,
    pub(super) held: watch::Receiver<LevelParts>,
}

impl PartReader {
    pub(super) fn start(store: Arc<dyn Store>) -> Self {
        let (wanted, wishes) = watch::channel(Vec::new());
        let (publisher, held) = watch::channel(LevelParts::default());
        tokio::spawn(keep_reading(store, wishes, publisher));
        Self { wanted, held }
    }
}

async fn keep_reading(
    store: Arc<dyn Store>,
    mut wishes: watch::Receiver<Vec<LevelPart>>,
    publisher: watch::Sender<LevelParts>,
) {
    let mut pause = CHECK_EVERY;
    while !matches!(
        tokio::time::timeout(pause, wishes.changed()).await,
        Ok(Err(_))
    ) {
        let wanted = wishes.borrow_and_update().clone();
        pause = match read(&*store, &wanted, &publisher).await {
            Ok(()) => CHECK_EVERY,
            Err(error) => {
                tracing::debug!(%error, "could not read a level");
                RETRY_AFTER
            }
        };
    }
}

async fn read(
    store: &dyn Store,
    wanted: &[LevelPart],
    publisher: &watch::Sender<LevelParts>,
) -> Result<(), StoreError> {
    let mut parts = publisher.borrow().clone();
    parts.keep_only(wanted);
    let mut outcome = Ok(());
    for &part in wanted {
        outcome = outcome.and(parts.get(store, part).await.map(drop));
    }
    if !parts.held().keys().eq(publisher.borrow().held().keys()) {
        publisher.send_replace(parts.clone());
    }
    parts.save_missing(store, wanted).await.and(outcome)
}
