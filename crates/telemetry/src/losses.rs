//! Counts the spans or data points that a collector does not take, and rate-limits the warnings.

use crate::feedback::{Feedback, SharedFeedback};
use crate::transport::Transport;
use opentelemetry_sdk::error::{OTelSdkError, OTelSdkResult};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use throng_runtime::metrics::Counter;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

const WARN_EVERY: Duration = Duration::from_secs(10);
const MAX_CAUSE_CHARS: usize = 300;
/// A shorter word of a header is no secret, and hiding it would garble the cause.
const MIN_SECRET_BYTES: usize = 4;

pub(crate) struct Losses {
    dropped: Counter,
    feedback: SharedFeedback,
    listener: Dispatch,
    /// Words to redact from warnings, since a collector may quote the credentials that it was sent.
    secrets: Vec<String>,
    log: Mutex<WarningState>,
}

#[derive(Default)]
struct WarningState {
    warned_at: Option<Instant>,
    dropped_at_last_warning: u64,
    /// The cause of the latest loss since the last warning.
    cause: Option<String>,
}

/// What the next warning says.
pub(crate) struct Warning {
    /// The number lost since the last warning. It is zero if the collector only sent a message.
    pub(crate) dropped: u64,
    pub(crate) cause: String,
}

impl Losses {
    pub(crate) fn new(transport: &Transport, dropped: Counter) -> Self {
        let mut secrets = transport.signal.header_words();
        secrets.retain(|secret| secret.len() >= MIN_SECRET_BYTES);
        // Longest first, since one secret may be part of another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let feedback = transport.feedback.clone();
        Self {
            dropped,
            listener: feedback.listener(),
            feedback,
            secrets,
            log: Mutex::default(),
        }
    }

    fn log(&self) -> MutexGuard<'_, WarningState> {
        self.log.lock().expect("no holder panics")
    }

    /// Runs an export of `count` spans or data points, and records what it lost.
    pub(crate) async fn track(&self, count: u64, export: impl Future<Output = OTelSdkResult>) {
        let result = export.with_subscriber(self.listener.clone()).await;
        let Feedback {
            rejected,
            message,
            network_error,
        } = std::mem::take(&mut *self.feedback.lock());
        let (lost, mut cause) = match result {
            Ok(()) if rejected == 0 && message.is_empty() => return,
            Ok(()) if message.is_empty() => {
                (rejected, "it rejected them, and gave no reason".to_owned())
            }
            Ok(()) => (rejected, message),
            Err(OTelSdkError::InternalFailure(cause)) => (count, network_error.unwrap_or(cause)),
            Err(other) => (count, other.to_string()),
        };
        self.dropped.inc_by(lost.min(count));
        for secret in &self.secrets {
            cause = cause.replace(secret, "[redacted]");
        }
        self.log().cause = Some(cause.chars().take(MAX_CAUSE_CHARS).collect());
    }

    /// The warning to log, or `None` if all is well or the last warning is too recent.
    pub(crate) fn due_warning(&self) -> Option<Warning> {
        let mut log = self.log();
        let total = self.dropped.get();
        let dropped = total - log.dropped_at_last_warning;
        if (dropped == 0 && log.cause.is_none())
            || log.warned_at.is_some_and(|at| at.elapsed() < WARN_EVERY)
        {
            return None;
        }
        log.warned_at = Some(Instant::now());
        log.dropped_at_last_warning = total;
        // Without a failed export, it was the queue that overflowed.
        Some(Warning {
            dropped,
            cause: log
                .cause
                .take()
                .unwrap_or_else(|| "it is too slow".to_owned()),
        })
    }
}
