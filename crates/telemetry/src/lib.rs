//! Exports a process's spans and metrics over OTLP, as the standard `OTEL_*` variables ask.
//!
//! All of it runs on threads of its own. A collector that is slow or dead costs spans, and at most 3 s at exit.

mod environment;
mod feedback;
mod http;
mod losses;
mod metrics;
mod spans;
mod tls;
mod transport;

pub use environment::sampled_share;

use anyhow::Context;
use environment::Signal;
use opentelemetry::KeyValue;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::resource::{
    EnvResourceDetector, ResourceDetector, TelemetryResourceDetector,
};
use percent_encoding::percent_decode_str;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};
use throng_runtime::metrics::{Counter, MetricRegistry};
use tokio::runtime::Handle;
use transport::Transport;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);
/// Several seconds of spans at thousands of traced moves a second.
const QUEUED_SPANS: usize = 32_768;

pub struct Telemetry {
    /// Dropping it tells the thread that exports spans to finish.
    running: mpsc::Sender<()>,
    /// It closes once every exporter has finished.
    finished: (mpsc::Sender<()>, mpsc::Receiver<()>),
    meters: Option<SdkMeterProvider>,
}

/// `OTEL_SERVICE_NAME` beats `OTEL_RESOURCE_ATTRIBUTES`, which beats what the process knows of itself.
fn resource(service: &'static str) -> Resource {
    let own = [
        KeyValue::new("service.name", service),
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new(
            "service.instance.id",
            format!("{:08x}", throng_runtime::usage().process),
        ),
    ];
    let mut resource = Resource::builder_empty()
        .with_detector(Box::new(TelemetryResourceDetector))
        .with_attributes(own);
    // The specification has these percent-encoded, and the library leaves them so.
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    for (key, value) in &EnvResourceDetector::new().detect() {
        resource =
            resource.with_attribute(KeyValue::new(decode(key.as_str()), decode(&value.as_str())));
    }
    if let Some(name) = environment::variable("OTEL_SERVICE_NAME") {
        resource = resource.with_service_name(name);
    }
    resource.build()
}

impl Telemetry {
    /// Metrics are exported as those of `service`. With `needs_traces`, spans are exported even if no collector is
    /// named. gRPC connections live on `runtime`, which must outlast [`Self::finish`].
    pub fn start(
        service: &'static str,
        needs_traces: bool,
        runtime: &Handle,
    ) -> anyhow::Result<(Self, MetricRegistry)> {
        let dropped_points = Counter::default();
        let meters = Transport::of(Signal::METRICS, false)?.map(|transport| {
            metrics::provider(service, &transport, runtime, dropped_points.clone())
        });
        let meters = meters
            .transpose()
            .context("the OTEL_* variables for metrics")?;
        let meter = meters.as_ref().map(|meters| meters.meter("throng"));
        let ((running, stop), finished) = (mpsc::channel(), mpsc::channel());
        let transport = Transport::of(Signal::TRACES, needs_traces)?;
        let (queue, queued) = transport
            .is_some()
            .then(|| mpsc::sync_channel(QUEUED_SPANS))
            .unzip();
        let registry = MetricRegistry::new(meter, queue);
        let help = "Data points of metrics that the collector did not take";
        registry.register_counter("throng_metric_points_dropped", help, dropped_points);
        let Some((transport, queued)) = transport.zip(queued) else {
            return Ok((
                Self {
                    running,
                    finished,
                    meters,
                },
                registry,
            ));
        };
        let courier = spans::Courier::new(&transport, runtime, registry.dropped_spans());
        let (courier, is_busy) = (
            courier.context("the OTEL_* variables for traces")?,
            finished.0.clone(),
        );
        thread::Builder::new().name("spans".into()).spawn(move || {
            courier.run(&queued, &stop);
            drop(is_busy);
        })?;
        Ok((
            Self {
                running,
                finished,
                meters,
            },
            registry,
        ))
    }

    /// Exports what is left, unless that takes too long.
    pub fn finish(self) {
        let (
            Self {
                running,
                finished: (is_busy, finished),
                meters,
            },
            started,
        ) = (self, Instant::now());
        drop(running);
        thread::spawn(move || {
            if let Some(Err(error)) = meters.map(|meters| meters.shutdown()) {
                tracing::warn!(%error, "the last metrics were not exported");
            }
            drop(is_busy);
        });
        if finished.recv_timeout(FLUSH_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!(waited = ?started.elapsed(), "stopping before the OTLP collector has taken everything");
        }
    }
}
