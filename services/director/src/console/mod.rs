//! The console over HTTP: the page's files, who may use it, and the calls that the page makes.

mod access;
mod views;

pub use access::Access;

use crate::Overseer;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use std::time::Duration;
use tonic::{Code, Status};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

/// `dev_calls` are served under `/api/dev`.
pub fn routes(overseer: Overseer, access: Access, dev_calls: Option<Router>) -> Router {
    let is_dev = dev_calls.is_some();
    let api = Router::new()
        .route(
            "/world",
            get(move |State(overseer)| async move { Json(views::world(&overseer, is_dev)) }),
        )
        .route("/heights", get(views::heights))
        .route("/cluster", get(views::cluster))
        .route("/characters/{id}", get(views::character))
        .route("/characters/{id}/trace", post(trace))
        .with_state(overseer.clone())
        .nest("/dev", dev_calls.unwrap_or_default())
        .layer(middleware::from_fn_with_state(
            access.clone(),
            access::guard,
        ));
    let public = crate::rest::routes()
        .with_state(overseer)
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

/// A failed call, as plain text.
pub struct Refusal(pub Status);

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self.0.code() {
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::FailedPrecondition | Code::AlreadyExists => StatusCode::CONFLICT,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, throng_rpc::explain(&self.0)).into_response()
    }
}

#[derive(Deserialize)]
struct Watch {
    seconds: f64,
}

async fn trace(
    State(overseer): State<Overseer>,
    Path(id): Path<u64>,
    Json(watch): Json<Watch>,
) -> Result<(), Refusal> {
    let duration = Duration::try_from_secs_f64(watch.seconds);
    Ok(overseer
        .watch(
            id,
            duration.map_err(|error| Status::invalid_argument(format!("seconds: {error}")))?,
        )
        .await?)
}
