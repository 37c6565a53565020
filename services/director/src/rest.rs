//! Tickets and levels over plain HTTP, for backends and engines without gRPC.

use crate::Overseer;
use crate::api::Api;
use crate::console::Refusal;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use throng_protocol::Attributes;
use throng_rpc::v1::{IssueTicketRequest, Vector3, Visibility};
use tonic::Status;

pub(crate) fn routes() -> Router<Overseer> {
    Router::new()
        .route("/tickets", post(ticket))
        .route("/worlds/{world}/level", get(level))
}

/// JavaScript's numbers cannot hold every id.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a whole number, or its digits as a string")]
enum Id {
    Number(u64),
    Digits(String),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Point {
    x: f64,
    y: f64,
    z: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Application {
    #[serde(alias = "characterId")]
    character_id: Option<Id>,
    world: u32,
    position: Option<Point>,
    relocate: bool,
    profile: String,
    attributes: Attributes,
    visibility: Option<String>,
    team: u32,
}

/// The store's connection belongs to the director's own runtime.
async fn on_director<T: Send + 'static, F>(
    overseer: &Overseer,
    call: impl FnOnce(Api) -> F,
) -> Result<T, Status>
where
    F: Future<Output = Result<T, Status>> + Send + 'static,
{
    let (api, runtime) = overseer
        .api
        .get()
        .ok_or_else(|| Status::unavailable("the director is starting"))?;
    runtime
        .spawn(call(api.clone()))
        .await
        .or(Err(Status::unavailable("the director is stopping")))?
}

async fn ticket(State(overseer): State<Overseer>, body: Bytes) -> Result<Json<Value>, Refusal> {
    let Json(asked) = Json::<Application>::from_bytes(&body)
        .map_err(|error| Status::invalid_argument(error.body_text()))?;
    let character_id = match asked.character_id.unwrap_or(Id::Number(0)) {
        Id::Number(id) => id,
        Id::Digits(id) => id
            .parse()
            .map_err(|error| Status::invalid_argument(format!("character_id: {error}")))?,
    };
    let visibility = asked.visibility.map_or(0, |name| {
        let name = format!(
            "VISIBILITY_{}",
            name.to_uppercase().trim_start_matches("VISIBILITY_")
        );
        Visibility::from_str_name(&name).map_or(-1, i32::from)
    });
    let Application {
        world,
        relocate,
        profile,
        attributes,
        team,
        ..
    } = asked;
    let position = asked.position.map(|Point { x, y, z }| Vector3 { x, y, z });
    let request = IssueTicketRequest {
        character_id,
        world,
        position,
        relocate,
        profile,
        attributes,
        visibility,
        team,
        is_bot: false,
    };
    let issued = on_director(&overseer, |api| async move { api.ticket(request).await }).await?;
    Ok(Json(
        json!({"ticket": BASE64_STANDARD.encode(issued.ticket), "expires_unix_s": issued.expires_unix_s}),
    ))
}

async fn level(State(overseer): State<Overseer>, Path(world): Path<u32>) -> Result<Bytes, Refusal> {
    Ok(on_director(&overseer, |api| async move {
        api.plan(|game, _| game.level(world)).await
    })
    .await?
    .baked)
}
