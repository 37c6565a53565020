//! These handlers return what the page shows, in the shapes of `console/types.js`.

use super::error::HttpError;
use super::solids;
use super::worlds::{Shown, version};
use crate::api;
use crate::io::cluster_view::ClusterView;
use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use throng_domain::messages::{CorrectionRecord, Inspection, ZoneSurvey};
use throng_domain::{CharacterId, HostId, Member, Role, SpanRecord};
use throng_movement::{Cache, Vec3, WORLD_EXTENT_M, top_height_m};
use throng_protocol::{Appearance, BodyShape, Pose};
use throng_rpc::v1::Visibility;
use throng_runtime::now;
use tonic::Status;

const TILE_CELLS: u32 = 128;

pub(super) async fn world(
    State(view): State<ClusterView>,
    Query(shown): Query<Shown>,
    is_dev: bool,
) -> Result<Json<Value>, HttpError> {
    let world = &*view.world(shown.id())?;
    let layout = view.layout;
    Ok(Json(json!({
        "is_dev": is_dev,
        "version": version(world.hash()),
        "zone_size_m": layout.zone_size_m,
        "view_radius_m": layout.view_radius_m,
        "tick_hz": layout.tick_hz,
        "min": world.bounds().min,
        "max": world.bounds().max,
        "spawn": world.spawn_point(0),
        "water": world.water(),
        "ladders": Vec::from_iter(world.ladders().iter().map(|ladder| ladder.bounds)),
        "decks": solids::decks(world),
    })))
}

#[derive(Deserialize)]
pub(super) struct Square {
    pub(super) x: f64,
    pub(super) z: f64,
    pub(super) side_m: f64,
}

/// The heights of a square's cells, row after row along z, as little-endian `f32`. A hole is NaN.
pub(super) async fn heights(
    State(view): State<ClusterView>,
    Query(shown): Query<Shown>,
    Query(square): Query<Square>,
) -> Result<Vec<u8>, HttpError> {
    let Square { x, z, side_m } = square;
    let is_in_range = |length_m: f64| length_m.abs() <= 4.0 * WORLD_EXTENT_M;
    if ![x, z, side_m].into_iter().all(is_in_range) {
        return Err(Status::invalid_argument("x, z or side_m is out of range").into());
    }
    let world = view.world(shown.id())?;
    let sample = move || {
        let centre = |cell| (f64::from(cell) + 0.5) * side_m / f64::from(TILE_CELLS);
        let mut cache = Cache::default();
        let mut bytes = Vec::new();
        for row in 0..TILE_CELLS {
            for column in 0..TILE_CELLS {
                let point = [x + centre(column), z + centre(row)];
                let height_m = top_height_m(&world, &mut cache, point);
                bytes.extend((height_m.unwrap_or(f64::NAN) as f32).to_le_bytes());
            }
        }
        bytes
    };
    let bytes = tokio::task::spawn_blocking(sample).await;
    Ok(bytes.map_err(|error| Status::internal(error.to_string()))?)
}

pub(super) async fn cluster(
    State(view): State<ClusterView>,
    Query(shown): Query<Shown>,
) -> Json<Value> {
    let surveys = view.survey(shown.id()).await;
    let time_us = now().as_micros();
    let mut members = Vec::new();
    for listed in &view.topology.borrow().members {
        let is_answering =
            listed.role != Role::ZoneHost || surveys.contains_key(&HostId(listed.id.0));
        members.push(member(listed, is_answering));
    }
    let mut zones = Vec::new();
    for (&host, surveys) in &surveys {
        zones.extend(surveys.iter().map(|survey| zone(host, survey)));
    }
    let world = view.world(shown.id()).ok();
    let platforms = (0..)
        .map_while(|platform| world.as_ref()?.platform_pose(platform, time_us))
        .map(|pose| json!({"feet": pose.pivot}));
    Json(json!({
        "time_us": time_us,
        "version": world.as_ref().and_then(|world| version(world.hash())),
        "members": members,
        "zones": zones,
        "platforms": Value::from_iter(platforms),
    }))
}

fn member(member: &Member, is_answering: bool) -> Value {
    let usage = member.usage.unwrap_or_default();
    let role = match member.role {
        Role::Unknown => "unspecified",
        Role::Director => "director",
        Role::ZoneHost => "zone_host",
        Role::Gateway => "gateway",
    };
    json!({
        "id": member.id.0,
        "role": role,
        "address": member.address,
        "players": member.players,
        "max_players": member.max_players,
        "threads": member.threads,
        "cpu_share": usage.cores,
        "resident_bytes": usage.resident_bytes,
        "is_answering": is_answering,
    })
}

