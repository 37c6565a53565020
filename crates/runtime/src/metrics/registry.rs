//! Creates a process's metrics, and hands out its tracers.

use super::instruments::{
    Counter, Counters, FloatCounter, FloatGauge, Gauge, Histogram, Histograms,
};
use super::scrape::{Descriptor, Kind, ScrapeReader};
use crate::spans::{Span, Tracer};
use opentelemetry::metrics::{Meter, MeterProvider};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::{MeterProviderBuilder, SdkMeterProvider};
use std::sync::mpsc::SyncSender;

/// Makes a process's metrics and tracers. Clones share the same metrics.
#[derive(Clone)]
pub struct MetricRegistry {
    provider: SdkMeterProvider,
    meter: Meter,
    scrape: ScrapeReader,
    tracer: Tracer,
    prefix: &'static str,
}

/// A registry that exports nothing.
impl Default for MetricRegistry {
    fn default() -> Self {
        Self::new(None, None)
    }
}

impl MetricRegistry {
    /// `export` is a provider that has been given an exporter, if metrics are to be pushed as well
    /// as scraped. Spans go to `spans`, each with the name of its service.
    pub fn new(
        export: Option<MeterProviderBuilder>,
        spans: Option<SyncSender<(&'static str, Span)>>,
    ) -> Self {
        let scrape = ScrapeReader::default();
        let provider = export
            .unwrap_or_default()
            .with_reader(scrape.clone())
            .build();
        let registry = Self {
            meter: provider.meter("throng"),
            provider,
            scrape,
            tracer: Tracer {
                service: "",
                queue: spans,
                dropped: Counter::default(),
            },
            prefix: "",
        };
        let help = "Spans that the collector did not take";
        registry.register_counter("throng_spans_dropped", help, registry.dropped_spans());
        registry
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

    /// The current values of all metrics, in the OpenMetrics text format.
    pub fn text(&self) -> String {
        self.scrape.text()
    }

    /// Exports the metrics one last time, and stops the exporter. [`Self::text`] keeps working.
    pub fn finish_export(&self) -> OTelSdkResult {
        self.provider.shutdown()
    }

    /// Lists a metric on `/metrics`, and returns its full name.
    fn declare(&self, name: &str, help: &'static str, kind: Kind) -> String {
        let name = [self.prefix, name].concat();
        self.scrape.declare(Descriptor {
            name: name.clone(),
            help,
            kind,
        });
        name
    }

    pub fn counter(&self, name: &str, help: &'static str) -> Counter {
        self.register_counter(name, help, Counter::default())
    }

    /// Registers a counter that was needed before there was a registry.
    pub fn register_counter(&self, name: &str, help: &'static str, counter: Counter) -> Counter {
        let source = counter.clone();
        self.meter
            .u64_observable_counter(self.declare(name, help, Kind::Counter))
            .with_description(help)
            .with_callback(move |out| out.observe(source.get(), &[]))
            .build();
        counter
    }

    pub fn float_counter(&self, name: &str, help: &'static str) -> FloatCounter {
        let counter = FloatCounter::default();
        let source = counter.clone();
        self.meter
            .f64_observable_counter(self.declare(name, help, Kind::Counter))
            .with_description(help)
            .with_callback(move |out| out.observe(source.get(), &[]))
            .build();
        counter
    }

    pub fn gauge(&self, name: &str, help: &'static str) -> Gauge {
        let gauge: Gauge = Gauge::default();
        let source = gauge.clone();
        self.meter
            .i64_observable_gauge(self.declare(name, help, Kind::Gauge))
            .with_description(help)
            .with_callback(move |out| out.observe(source.get(), &[]))
            .build();
        gauge
    }

    pub fn float_gauge(&self, name: &str, help: &'static str) -> FloatGauge {
        let gauge = FloatGauge::default();
        let source = gauge.clone();
        self.meter
            .f64_observable_gauge(self.declare(name, help, Kind::Gauge))
            .with_description(help)
            .with_callback(move |out| out.observe(source.get(), &[]))
            .build();
        gauge
    }

    pub fn counters(&self, name: &str, label: &'static str, help: &'static str) -> Counters {
        let counters = Counters::new(label);
        let source = counters.clone();
        self.meter
            .u64_observable_counter(self.declare(name, help, Kind::Counter))
            .with_description(help)
            .with_callback(move |out| source.report(out))
            .build();
        counters
    }

    pub fn histogram(&self, name: &str, bounds: &'static [f64], help: &'static str) -> Histogram {
        let instrument = self
            .meter
            .f64_histogram(self.declare(name, help, Kind::Histogram { bounds }))
            .with_description(help)
            .with_boundaries(bounds.to_vec())
            .build();
        Histogram(instrument)
    }

    pub fn histograms(
        &self,
        name: &str,
        label: &'static str,
        bounds: &'static [f64],
        help: &'static str,
    ) -> Histograms {
        let instrument = self
            .meter
            .f64_histogram(self.declare(name, help, Kind::LabelledHistogram))
            .with_description(help)
            .with_boundaries(bounds.to_vec())
            .build();
        Histograms { label, instrument }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPECTED: &str = r#"# HELP throng_spans_dropped Spans that the collector did not take.
# TYPE throng_spans_dropped counter
throng_spans_dropped_total 0
# HELP t_busy Busy.
# TYPE t_busy counter
t_busy_total 1.5
# HELP t_players Players.
# TYPE t_players gauge
t_players -2
# HELP t_skew Skew.
# TYPE t_skew gauge
t_skew 0.25
# HELP t_moves Moves.
# TYPE t_moves counter
t_moves_total{outcome="late"} 3
# HELP t_rare Rare.
# TYPE t_rare counter
# HELP t_unused Unused.
# TYPE t_unused histogram
t_unused_sum 0.0
t_unused_count 0
t_unused_bucket{le="1.0"} 0
t_unused_bucket{le="+Inf"} 0
# HELP t_calls Calls.
# TYPE t_calls histogram
t_calls_sum{call="get"} 3.0
t_calls_count{call="get"} 2
t_calls_bucket{le="1.0",call="get"} 1
t_calls_bucket{le="+Inf",call="get"} 2
# EOF
"#;

    #[test]
    fn every_scrape_lists_every_metric_even_if_unused_or_after_the_last_export() {
        let registry = MetricRegistry::default().with_prefix("t_");
        registry.float_counter("busy", "Busy").inc_by(1.5);
        registry.gauge("players", "Players").set(-2);
        registry.float_gauge("skew", "Skew").set(0.25);
        registry
            .counters("moves", "outcome", "Moves")
            .add("late", 3);
        registry.counters("rare", "reason", "Rare").add("never", 0);
        registry.histogram("unused", &[1.0], "Unused");
        let calls = registry.histograms("calls", "call", &[1.0], "Calls");
        calls.observe("get", 1.0);
        calls.observe("get", 2.0);

        assert_eq!(registry.text(), EXPECTED);
        registry.finish_export().unwrap();
        assert_eq!(registry.text(), EXPECTED);
    }
}
