//! Runs each service of a process on its own thread, until a signal comes or one of them ends.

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

/// The thread of one service or load test.
struct Worker {
    name: &'static str,
    stop: CancellationToken,
    thread: JoinHandle<anyhow::Result<()>>,
}

pub(crate) struct Supervisor {
    runtime: Runtime,
    /// Cancelled by a signal, or by a worker that ends.
    shutdown: CancellationToken,
    workers: Vec<Worker>,
    telemetry: Telemetry,
    pub(crate) registry: MetricRegistry,
    pub(crate) readiness: Vec<Readiness>,
}

impl Supervisor {
    /// From here on, Ctrl-C and SIGTERM stop the process cleanly. A second signal ends it at once.
    /// `service` and `needs_traces` are as for [`Telemetry::start`].
    pub(crate) fn new(service: &'static str, needs_traces: bool) -> anyhow::Result<Self> {
        // Each gateway shard has a stream to each host, and the usual soft limit is only 1,024.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("http")
            .enable_all()
            .build()?;
        let shutdown = CancellationToken::new();
        let mut signals = runtime.block_on(async { Signals::listen() })?;
        let signalled = shutdown.clone();
        runtime.spawn(async move {
            signals.next().await;
            signalled.cancel();
            signals.next().await;
            std::process::exit(130);
        });
        let (telemetry, registry) = Telemetry::start(service, needs_traces, runtime.handle())?;
        Ok(Self {
            runtime,
            shutdown,
            workers: Vec::new(),
            telemetry,
            registry,
            readiness: Vec::new(),
        })
    }

    /// Starts a worker. Workers are stopped in the reverse of the order in which they start.
    pub(crate) fn start(
        &mut self,
        name: &'static str,
        run: impl FnOnce(CancellationToken) -> anyhow::Result<()> + Send + 'static,
    ) -> anyhow::Result<()> {
        let stop = CancellationToken::new();
        let shutdown = self.shutdown.clone();
        let worker_stop = stop.clone();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| run(worker_stop)));
            shutdown.cancel();
            result.unwrap_or_else(|_| Err(anyhow!("it panicked")))
        })?;
        self.workers.push(Worker { name, stop, thread });
        Ok(())
    }

    pub(crate) fn start_director(
        &mut self,
        service: throng_director::Service,
    ) -> anyhow::Result<()> {
        self.readiness.push(service.readiness.clone());
        self.start("director", |stop| throng_director::run(service, stop))
    }

    pub(crate) fn start_zone(&mut self, service: throng_zone::Service) -> anyhow::Result<()> {
        self.readiness.push(service.readiness.clone());
        self.start("zone host", |stop| throng_zone::run(service, stop))
    }

    pub(crate) fn start_gateway(&mut self, service: throng_gateway::Service) -> anyhow::Result<()> {
        self.readiness.push(service.readiness.clone());
        self.start("gateway", |stop| throng_gateway::run(service, stop))
    }

    /// Serves `routes`, the metrics, and the readiness of the services that have been started so
    /// far.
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

    /// Runs `task` on this thread. Returns `None` if shutdown begins first.
    pub(crate) fn until_shutdown<T>(&self, task: impl Future<Output = T>) -> Option<T> {
        self.runtime
            .block_on(self.shutdown.run_until_cancelled(task))
    }

    /// Waits for shutdown to begin, stops every worker, and returns the first failure.
    pub(crate) fn finish(self) -> anyhow::Result<()> {
        self.runtime.block_on(self.shutdown.cancelled());
        tracing::info!("stopping");
        let mut results = Vec::new();
        for Worker { name, stop, thread } in self.workers.into_iter().rev() {
            stop.cancel();
            let result = thread.join().expect("its panic was caught");
            results.push(result.with_context(|| format!("the {name} failed")));
        }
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
            cpu_seconds.inc_by(usage().cpu_time.as_secs_f64() - cpu_seconds.get());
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
