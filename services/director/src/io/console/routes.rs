//! `routes` serves the pages' files, and the calls that the pages and backends make.

use super::access::{self, Access};
use super::error::HttpError;
use super::{files, navmesh, play, rest, solids, views, worlds};
use crate::io::cluster_view::ClusterView;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde::Deserialize;
use std::time::Duration;
use throng_domain::CharacterId;
use tonic::Status;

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
        .route("/play", post(play::ticket))
        .with_state(view.clone())
        .nest("/dev", dev_calls.unwrap_or_default())
        .layer(middleware::from_fn_with_state(
            access.clone(),
            access::guard,
        ));
    let public = rest::routes()
        .with_state(view)
        .layer(middleware::from_fn_with_state(access, access::guard));
    files::routes().nest("/api", api).nest("/v1", public)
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
