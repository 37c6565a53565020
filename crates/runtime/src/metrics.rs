//! Metrics, for Prometheus and for OTLP. They are shared atomics, so logic can count without knowing who reads.

use crate::{Span, Tracer};
use opentelemetry::KeyValue;
use opentelemetry::metrics::Meter;
use prometheus_client::metrics::family::{Family, MetricConstructor};
use prometheus_client::metrics::histogram;
pub use prometheus_client::metrics::{counter::Counter, gauge::Gauge};
use prometheus_client::registry::Metric;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub type FloatCounter = Counter<f64, AtomicU64>;
pub type FloatGauge = Gauge<f64, AtomicU64>;
type Label = [(&'static str, &'static str); 1];

/// Bucket bounds in seconds, for work inside the cluster.
pub const SHORT_TIMES_S: &[f64] = &[
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0,
];

/// Makes a process's metrics and tracers.
#[derive(Clone, Default)]
pub struct MetricRegistry {
    prometheus: Arc<Mutex<prometheus_client::registry::Registry>>,
    meter: Option<Meter>,
    tracer: Tracer,
    prefix: &'static str,
}

impl MetricRegistry {
    /// Metrics also go to `meter`, and spans to `spans` with the name of their service.
    pub fn new(meter: Option<Meter>, spans: Option<SyncSender<(&'static str, Span)>>) -> Self {
        let registry = Self {
            meter,
            ..Self::default()
        };
        let dropped = registry.counter(
            "throng_spans_dropped",
            "Spans that the collector did not take",
        );
        Self {
            tracer: Tracer {
                service: "",
                queue: spans,
                dropped,
            },
            ..registry
        }
    }

    pub fn with_prefix(&self, prefix: &'static str) -> Self {
        Self {
            prefix,
            ..self.clone()
        }
    }

    pub fn tracer(&self, service: &'static str) -> Tracer {
        Tracer {
            service,
            ..self.tracer.clone()
        }
    }

    pub fn dropped_spans(&self) -> Counter {
        self.tracer.dropped.clone()
    }

    /// In the OpenMetrics format.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let encoded = prometheus_client::encoding::text::encode(
            &mut text,
            &self.prometheus.lock().expect("no holder panics"),
        );
        encoded.map(|()| text).expect("a string grows as needed")
    }

    fn add<M: Metric + Clone>(
        &self,
        name: &str,
        help: &str,
        metric: M,
        export: impl FnOnce(&Meter, String, M),
    ) -> M {
        let name = [self.prefix, name].concat();
        self.prometheus
            .lock()
            .expect("no holder panics")
            .register(&name, help, metric.clone());
        self.meter
            .as_ref()
            .inspect(|meter| export(meter, name, metric.clone()));
        metric
    }

    pub fn counter(&self, name: &str, help: &'static str) -> Counter {
        self.register_counter(name, help, Counter::default())
    }

    /// For a counter that is needed before there is a registry.
    pub fn register_counter(&self, name: &str, help: &'static str, counter: Counter) -> Counter {
        self.add(name, help, counter, |meter, name, counter: Counter| {
            let instrument = meter.u64_observable_counter(name).with_description(help);
            instrument
                .with_callback(move |out| out.observe(counter.get(), &[]))
                .build();
        })
    }

    pub fn float_counter(&self, name: &str, help: &'static str) -> FloatCounter {
        self.add(
            name,
            help,
            FloatCounter::default(),
            |meter, name, counter| {
                let instrument = meter.f64_observable_counter(name).with_description(help);
                instrument
                    .with_callback(move |out| out.observe(counter.get(), &[]))
                    .build();
            },
        )
    }

    pub fn gauge(&self, name: &str, help: &'static str) -> Gauge {
        self.add(name, help, Gauge::default(), |meter, name, gauge: Gauge| {
            let instrument = meter.i64_observable_gauge(name).with_description(help);
            instrument
                .with_callback(move |out| out.observe(gauge.get(), &[]))
                .build();
        })
    }

    pub fn float_gauge(&self, name: &str, help: &'static str) -> FloatGauge {
        self.add(name, help, FloatGauge::default(), |meter, name, gauge| {
            let instrument = meter.f64_observable_gauge(name).with_description(help);
            instrument
                .with_callback(move |out| out.observe(gauge.get(), &[]))
                .build();
        })
    }

    pub fn counters(&self, name: &str, label: &'static str, help: &'static str) -> Counters {
        let by_value = Arc::<Mutex<BTreeMap<&'static str, Counter>>>::default();
        let family = self.add(name, help, Family::default(), |meter, name, _| {
            let by_value = by_value.clone();
            let instrument = meter
                .u64_observable_counter(name)
                .with_description(help)
                .with_callback(move |out| {
                    for (&value, counter) in by_value.lock().expect("no holder panics").iter() {
                        out.observe(counter.get(), &[KeyValue::new(label, value)]);
                    }
                });
            instrument.build();
        });
        Counters {
            label,
            family,
            by_value,
        }
    }

    fn exported_histogram(
        &self,
        name: &str,
        bounds: &[f64],
        help: &'static str,
    ) -> Option<Exported> {
        let instrument = self
            .meter
            .as_ref()?
            .f64_histogram([self.prefix, name].concat());
        Some(
            instrument
                .with_description(help)
                .with_boundaries(bounds.to_vec())
                .build(),
        )
    }

    pub fn histogram(&self, name: &str, bounds: &'static [f64], help: &'static str) -> Histogram {
        let scraped = self.add(name, help, Bounds(bounds).new_metric(), |_, _, _| ());
        Histogram {
            scraped,
            exported: self.exported_histogram(name, bounds, help),
        }
    }

    pub fn histograms(
        &self,
        name: &str,
        label: &'static str,
        bounds: &'static [f64],
        help: &'static str,
    ) -> Histograms {
        let scraped = self.add(
            name,
            help,
            Family::new_with_constructor(Bounds(bounds)),
            |_, _, _| (),
        );
        Histograms {
            label,
            scraped,
            exported: self.exported_histogram(name, bounds, help),
        }
    }
}

