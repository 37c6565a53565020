//! API calls are retried here, so that a run can start while its cluster is still starting.

use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};
use tonic::{Code, Status};

/// How long a cluster that is still starting is waited for.
const RETRY_FOR: Duration = Duration::from_secs(6);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Repeats a call for a while if the cluster is not ready for it.
pub(crate) async fn retry_while_unavailable<T, F: Future<Output = Result<T, Status>>>(
    call: impl Fn() -> F,
) -> Result<T, Status> {
    let started = Instant::now();
    loop {
        match timeout(RETRY_FOR, call())
            .await
            .unwrap_or(Err(Status::unavailable("it does not answer")))
        {
            Err(status) if status.code() == Code::Unavailable && started.elapsed() < RETRY_FOR => {
                sleep(RETRY_PAUSE).await
            }
            result => return result,
        }
    }
}
