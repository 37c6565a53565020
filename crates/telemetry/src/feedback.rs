//! Captures the details of an export's outcome that the library does not return.
//!
//! The library counts a partial success as a success and reports it only in its own logs, so this
//! module listens to those logs.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Dispatch, Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::{Context, SubscriberExt};

#[derive(Default)]
pub(crate) struct Feedback {
    /// Spans or data points that the collector refused, while it took the rest.
    pub(crate) rejected: u64,
    /// The collector's reason for refusing them, or its warning.
    pub(crate) message: String,
    /// Why the latest HTTP request got no answer.
    pub(crate) network_error: Option<String>,
}

impl Visit for Feedback {
    fn record_i64(&mut self, field: &Field, value: i64) {
        if field.name().starts_with("rejected_") {
            self.rejected = value.max(0).cast_unsigned();
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "error_message" {
            value.clone_into(&mut self.message);
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

/// The feedback on the export in progress. An exporter runs one export at a time.
#[derive(Clone, Default)]
pub(crate) struct SharedFeedback(Arc<Mutex<Feedback>>);

impl SharedFeedback {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Feedback> {
        self.0.lock().expect("no holder panics")
    }

    /// A `tracing` subscriber that captures the library's logs while an export runs.
    pub(crate) fn listener(&self) -> Dispatch {
        Dispatch::new(
            tracing_subscriber::registry()
                .with(self.clone())
                .with(LevelFilter::WARN),
        )
    }
}

impl<S: Subscriber> Layer<S> for SharedFeedback {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().name().ends_with(".PartialSuccess") {
            event.record(&mut *self.lock());
        }
    }
}
