//! Runs the parts of one process, each on a thread, until a signal or until one of them ends.

use anyhow::{Context, anyhow};
use axum::Router;
use std::net::TcpListener;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use throng_runtime::metrics::MetricRegistry;
use throng_runtime::{Readiness, usage};
use throng_telemetry::Telemetry;
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

struct Part {
    name: &'static str,
    stop: CancellationToken,
    thread: JoinHandle<anyhow::Result<()>>,
}

pub(crate) struct Supervisor {
    runtime: Runtime,
    /// Cancelled by a signal, or by a part that ends.
    ending: CancellationToken,
    parts: Vec<Part>,
    telemetry: Telemetry,
    pub(crate) registry: MetricRegistry,
    pub(crate) readiness: Vec<Readiness>,
}

impl Supervisor {
    /// From here on, Ctrl-C and SIGTERM stop the process cleanly. A second one ends it at once.
    /// `service` and `needs_traces` are as for [`Telemetry::start`].
    pub(crate) fn new(service: &'static str, needs_traces: bool) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("http")
            .enable_all()
            .build()?;
        let ending = CancellationToken::new();
        let (mut signals, signalled) = (
            runtime.block_on(async { Signals::listen() })?,
            ending.clone(),
        );
        runtime.spawn(async move {
            signals.next().await;
            signalled.cancel();
            signals.next().await;
            std::process::exit(130);
        });
        let (telemetry, registry) = Telemetry::start(service, needs_traces, runtime.handle())?;
        Ok(Self {
            runtime,
            ending,
            parts: Vec::new(),
            telemetry,
            registry,
            readiness: Vec::new(),
        })
    }

    /// Parts are stopped in the reverse of the order in which they start.
    pub(crate) fn start(
        &mut self,
        name: &'static str,
        run: impl FnOnce(CancellationToken) -> anyhow::Result<()> + Send + 'static,
    ) -> anyhow::Result<()> {
        let (stop, ending) = (CancellationToken::new(), self.ending.clone());
        let its_stop = stop.clone();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| run(its_stop)));
            ending.cancel();
            result.unwrap_or_else(|_| Err(anyhow!("it panicked")))
        })?;
        self.parts.push(Part { name, stop, thread });
        Ok(())
    }

    /// Serves `routes`, the metrics, and the readiness of the services that have been started so far.
    pub(crate) fn serve_http(&self, listener: TcpListener, routes: Router) {
        self.runtime
            .spawn(measure_process(&self.registry, self.readiness.clone()));
        self.runtime.spawn(throng_runtime::serve_http(
            listener,
            self.readiness.clone(),
            self.registry.clone(),
            routes,
        ));
    }

    /// Runs `task` on this thread. Returns none if the process began to end first.
    pub(crate) fn until_ending<T>(&self, task: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(self.ending.run_until_cancelled(task))
    }

    /// Waits for the end, stops every part, and returns the first failure.
    pub(crate) fn finish(self) -> anyhow::Result<()> {
        self.runtime.block_on(self.ending.cancelled());
        tracing::info!("stopping");
        let stop = |Part { name, stop, thread }| {
            stop.cancel();
            thread
                .join()
                .expect("its panic was caught")
                .with_context(|| format!("the {name} failed"))
        };
        let results: Vec<_> = self.parts.into_iter().rev().map(stop).collect();
        self.telemetry.finish();
        // A name lookup for a collector may still be running.
        self.runtime.shutdown_background();
        results.into_iter().collect()
    }
}

fn measure_process(
    registry: &MetricRegistry,
    services: Vec<Readiness>,
) -> impl Future<Output = ()> + use<> {
    let ready = registry.gauge(
        "throng_ready",
        "1 while /readyz answers that the process is ready",
    );
    let cpu_seconds = registry.float_counter("throng_process_cpu_seconds", "User and system time");
    let resident_bytes = registry.gauge("throng_process_resident_bytes", "Memory in use");
    async move {
        loop {
            ready.set(services.iter().all(Readiness::is_ready).into());
            cpu_seconds.inc_by(usage().cpu_us as f64 / 1e6 - cpu_seconds.get());
            resident_bytes.set(usage().resident_bytes as i64);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
