//! Reads the meter provider on demand, and writes its metrics as OpenMetrics text for `/metrics`.
//!
//! OpenTelemetry's own Prometheus exporters do not write OpenMetrics, and leave out a metric that
//! has no data yet. This reader lists every declared metric, so that an alert sees a histogram's
//! first rise from zero.

use opentelemetry::KeyValue;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::{self, AggregatedMetrics, MetricData, ResourceMetrics};
use opentelemetry_sdk::metrics::reader::MetricReader;
use opentelemetry_sdk::metrics::{InstrumentKind, ManualReader, Pipeline, Temporality};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{
    DescriptorEncoder, EncodeCounterValue, EncodeGaugeValue, MetricEncoder, NoLabelSet, text,
};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

/// What `/metrics` says about a metric even before it has data.
#[derive(Debug)]
pub(super) struct Descriptor {
    pub(super) name: String,
    pub(super) help: &'static str,
    pub(super) kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    Counter,
    Gauge,
    /// Its buckets are shown at zero until the first observation.
    Histogram {
        bounds: &'static [f64],
    },
    LabelledHistogram,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ScrapeReader {
    reader: Arc<ManualReader>,
    descriptors: Arc<Mutex<Vec<Descriptor>>>,
}

impl ScrapeReader {
    pub(super) fn declare(&self, descriptor: Descriptor) {
        let mut descriptors = self.descriptors.lock().expect("no holder panics");
        descriptors.push(descriptor);
    }

    pub(super) fn text(&self) -> String {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self.clone()));
        let mut out = String::new();
        text::encode(&mut out, &registry).expect("the provider outlives its scrapes");
        out
    }
}

/// The provider takes ownership of its readers, so it gets a clone that forwards to the shared one.
impl MetricReader for ScrapeReader {
    fn register_pipeline(&self, pipeline: Weak<Pipeline>) {
        self.reader.register_pipeline(pipeline);
    }

    fn collect(&self, metrics: &mut ResourceMetrics) -> OTelSdkResult {
        self.reader.collect(metrics)
    }

    fn force_flush(&self) -> OTelSdkResult {
        Ok(())
    }

    /// Does nothing, so that `/metrics` answers until the process exits.
    fn shutdown_with_timeout(&self, _: Duration) -> OTelSdkResult {
        Ok(())
    }

    fn temporality(&self, _: InstrumentKind) -> Temporality {
        Temporality::Cumulative
    }
}

impl Collector for ScrapeReader {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut collected = ResourceMetrics::default();
        self.collect(&mut collected).map_err(|_| fmt::Error)?;
        let descriptors = self.descriptors.lock().expect("no holder panics");
        for Descriptor { name, help, kind } in descriptors.iter() {
            let metric_type = match kind {
                Kind::Counter => MetricType::Counter,
                Kind::Gauge => MetricType::Gauge,
                Kind::Histogram { .. } | Kind::LabelledHistogram => MetricType::Histogram,
            };
            let mut out =
                encoder.encode_descriptor(name, &format!("{help}."), None, metric_type)?;
            let metric = collected
                .scope_metrics()
                .flat_map(|scope| scope.metrics())
                .find(|metric| metric.name() == name);
            match (metric.map(data::Metric::data), kind) {
                (Some(AggregatedMetrics::U64(MetricData::Sum(sum))), _) => {
                    encode_counter(&mut out, sum)?
                }
                (Some(AggregatedMetrics::F64(MetricData::Sum(sum))), _) => {
                    encode_counter(&mut out, sum)?
                }
                (Some(AggregatedMetrics::I64(MetricData::Gauge(gauge))), _) => {
                    encode_gauge(&mut out, gauge)?
                }
                (Some(AggregatedMetrics::F64(MetricData::Gauge(gauge))), _) => {
                    encode_gauge(&mut out, gauge)?
                }
                (Some(AggregatedMetrics::F64(MetricData::Histogram(histogram))), _) => {
                    encode_histogram(&mut out, histogram)?
                }
                (None, Kind::Histogram { bounds }) => {
                    let empty = buckets(bounds.iter().copied(), std::iter::repeat(0));
                    out.encode_histogram::<NoLabelSet>(0.0, 0, &empty, None)?;
                }
                // A labelled metric has no series until it is first used.
                _ => {}
            }
        }
        Ok(())
    }
}

fn encode_counter<T: EncodeCounterValue + Copy>(
    out: &mut MetricEncoder,
    sum: &data::Sum<T>,
) -> fmt::Result {
    for point in sum.data_points() {
        let labels = labels(point.attributes());
        out.encode_family(&labels)?
            .encode_counter::<NoLabelSet, _, u64>(&point.value(), None)?;
    }
    Ok(())
}

fn encode_gauge<T: EncodeGaugeValue + Copy>(
    out: &mut MetricEncoder,
    gauge: &data::Gauge<T>,
) -> fmt::Result {
    for point in gauge.data_points() {
        let labels = labels(point.attributes());
        out.encode_family(&labels)?.encode_gauge(&point.value())?;
    }
    Ok(())
}

fn encode_histogram(out: &mut MetricEncoder, histogram: &data::Histogram<f64>) -> fmt::Result {
    for point in histogram.data_points() {
        let buckets = buckets(point.bounds(), point.bucket_counts());
        let labels = labels(point.attributes());
        out.encode_family(&labels)?.encode_histogram::<NoLabelSet>(
            point.sum(),
            point.count(),
            &buckets,
            None,
        )?;
    }
    Ok(())
}

/// Pairs each upper bound with its count. The last bucket has no bound.
fn buckets(
    bounds: impl Iterator<Item = f64>,
    counts: impl Iterator<Item = u64>,
) -> Vec<(f64, u64)> {
    bounds.chain([f64::INFINITY]).zip(counts).collect()
}

fn labels<'a>(attributes: impl Iterator<Item = &'a KeyValue>) -> Vec<(&'a str, Cow<'a, str>)> {
    attributes
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}
