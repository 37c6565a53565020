//! The game's backend resolves each shot with the two fields of a `Rewind`, and keeps the scores.

use crate::cases::{DISTANCES_M, MODES, TARGETS, Volley, shooter_id};
use crate::cluster::Api;
use anyhow::{Context, anyhow};
use std::collections::BTreeMap;
use throng_client::Vec3;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    CastRequest, CharacterIds, Event, EventKind, QueryRequest, Rewind, Sweep, WatchRequest,
    WatchResponse,
};
use tonic::Streaming;

/// The centre of a character of the usual size, from its feet.
const CENTRE: Vec3 = Vec3::new(0.0, 0.88, 0.0);

#[derive(Clone, Copy, Default)]
pub(crate) struct Score {
    pub(crate) shots: u32,
    pub(crate) hits: u32,
    /// The distance from where the target was drawn to where a rewound query finds it. Infinite if
    /// that finds nothing.
    pub(crate) largest_miss_m: f64,
}

/// By shooter and target.
pub(crate) type Scores = BTreeMap<(u64, u64), Score>;

pub(crate) async fn watch(api: &mut Api) -> anyhow::Result<Streaming<WatchResponse>> {
    Ok(api
        .watch(WatchRequest {
            kinds: vec![EventKind::Action.into()],
            ..Default::default()
        })
        .await?
        .into_inner())
}

/// Returns only if something fails.
pub(crate) async fn resolve_shots(
    mut api: Api,
    mut events: Streaming<WatchResponse>,
    scores: &mut Scores,
) -> anyhow::Error {
    loop {
        let response = match events.message().await {
            Ok(Some(response)) => response,
            Ok(None) => return anyhow!("the stream of events has ended"),
            Err(status) => return status.into(),
        };
        for event in response.events {
            if let Err(error) = resolve_volley(&mut api, event, scores).await {
                return error;
            }
        }
    }
}

/// A ray that passes through everyone but its target, since they share a lane.
fn ray(feet: Vec3, target: u64, drawn: Vec3) -> Sweep {
    let mut ignored_character_ids: Vec<_> = TARGETS
        .iter()
        .map(|other| other.id)
        .filter(|&id| id != target)
        .collect();
    for distance_m in DISTANCES_M {
        ignored_character_ids.extend((0..MODES.len()).map(|mode| shooter_id(distance_m, mode)));
    }
    let from = feet + CENTRE;
    let to = drawn + CENTRE + (drawn - feet).normalize();
    Sweep {
        from: Some(from.to_array().into()),
        to: Some(to.to_array().into()),
        ignored_character_ids,
        ..Sweep::default()
    }
}

async fn resolve_volley(api: &mut Api, event: Event, scores: &mut Scores) -> anyhow::Result<()> {
    let action = event.action.context("an event has no action")?;
    let volley: Volley = serde_json::from_slice(&action.payload)?;
    let rewind = Some(Rewind {
        character_id: event.character_id,
        view_time_us: action.view_time_us,
    });
    let sweeps = volley
        .targets
        .iter()
        .map(|&(target, drawn)| ray(volley.feet, target, drawn))
        .collect();
    let hits = api
        .cast(CastRequest {
            sweeps,
            rewind,
            ..Default::default()
        })
        .await?
        .into_inner()
        .hits;
    let character_ids = volley.targets.iter().map(|&(target, _)| target).collect();
    let choice = Some(Choice::Ids(CharacterIds { character_ids }));
    let found = api
        .query(QueryRequest {
            choice,
            rewind,
            ..Default::default()
        })
        .await?
        .into_inner()
        .characters;
    for ((target, drawn), hit) in volley.targets.into_iter().zip(hits) {
        let place = found
            .iter()
            .find(|character| character.character_id == target)
            .and_then(|it| it.position);
        let miss_m = place.map_or(f64::INFINITY, |place| {
            drawn.distance(place.to_array().into())
        });
        let score = scores.entry((event.character_id, target)).or_default();
        score.shots += 1;
        score.hits += u32::from(hit.character_id == target);
        score.largest_miss_m = score.largest_miss_m.max(miss_m);
    }
    Ok(())
}
