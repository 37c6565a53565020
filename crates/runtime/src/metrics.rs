//! Metrics in Prometheus's format. They are shared atomics, so logic can count without knowing who reads.

use prometheus_client::metrics::family::Family;
pub use prometheus_client::metrics::{counter::Counter, gauge::Gauge};
pub use prometheus_client::registry::Registry;

/// Registers and returns a new metric.
pub fn register<M>(registry: &mut Registry, name: &str, help: &str) -> M
where
    M: prometheus_client::registry::Metric + Clone + Default,
{
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// A counter for each value of one label. The values are constants, which bounds their number.
#[derive(Clone, Debug)]
pub struct Counters {
    label: &'static str,
    family: Family<[(&'static str, &'static str); 1], Counter>,
    total: Counter,
}

impl Counters {
    pub fn register(registry: &mut Registry, name: &str, label: &'static str, help: &str) -> Self {
        Self { label, family: register(registry, name, help), total: Counter::default() }
    }

    pub fn add(&self, value: &'static str, count: u64) {
        if count > 0 {
            self.family.get_or_create(&[(self.label, value)]).inc_by(count);
            self.total.inc_by(count);
        }
    }

    pub fn total(&self) -> u64 {
        self.total.get()
    }

    pub fn get(&self, value: &'static str) -> u64 {
        self.family.get(&[(self.label, value)]).map_or(0, |counter| counter.get())
    }
}
