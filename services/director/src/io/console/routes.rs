//! `routes` serves the console's files, and the calls that its page and backends make.

use super::access::{self, Access};
use super::error::HttpError;
use super::{navmesh, rest, solids, views, worlds};
use crate::io::cluster_view::ClusterView;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use std::time::Duration;
use throng_domain::CharacterId;
use tonic::Status;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

/// `dev_calls` are served under `/api/dev`.
pub fn routes(view: ClusterView, access: Access, dev_calls: Option<Router>) -> Router {
    let is_dev = dev_calls.is_some();
    let api = Router::new()
        .route(
            "/world",
            get(move |view, shown| views::world(view, shown, is_dev)),
        )
        .route("/worlds", get(worlds::list))
        .route("/heights", get(views::heights))
        .route("/navmesh", get(navmesh::polygons))
        .route("/solids", get(solids::in_square))
        .route("/cluster", get(views::cluster))
        .route("/characters/{id}", get(views::character))
        .route("/characters/{id}/trace", post(trace))
        .with_state(view.clone())
        .nest("/dev", dev_calls.unwrap_or_default())
        .layer(middleware::from_fn_with_state(
            access.clone(),
            access::guard,
        ));
    let public = rest::routes()
        .with_state(view)
        .layer(middleware::from_fn_with_state(access, access::guard));
    Router::new()
        .route("/", get(async || file("index.html")))
        .route(
            "/console/{name}",
            get(async |Path(name): Path<String>| file(&name)),
        )
        .nest("/api", api)
        .nest("/v1", public)
}

fn file(name: &str) -> Response {
    let Some(file) = FILES.get_file(name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; frame-ancestors 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, file.contents()).into_response()
}

#[derive(Deserialize)]
struct TraceRequest {
    seconds: f64,
}

async fn trace(
    State(view): State<ClusterView>,
    Path(id): Path<u64>,
    Json(request): Json<TraceRequest>,
) -> Result<(), HttpError> {
    let duration = Duration::try_from_secs_f64(request.seconds);
    let duration =
        duration.map_err(|error| Status::invalid_argument(format!("seconds: {error}")))?;
    Ok(view.start_trace(CharacterId(id), duration).await?)
}
