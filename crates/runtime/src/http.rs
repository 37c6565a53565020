//! Serves the probes `/healthz`, `/readyz` and `/servingz`, and `/metrics`.

use crate::metrics::MetricRegistry;
use crate::readiness::Readiness;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use std::io;
use std::net::SocketAddr;
use throng_rpc::{Connection, Listener, Protocol};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct Connections(Listener);

impl axum::serve::Listener for Connections {
    type Io = Box<dyn Connection>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        self.0.accept().await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// Serves until it is dropped, with TLS if the process has a certificate.
/// The process is ready when all of its `services` are.
pub async fn serve_http(
    listener: std::net::TcpListener,
    services: Vec<Readiness>,
    registry: MetricRegistry,
    more_routes: Router,
) -> io::Result<()> {
    let probed = services.clone();
    let serving = move || async move {
        if probed.iter().all(Readiness::is_serving) {
            (StatusCode::OK, "serving\n".to_owned())
        } else {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                probed.iter().map(Readiness::explain).collect(),
            )
        }
    };
    let ready = move || async move {
        let waits: String = services.iter().map(Readiness::explain).collect();
        if waits.is_empty() {
            (StatusCode::OK, "ready\n".to_owned())
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, waits)
        }
    };
    let metrics = move || async move { ([(header::CONTENT_TYPE, OPEN_METRICS)], registry.text()) };
    let routes = more_routes
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/servingz", get(serving))
        .route("/metrics", get(metrics));
    axum::serve(
        Connections(Listener::new(listener, Protocol::Http1)?),
        routes,
    )
    .await
}
