//! Defines the handles through which services update their metrics.

use opentelemetry::KeyValue;
use opentelemetry::metrics::AsyncInstrument;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use prometheus_client::metrics::{counter::Counter, gauge::Gauge};
pub type FloatCounter = Counter<f64, AtomicU64>;
pub type FloatGauge = Gauge<f64, AtomicU64>;

/// Bucket bounds in seconds, for work inside the cluster.
pub const SHORT_TIMES_S: &[f64] = &[
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0,
];

/// A counter for each value of one label. The values are constants, which bounds their number.
#[derive(Clone)]
pub struct Counters {
    label: &'static str,
    by_value: Arc<Mutex<BTreeMap<&'static str, u64>>>,
}

impl Counters {
    pub(super) fn new(label: &'static str) -> Self {
        Self {
            label,
            by_value: Arc::default(),
        }
    }

    fn by_value(&self) -> MutexGuard<'_, BTreeMap<&'static str, u64>> {
        self.by_value.lock().expect("no holder panics")
    }

    /// Shows these series from the start, so that a rate or an alert also sees their first rise.
    pub fn starting_with(self, values: &[&'static str]) -> Self {
        for value in values {
            self.by_value().entry(value).or_default();
        }
        self
    }

    pub fn add(&self, value: &'static str, count: u64) {
        if count > 0 {
            *self.by_value().entry(value).or_default() += count;
        }
    }

    pub fn total(&self) -> u64 {
        self.by_value().values().sum()
    }

    pub fn get(&self, value: &'static str) -> u64 {
        self.by_value().get(value).copied().unwrap_or(0)
    }

    pub(super) fn report(&self, out: &dyn AsyncInstrument<u64>) {
        for (&value, &count) in self.by_value().iter() {
            out.observe(count, &[KeyValue::new(self.label, value)]);
        }
    }
}

#[derive(Clone)]
pub struct Histogram(pub(super) opentelemetry::metrics::Histogram<f64>);

impl Histogram {
    pub fn observe(&self, value: f64) {
        self.0.record(value, &[]);
    }

    /// Records `duration` in seconds.
    pub fn observe_duration(&self, duration: Duration) {
        self.observe(duration.as_secs_f64());
    }
}

/// A histogram for each value of one label.
#[derive(Clone)]
pub struct Histograms {
    pub(super) label: &'static str,
    pub(super) instrument: opentelemetry::metrics::Histogram<f64>,
}

impl Histograms {
    pub fn observe(&self, label_value: &'static str, value: f64) {
        let label = KeyValue::new(self.label, label_value);
        self.instrument.record(value, &[label]);
    }
}
