//! `/healthz`, `/readyz` and `/metrics`.

use crate::Readiness;
use crate::metrics::Registry;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use std::io;
use std::sync::Arc;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Serves until it is dropped. The process is ready when all of its `services` are.
pub async fn serve_http(
    listener: std::net::TcpListener,
    services: Vec<Readiness>,
    registry: Registry,
) -> io::Result<()> {
    let registry = Arc::new(registry);
    let ready = move || async move {
        let waits: String = services.iter().map(Readiness::explain).collect();
        if waits.is_empty() { (StatusCode::OK, "ready\n".to_owned()) } else { (StatusCode::SERVICE_UNAVAILABLE, waits) }
    };
    let metrics = move || async move {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string grows as needed");
        ([(header::CONTENT_TYPE, OPEN_METRICS)], text)
    };
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    listener.set_nonblocking(true)?;
    axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
}
