//! Exports a process's spans and metrics over OTLP, as the standard `OTEL_*` variables ask.
//!
//! All of it runs on threads of its own. A collector that is slow or dead costs spans, and at most 3 s at exit.

mod environment;
mod spans;

pub use environment::sampled_share;

use anyhow::Context;
use environment::{Signal, Transport};
use opentelemetry::KeyValue;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_otlp::{MetricExporter, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};
use throng_runtime::metrics::Registry;
use tokio::runtime::Handle;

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

fn resource(service: &'static str) -> Resource {
    let own = [
        KeyValue::new("service.version", env!("CARGO_PKG_VERSION")),
        KeyValue::new("service.instance.id", format!("{:08x}", throng_runtime::usage().process)),
    ];
    let from_environment = Resource::builder().build();
    let asked = from_environment.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let name = environment::variable("OTEL_SERVICE_NAME").unwrap_or(service.to_owned());
    Resource::builder_empty().with_attributes(own).with_attributes(asked).with_service_name(name).build()
}

fn meters(service: &'static str, transport: Transport, runtime: &Handle) -> anyhow::Result<SdkMeterProvider> {
    let exporter = match transport {
        Transport::Http => MetricExporter::builder().with_http().build(),
        Transport::Grpc(tls) => {
            let _inside = runtime.enter();
            tls.into_iter().fold(MetricExporter::builder().with_tonic(), WithTonicConfig::with_tls_config).build()
        }
    };
    Ok(SdkMeterProvider::builder().with_periodic_exporter(exporter?).with_resource(resource(service)).build())
}

impl Telemetry {
    /// Metrics are exported as those of `service`. With `needs_traces`, spans are exported even if no collector is
    /// named. gRPC connections live on `runtime`, which must outlast [`Self::finish`].
    pub fn start(service: &'static str, needs_traces: bool, runtime: &Handle) -> anyhow::Result<(Self, Registry)> {
        let meters = Signal::METRICS.transport(false)?.map(|transport| meters(service, transport, runtime));
        let meters = meters.transpose().context("the OTEL_* variables for metrics")?;
        let meter = meters.as_ref().map(|meters| meters.meter("throng"));
        let ((running, stop), finished) = (mpsc::channel(), mpsc::channel());
        let Some(transport) = Signal::TRACES.transport(needs_traces)? else {
            return Ok((Self { running, finished, meters }, Registry::new(meter, None)));
        };
        let (queue, queued) = mpsc::sync_channel(QUEUED_SPANS);
        let registry = Registry::new(meter, Some(queue));
        let courier = spans::Courier::new(transport, runtime, registry.dropped_spans());
        let (courier, is_busy) = (courier.context("the OTEL_* variables for traces")?, finished.0.clone());
        thread::Builder::new().name("spans".into()).spawn(move || {
            courier.run(&queued, &stop);
            drop(is_busy);
        })?;
        Ok((Self { running, finished, meters }, registry))
    }

    /// Exports what is left, unless that takes too long.
    pub fn finish(self) {
        let (Self { running, finished: (is_busy, finished), meters }, started) = (self, Instant::now());
        drop(running);
        thread::spawn(move || {
            _ = meters.map(|meters| meters.shutdown());
            drop(is_busy);
        });
        if finished.recv_timeout(FLUSH_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!(waited = ?started.elapsed(), "stopping before the OTLP collector has taken everything");
        }
    }
}
