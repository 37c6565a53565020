//! The `Gate` keeps a director unready, and its calls refused, until the store has the format of
//! this build.

use super::passes::migrate;
use crate::definition::Definition;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use throng_runtime::Readiness;
use throng_store::Store;
use tonic::service::Interceptor;
use tonic::{Request, Status};

/// What a director's readiness waits for meanwhile.
pub(crate) const NEED: &str = "the stored data";
const RETRY_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) struct Gate {
    readiness: Readiness,
    is_open: Arc<AtomicBool>,
}

impl Gate {
    pub(crate) fn new(readiness: Readiness) -> Self {
        Self {
            readiness,
            is_open: Arc::default(),
        }
    }

    /// Tries the migration until it succeeds, and then opens the gate.
    pub(crate) async fn migrate(&self, store: &dyn Store, definition: &Definition) {
        while let Err(error) = migrate(store, definition).await {
            self.readiness.wait_for(NEED, format!("{error:#}"));
            tokio::time::sleep(RETRY_EVERY).await;
        }
        self.is_open.store(true, Ordering::Relaxed);
        self.readiness.has(NEED);
    }

    /// Puts the gate behind `first`, so that only an authorized caller is told why it is closed.
    pub(crate) fn after<I: Interceptor + Clone>(
        &self,
        mut first: I,
    ) -> impl Interceptor + Clone + use<I> {
        let gate = self.clone();
        move |request: Request<()>| {
            let request = first.call(request)?;
            if gate.is_open.load(Ordering::Relaxed) {
                Ok(request)
            } else {
                Err(Status::unavailable(
                    gate.readiness.explain().trim_end().replace('\n', "; "),
                ))
            }
        }
    }
}
