//! Keeps a process's metrics in one OpenTelemetry meter provider, for both `/metrics` and OTLP.
//!
//! Counters and gauges are shared atomics that the provider reads when it collects, so an update
//! costs one atomic operation. Labelled counters share a mutex instead. Histograms record straight
//! into the provider.

mod instruments;
mod registry;
mod scrape;

pub use instruments::{
    Counter, Counters, FloatCounter, FloatGauge, Gauge, Histogram, Histograms, SHORT_TIMES_S,
};
pub use registry::MetricRegistry;
