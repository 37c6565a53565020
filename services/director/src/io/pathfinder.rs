//! The `Pathfinder` runs the director's searches and bakes on threads of their own, a few at a time.

use crate::api::PathSearch;
use std::sync::Arc;
use std::time::{Duration, Instant};
use throng_navigation::Navigator;
use throng_rpc::v1::FindPathResponse;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::Status;

/// Beyond this many at once, calls are refused. They share the cores, so a long one blocks no other.
const MAX_CALLS: usize = 64;
const MAX_CALL_TIME: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(super) struct Pathfinder {
    pub(super) navigator: Arc<Navigator>,
    calls: Arc<Semaphore>,
}

impl Default for Pathfinder {
    fn default() -> Self {
        Self {
            navigator: Arc::default(),
            calls: Arc::new(Semaphore::new(MAX_CALLS)),
        }
    }
}

impl Pathfinder {
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Navigator) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let permit = self.calls.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!("{MAX_CALLS} calls are finding paths already"))
        })?;
        let navigator = self.navigator.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work(&navigator)
        });
        task.await
            .map_err(|error| Status::internal(error.to_string()))?
    }

    /// The search stops if its caller goes away.
    pub(super) async fn answer(&self, search: PathSearch) -> Result<FindPathResponse, Status> {
        let abandoned = CancellationToken::new();
        let _guard = abandoned.clone().drop_guard();
        let deadline = Instant::now() + MAX_CALL_TIME;
        let check = move || {
            if abandoned.is_cancelled() || Instant::now() >= deadline {
                return Err(Status::deadline_exceeded(format!(
                    "the paths took over {} s; what has been baked is kept, so call again",
                    MAX_CALL_TIME.as_secs()
                )));
            }
            Ok(())
        };
        self.run(move |navigator| search.answer(navigator, check))
            .await
    }
}
