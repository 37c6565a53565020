//! Issues the playground's tickets. Each is for a new guest, which counts as a bot, so that it
//! cannot take a real character's place and is not kept.

use super::error::HttpError;
use crate::io::cluster_view::ClusterView;
use crate::io::director::Director;
use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use std::ops::Range;
use throng_rpc::v1::IssueTicketRequest;

/// Far above the ids that games count up to, and exact as JavaScript's numbers.
const GUEST_IDS: Range<u64> = 1 << 48..1 << 49;

#[derive(Deserialize)]
pub(super) struct Guest {
    name: String,
    world: u32,
}

pub(super) async fn ticket(
    State(view): State<ClusterView>,
    Json(guest): Json<Guest>,
) -> Result<Json<Value>, HttpError> {
    let request = IssueTicketRequest {
        character_id: rand::random_range(GUEST_IDS),
        world: guest.world,
        attributes: [("name".to_owned(), guest.name)].into(),
        is_bot: true,
        ..IssueTicketRequest::default()
    };
    let issue = |director: Director| async move { director.ticket(request).await };
    let issued = view.on_director(issue).await?;
    Ok(Json(
        json!({ "ticket": BASE64_STANDARD.encode(issued.ticket) }),
    ))
}
