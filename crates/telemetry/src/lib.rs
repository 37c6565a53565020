//! Exports a process's spans and metrics over OTLP, as the standard `OTEL_*` variables ask.
//!
//! All of it runs on threads of its own. A collector that is slow or dead costs spans, and at most
//! 3 s at exit.

mod environment;
mod feedback;
mod http;
mod losses;
mod metrics;
mod resource;
mod spans;
mod tls;
mod transport;

pub use environment::sampled_share;

use anyhow::Context;
use environment::Signal;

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
    /// Dropping this sender tells the thread that exports spans to finish.
    running: mpsc::Sender<()>,
    /// Each exporting thread holds a clone of this sender until it has finished.
    busy: mpsc::Sender<()>,
    /// Disconnects once every clone of `busy` is dropped.
    finished: mpsc::Receiver<()>,
    registry: MetricRegistry,
}

impl Telemetry {
    /// Starts the exporters, and returns the registry that feeds them. Metrics are exported under
    /// the name `service`. With `needs_traces`, spans are exported even if no collector is named.
    /// gRPC connections live on `runtime`, which must outlast [`Self::finish`].
    pub fn start(
        service: &'static str,
        needs_traces: bool,
        runtime: &Handle,
    ) -> anyhow::Result<(Self, MetricRegistry)> {
        let dropped_points = Counter::default();
        let metric_export = Transport::of(Signal::METRICS, false)?
            .map(|transport| {
                metrics::exporting_provider(service, &transport, runtime, dropped_points.clone())
            })
            .transpose()
            .context("the OTEL_* variables for metrics")?;

        let transport = Transport::of(Signal::TRACES, needs_traces)?;
        let (queue, queued) = transport
            .is_some()
            .then(|| mpsc::sync_channel(QUEUED_SPANS))
            .unzip();
        let registry = MetricRegistry::new(metric_export, queue);
        let help = "Data points of metrics that the collector did not take";
        registry.register_counter("throng_metric_points_dropped", help, dropped_points);

        let (running, stop) = mpsc::channel();
        let (busy, finished) = mpsc::channel();
        if let Some((transport, queued)) = transport.zip(queued) {
            let exporter = spans::BatchExporter::new(&transport, runtime, registry.dropped_spans())
                .context("the OTEL_* variables for traces")?;
            let busy = busy.clone();
            thread::Builder::new().name("spans".into()).spawn(move || {
                exporter.run(&queued, &stop);
                drop(busy);
            })?;
        }
        let telemetry = Self {
            running,
            busy,
            finished,
            registry: registry.clone(),
        };
        Ok((telemetry, registry))
    }

    /// Exports what is left, unless that takes too long.
    pub fn finish(self) {
        let Self {
            running,
            busy,
            finished,
            registry,
        } = self;
        let started = Instant::now();
        drop(running);
        thread::spawn(move || {
            if let Err(error) = registry.finish_export() {
                tracing::warn!(%error, "the last metrics were not exported");
            }
            drop(busy);
        });
        if finished.recv_timeout(FLUSH_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            tracing::warn!(waited = ?started.elapsed(), "stopping before the OTLP collector has taken everything");
        }
    }
}