fn zone(host: HostId, survey: &ZoneSurvey) -> Value {
    // JavaScript's numbers cannot hold every id.
    let ids = Vec::from_iter(survey.characters.iter().map(|(id, _)| id.to_string()));
    let feet_cm = Vec::from_iter(survey.characters.iter().flat_map(|(_, feet_cm)| feet_cm));
    json!({
        "x": survey.zone.x,
        "z": survey.zone.z,
        "host": host.0,
        "characters": ids.len(),
        "ids": ids,
        "feet_cm": feet_cm,
        "busy_share": f64::from(survey.busy_us_per_s) / 1e6,
    })
}

pub(super) async fn character(
    State(view): State<ClusterView>,
    Path(id): Path<u64>,
) -> Result<Json<Value>, HttpError> {
    let report = view.inspect(CharacterId(id)).await;
    let known = report.inspection;
    if report.authority.is_none() && known.corrections.is_empty() && known.spans.is_empty() {
        return Err(Status::not_found(format!("nothing is known of character {id}")).into());
    }
    let link = known.link.filter(|_| report.authority.is_some());
    let link = link.map(
        |link| json!({"round_trip_ms": f64::from(link.round_trip_us) / 1e3, "loss": link.loss}),
    );
    Ok(Json(json!({
        "id": id.to_string(),
        "state": state(&known, report.authority, &view),
        "link": link,
        "path": known.path.as_ref().map(|path| json!({"points": path.points, "reason": path.reason})),
        "corrections": Value::from_iter(known.corrections.iter().map(correction)),
        "traces": traces(&known.spans),
    })))
}

fn state(known: &Inspection, authority: Option<HostId>, view: &ClusterView) -> Option<Value> {
    let ghost = known.ghost.as_ref()?;
    let pose = Pose::decode(&ghost.pose).ok()?;
    let zone = known.zone?;
    let level = &*view.world(zone.world).ok()?;
    let appearance = Appearance::decode(&ghost.appearance).ok()?;
    let body = appearance.body.map(|shape| {
        json!({"is_sphere": matches!(shape, BodyShape::Sphere { .. }), "size": shape.size()})
    });
    let described = api::character(ghost.character, zone.world, &pose, appearance, level);
    let visibility = match described.visibility() {
        Visibility::Team => "team",
        Visibility::Nobody => "nobody",
        _ => "everyone",
    };
    Some(json!({
        "feet": pose.feet(),
        "velocity": pose.velocity(),
        "mode": pose.mode.label(),
        "is_crouched": pose.is_crouched,
        "profile": described.profile,
        "contact": level.tunables(pose.profile).contact,
        "body": body,
        "carrier": described.carrier_id.to_string(),
        "yaw_deg": described.yaw_deg,
        "pitch_deg": described.pitch_deg,
        "animation": described.animation,
        "animation_start_us": described.animation_start_us,
        "abilities": described.abilities.map(|granted| granted.names),
        "party": described.party.to_string(),
        "view_range_m": described.view_range_m,
        "is_spectator": described.is_spectator,
        "visibility": visibility,
        "attributes": described.attributes,
        "world": zone.world.0,
        "zone": [zone.x, zone.z],
        "host": authority.map(|host| host.0),
        "gateway": ghost.epoch.gateway.0,
        "resumes": ghost.epoch.resume,
        "hop": ghost.epoch.hop,
    }))
}

fn correction(correction: &CorrectionRecord) -> Value {
    json!({
        "time_us": correction.time.as_micros(),
        "reason": correction.reason,
        "distance_m": Vec3::from(correction.from).distance(correction.to.into()),
        "explanation": correction.explanation,
    })
}

/// The traces whose root span has ended, newest first.
fn traces(spans: &[SpanRecord]) -> Value {
    let mut by_trace = BTreeMap::<_, Vec<_>>::new();
    for span in spans {
        let trace = span.trace;
        let of_trace = by_trace.entry((trace.began_at, trace.id())).or_default();
        of_trace.push(json!({
            "id": span.id.to_string(),
            "parent": (trace.parent != 0).then(|| trace.parent.to_string()),
            "service": span.service,
            "name": span.name,
            "start_us": span.start.as_micros(),
            "end_us": span.end.as_micros(),
            "attributes": span.attributes,
        }));
    }
    by_trace
        .into_iter()
        .rev()
        .filter(|(_, spans)| spans.iter().any(|span| span["parent"].is_null()))
        .map(|((_, id), spans)| json!({"trace_id": id, "spans": spans}))
        .collect()
}
