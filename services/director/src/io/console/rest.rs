//! These routes serve tickets and levels over plain HTTP, for backends and engines without gRPC.

use super::error::HttpError;
use crate::io::cluster_view::ClusterView;
use crate::io::director::Director;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use throng_domain::WorldId;
use throng_protocol::Attributes;
use throng_rpc::v1::{Abilities, IssueTicketRequest, Vector3, Visibility};
use tonic::Status;

pub(super) fn routes() -> Router<ClusterView> {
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

impl Id {
    /// Zero if there is none.
    fn number(id: Option<Self>, field: &str) -> Result<u64, Status> {
        match id.unwrap_or(Self::Number(0)) {
            Self::Number(id) => Ok(id),
            Self::Digits(id) => id
                .parse()
                .map_err(|error| Status::invalid_argument(format!("{field}: {error}"))),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AbilityNames {
    names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Point {
    x: f64,
    y: f64,
    z: f64,
}

/// The body of a request for a ticket. Serde's errors quote this type's name.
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
    abilities: Option<AbilityNames>,
    party: Option<Id>,
    #[serde(alias = "viewRangeM")]
    view_range_m: f64,
    #[serde(alias = "isSpectator")]
    is_spectator: bool,
    #[serde(alias = "yawDeg")]
    yaw_deg: Option<f64>,
    mode: String,
}

async fn ticket(State(view): State<ClusterView>, body: Bytes) -> Result<Json<Value>, HttpError> {
    let Json(asked) = Json::<Application>::from_bytes(&body)
        .map_err(|error| Status::invalid_argument(error.body_text()))?;
    let character_id = Id::number(asked.character_id, "character_id")?;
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
        abilities: asked
            .abilities
            .map(|AbilityNames { names }| Abilities { names }),
        party: Id::number(asked.party, "party")?,
        view_range_m: asked.view_range_m,
        is_spectator: asked.is_spectator,
        yaw_deg: asked.yaw_deg,
        mode: asked.mode,
    };
    let issue = |director: Director| async move { director.ticket(request).await };
    let issued = view.on_director(issue).await?;
    Ok(Json(json!({
        "ticket": BASE64_STANDARD.encode(issued.ticket),
        "expires_unix_s": issued.expires_unix_s,
    })))
}

async fn level(
    State(view): State<ClusterView>,
    Path(world): Path<u32>,
) -> Result<Bytes, HttpError> {
    let world = WorldId(world);
    let find =
        |director: Director| async move { director.plan(|game, _| game.baked_level(world)).await };
    let (_, baked) = view.on_director(find).await?;
    Ok(baked)
}
