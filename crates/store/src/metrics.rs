//! Metrics and spans show how long calls to the store take, and how many fail.

use crate::error::StoreError;
use crate::store::Store;
use std::ops::Range;
use throng_domain::{Trace, WorldTime};
use throng_runtime::Span;
use throng_runtime::metrics::{Counters, Histograms, MetricRegistry, SHORT_TIMES_S};

#[derive(Clone)]
pub struct Metrics {
    pub(crate) call_seconds: Histograms,
    pub(crate) errors: Counters,
}

impl Metrics {
    pub fn register(registry: &MetricRegistry) -> Self {
        let registry = registry.with_prefix("throng_store_");
        Self {
            call_seconds: registry.histograms(
                "call_seconds",
                "call",
                SHORT_TIMES_S,
                "How long calls to Redis take",
            ),
            errors: registry
                .counters("errors", "call", "Calls to Redis that failed")
                .starting_with(&["join", "record", "save"]),
        }
    }
}

/// The span of a `call` to `store` that [`throng_runtime::timed`] has timed.
pub fn call_span<T>(
    store: &dyn Store,
    trace: Trace,
    call: &str,
    timed: &(Range<WorldTime>, Result<T, StoreError>),
) -> Span {
    let (time, result) = timed;
    let span = Span::child(trace, format!("{} {call}", store.system()), time.clone());
    span.with("db.system.name", store.system())
        .failing(result.as_ref().err())
}
