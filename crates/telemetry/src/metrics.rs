//! Exports metrics to the collector periodically, and counts the data points that are lost.

use crate::losses::{Losses, Warning};
use crate::resource::resource;
use crate::transport::Transport;
use opentelemetry_otlp::MetricExporter;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData, ResourceMetrics};
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use opentelemetry_sdk::metrics::{MeterProviderBuilder, SdkMeterProvider, Temporality};
use std::time::Duration;
use throng_runtime::metrics::Counter;
use tokio::runtime::Handle;

struct Exporter {
    inner: MetricExporter,
    losses: Losses,
}

/// Sets up a meter provider that exports over `transport`. The metric registry builds it.
pub(crate) fn exporting_provider(
    service: &'static str,
    transport: &Transport,
    runtime: &Handle,
    dropped: Counter,
) -> anyhow::Result<MeterProviderBuilder> {
    let inner = if transport.is_grpc() {
        let _inside = runtime.enter();
        transport
            .set_up_grpc(MetricExporter::builder().with_tonic())
            .build()?
    } else {
        transport
            .set_up_http(MetricExporter::builder().with_http())?
            .build()?
    };
    let exporter = Exporter {
        inner,
        losses: Losses::new(transport, dropped),
    };
    Ok(SdkMeterProvider::builder()
        .with_periodic_exporter(exporter)
        .with_resource(resource(service)))
}

fn count_points<T>(data: &MetricData<T>) -> usize {
    match data {
        MetricData::Gauge(gauge) => gauge.data_points().count(),
        MetricData::Sum(sum) => sum.data_points().count(),
        MetricData::Histogram(histogram) => histogram.data_points().count(),
        MetricData::ExponentialHistogram(histogram) => histogram.data_points().count(),
    }
}

impl PushMetricExporter for Exporter {
    /// A failure is reported here, since the SDK would only log it, at every attempt.
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        let mut points = 0;
        for metric in metrics.scope_metrics().flat_map(|scope| scope.metrics()) {
            points += match metric.data() {
                AggregatedMetrics::F64(data) => count_points(data),
                AggregatedMetrics::U64(data) => count_points(data),
                AggregatedMetrics::I64(data) => count_points(data),
            };
        }
        self.losses
            .track(points as u64, self.inner.export(metrics))
            .await;
        match self.losses.due_warning() {
            Some(Warning { dropped: 0, cause }) => {
                tracing::warn!(cause, "the OTLP collector warns about metrics")
            }
            Some(Warning { dropped, cause }) => {
                tracing::warn!(
                    points = dropped,
                    cause,
                    "the OTLP collector has missed metrics"
                );
            }
            None => {}
        }
        Ok(())
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(timeout)
    }

    fn temporality(&self) -> Temporality {
        self.inner.temporality()
    }
}
