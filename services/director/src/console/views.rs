//! What the page shows, in the shapes of `console/types.js`.

use super::Refusal;
use crate::Overseer;
use crate::overseer::Dossier;
use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use throng_movement::{Cache, Vec3, WORLD_EXTENT_M, top_height_m};
use throng_protocol::Pose;
use throng_rpc::cluster::{Incident, Member, Role, Span, ZoneSurvey};
use throng_rpc::v1::Vector3;
use throng_runtime::now_us;
use tonic::Status;

const TILE_CELLS: u32 = 128;

pub(super) fn world(overseer: &Overseer, is_dev: bool) -> Value {
    let (world, info) = (&overseer.definition.world, overseer.definition.info);
    json!({
        "is_dev": is_dev, "zone_size_m": info.zone_size_m, "view_radius_m": info.view_radius_m, "tick_hz": info.tick_hz,
        "min": world.bounds().min, "max": world.bounds().max, "spawn": world.spawn_point(0), "water": world.water(),
    })
}

#[derive(Deserialize)]
pub(super) struct Square {
    x: f64,
    z: f64,
    side_m: f64,
}

/// Row after row along z, as little-endian `f32`. A hole is NaN.
pub(super) async fn heights(
    State(overseer): State<Overseer>,
    Query(square): Query<Square>,
) -> Result<Vec<u8>, Refusal> {
    let Square { x, z, side_m } = square;
    if ![x, z, side_m]
        .iter()
        .all(|length_m| length_m.abs() <= 4.0 * WORLD_EXTENT_M)
    {
        return Err(Status::invalid_argument("x, z or side_m is out of range").into());
    }
    let sample = move || {
        let (mut cache, centre) = (Cache::default(), |cell| {
            (f64::from(cell) + 0.5) * side_m / f64::from(TILE_CELLS)
        });
        let points = (0..TILE_CELLS * TILE_CELLS)
            .map(|cell| [x + centre(cell % TILE_CELLS), z + centre(cell / TILE_CELLS)]);
        let heights_m =
            points.map(|point| top_height_m(&overseer.definition.world, &mut cache, point));
        heights_m
            .flat_map(|height_m| (height_m.unwrap_or(f64::NAN) as f32).to_le_bytes())
            .collect()
    };
    Ok(tokio::task::spawn_blocking(sample)
        .await
        .map_err(|error| Status::internal(error.to_string()))?)
}

pub(super) async fn cluster(State(overseer): State<Overseer>) -> Json<Value> {
    let (surveys, time_us) = (overseer.survey().await, now_us());
    let member = |member: &Member| {
        let (usage, role) = (member.usage.unwrap_or_default(), member.role());
        json!({
            "id": member.id, "role": role.as_str_name().trim_start_matches("ROLE_").to_lowercase(),
            "address": member.address, "players": member.players, "max_players": member.max_players,
            "threads": member.threads, "cpu_share": usage.cores, "resident_bytes": usage.resident_bytes,
            "is_answering": role != Role::ZoneHost || matches!(surveys.get(&member.id), Some(Some(_))),
        })
    };
    let zone = |host: u32, survey: &ZoneSurvey| {
        // JavaScript's numbers cannot hold every id.
        let (zone, ids) = (
            survey.zone.unwrap_or_default(),
            Vec::from_iter(survey.characters.iter().map(u64::to_string)),
        );
        json!({
            "x": zone.x, "z": zone.z, "host": host, "characters": ids.len(), "ids": ids, "feet_cm": survey.feet_cm,
            "busy_share": f64::from(survey.busy_us_per_s) / 1e6,
        })
    };
    let zones = surveys.iter().flat_map(|(&host, survey)| {
        survey
            .iter()
            .flat_map(|all| &all.zones)
            .map(move |one| zone(host, one))
    });
    let platforms =
        (0..).map_while(|platform| overseer.definition.world.platform_pose(platform, time_us));
    Json(json!({
        "time_us": time_us,
        "members": Value::from_iter(overseer.topology.borrow().members.iter().map(member)),
        "zones": Value::from_iter(zones),
        "platforms": Value::from_iter(platforms.map(|pose| json!({"feet": pose.pivot}))),
    }))
}

pub(super) async fn character(
    State(overseer): State<Overseer>,
    Path(id): Path<u64>,
) -> Result<Json<Value>, Refusal> {
    let Dossier { known, owner, .. } = overseer.inspect(id).await;
    if owner.is_none() && known.incidents.is_empty() && known.spans.is_empty() {
        return Err(Status::not_found(format!("nothing is known of character {id}")).into());
    }
    let state = known.ghost.and_then(|ghost| {
        let (pose, epoch, zone) = (Pose::decode(&ghost.pose).ok()?, ghost.epoch?, known.zone?);
        let mut profiles = overseer.definition.world.rules().profiles.keys();
        Some(json!({
            "feet": pose.feet(), "velocity": pose.velocity(), "mode": pose.mode.label(), "is_crouched": pose.is_crouched,
            "profile": pose.profile.checked_sub(1).and_then(|index| profiles.nth(index.into())).map_or("", String::as_str),
            "zone": [zone.x, zone.z], "host": owner, "gateway": epoch.gateway, "resumes": epoch.resume, "hop": epoch.hop,
        }))
    });
    let link = known.link.filter(|_| owner.is_some());
    Ok(Json(json!({
        "id": id.to_string(),
        "state": state,
        "link": link.map(|link| json!({"round_trip_ms": f64::from(link.round_trip_us) / 1e3, "loss": link.loss})),
        "corrections": Value::from_iter(known.incidents.iter().map(correction)),
        "traces": traces(&known.spans),
    })))
}

fn correction(
    Incident {
        time_us,
        reason,
        explanation,
        from,
        to,
        ..
    }: &Incident,
) -> Value {
    let [from, to] =
        [from, to].map(|point| point.map_or(Vec3::ZERO, |Vector3 { x, y, z }| Vec3::new(x, y, z)));
    json!({"time_us": time_us, "reason": reason, "distance_m": from.distance(to), "explanation": explanation})
}

/// Those whose root has ended, newest first.
fn traces(spans: &[Span]) -> Value {
    let mut by_trace = BTreeMap::<_, Vec<_>>::new();
    for span in spans {
        let trace = span.trace.unwrap_or_default();
        by_trace.entry((trace.began_us, trace.id())).or_default().push(json!({
            "id": span.id.to_string(), "parent": (trace.parent != 0).then(|| trace.parent.to_string()),
            "service": span.service, "name": span.name, "start_us": span.start_us, "end_us": span.end_us,
            "attributes": span.attributes,
        }));
    }
    let whole = by_trace
        .into_iter()
        .rev()
        .filter(|(_, spans)| spans.iter().any(|span| span["parent"].is_null()));
    whole
        .map(|((_, id), spans)| json!({"trace_id": id, "spans": spans}))
        .collect()
}