/// A counter for each value of one label. The values are constants, which bounds their number.
#[derive(Clone)]
pub struct Counters {
    label: &'static str,
    family: Family<Label, Counter>,
    /// The family's own counters, which it cannot list.
    by_value: Arc<Mutex<BTreeMap<&'static str, Counter>>>,
}

impl Counters {
    fn by_value(&self) -> MutexGuard<'_, BTreeMap<&'static str, Counter>> {
        self.by_value.lock().expect("no holder panics")
    }

    fn create_and_add(&self, value: &'static str, count: u64) {
        let create = || self.family.get_or_create_owned(&[(self.label, value)]);
        self.by_value()
            .entry(value)
            .or_insert_with(create)
            .inc_by(count);
    }

    /// Shows these series from the start, so that a rate or an alert also sees their first rise.
    pub fn starting_with(self, values: &[&'static str]) -> Self {
        values
            .iter()
            .for_each(|value| self.create_and_add(value, 0));
        self
    }

    pub fn add(&self, value: &'static str, count: u64) {
        if count > 0 {
            self.create_and_add(value, count);
        }
    }

    pub fn total(&self) -> u64 {
        self.by_value().values().map(Counter::get).sum()
    }

    pub fn get(&self, value: &'static str) -> u64 {
        self.by_value().get(value).map_or(0, Counter::get)
    }
}

type Exported = opentelemetry::metrics::Histogram<f64>;

#[derive(Clone)]
struct Bounds(&'static [f64]);

impl MetricConstructor<histogram::Histogram> for Bounds {
    fn new_metric(&self) -> histogram::Histogram {
        histogram::Histogram::new(self.0.iter().copied())
    }
}

#[derive(Clone)]
pub struct Histogram {
    scraped: histogram::Histogram,
    exported: Option<Exported>,
}

impl Histogram {
    pub fn observe(&self, value: f64) {
        self.scraped.observe(value);
        self.exported
            .as_ref()
            .inspect(|exported| exported.record(value, &[]));
    }

    /// Records `duration` in seconds.
    pub fn observe_duration(&self, duration: Duration) {
        self.observe(duration.as_secs_f64());
    }

    /// Records a time given in microseconds, in seconds.
    pub fn observe_us(&self, time_us: u64) {
        self.observe(time_us as f64 / 1e6);
    }
}

/// A histogram for each value of one label.
#[derive(Clone)]
pub struct Histograms {
    label: &'static str,
    scraped: Family<Label, histogram::Histogram, Bounds>,
    exported: Option<Exported>,
}

impl Histograms {
    pub fn observe(&self, label_value: &'static str, value: f64) {
        self.scraped
            .get_or_create(&[(self.label, label_value)])
            .observe(value);
        self.exported
            .as_ref()
            .inspect(|exported| exported.record(value, &[KeyValue::new(self.label, label_value)]));
    }
}
