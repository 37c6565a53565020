//! This handler returns the bodies and the game's platforms in a square of a world, for the
//! console's map.

use super::error::HttpError;
use super::views::Square;
use super::worlds::Shown;
use crate::io::cluster_view::ClusterView;
use crate::io::director::Director;
use axum::Json;
use axum::extract::{Query, State};
use serde_json::{Value, json};
use std::f64::consts::TAU;
use throng_domain::WorldId;
use throng_domain::messages::PoseSample;
use throng_movement::{Quat, Rect, Shape, Vec3, WORLD_EXTENT_M, World};
use throng_protocol::Appearance;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{Block, Character, QueryRequest, body_state};
use throng_runtime::now;
use tonic::Status;

const MAX_BODIES: usize = 1000;
const MAX_PLATFORMS: usize = 200;
/// Hosts send the pose of everyone in the square, so only this much of it is searched for bodies.
const MAX_SEARCHED_SIDE_M: f64 = 1024.0;
const OUTLINE_CORNERS: u32 = 32;

/// Those nearest to the square's middle come first.
pub(super) async fn in_square(
    State(view): State<ClusterView>,
    Query(shown): Query<Shown>,
    Query(Square { x, z, side_m }): Query<Square>,
) -> Result<Json<Value>, HttpError> {
    if ![x, z, side_m].into_iter().all(f64::is_finite) || side_m < 1.0 {
        let what = "x, z and side_m must be finite, and side_m at least 1";
        return Err(Status::invalid_argument(what).into());
    }
    let middle = Vec3::new(x, 0.0, z) + Vec3::new(side_m, 0.0, side_m) / 2.0;
    let middle = middle.clamp(Vec3::splat(-WORLD_EXTENT_M), Vec3::splat(WORLD_EXTENT_M));
    let side_m = side_m.min(4.0 * WORLD_EXTENT_M);
    let find = move |director: Director| async move {
        let bodies = find_bodies(
            &director,
            shown.id(),
            middle,
            side_m.min(MAX_SEARCHED_SIDE_M),
        )
        .await?;
        let world = director.plan(|game, _| game.world(shown.id())).await?;
        Ok((bodies, world))
    };
    let (bodies, world) = view.on_director(find).await?;
    let describe = move || {
        let time_us = now().as_micros();
        let platforms = find_platforms(&world, middle, side_m, time_us);
        let listed = platforms.iter().take(MAX_PLATFORMS);
        json!({
            "bodies": Value::from_iter(bodies.iter().take(MAX_BODIES).filter_map(body)),
            "has_more_bodies": bodies.len() > MAX_BODIES || side_m > MAX_SEARCHED_SIDE_M,
            "platforms": Value::from_iter(listed.filter_map(|&id| platform(&world, id, time_us))),
            "has_more_platforms": platforms.len() > MAX_PLATFORMS,
        })
    };
    let described = tokio::task::spawn_blocking(describe).await;
    let described = described.map_err(|error| Status::internal(error.to_string()))?;
    Ok(Json(described))
}

async fn find_bodies(
    director: &Director,
    world: WorldId,
    middle: Vec3,
    side_m: f64,
) -> Result<Vec<Character>, Status> {
    let column = Block {
        centre: Some(middle.to_array().into()),
        size: Some([side_m, 2.0 * WORLD_EXTENT_M, side_m].into()),
        yaw_deg: 0.0,
    };
    let request = QueryRequest {
        world: world.0,
        choice: Some(Choice::Block(column)),
        ..QueryRequest::default()
    };
    let mut query = director.plan(|game, now| game.query(now, &request)).await?;
    query.poses.omits_attributes = true;
    let mut samples = director.search(&query.poses, true).await?.samples;
    samples.retain(is_body);
    Ok(query.answer(samples)?.characters)
}

fn is_body(sample: &PoseSample) -> bool {
    Appearance::decode(&sample.ghost.appearance).is_ok_and(|it| it.body.is_some())
}

/// The ids of those that reach into the square now, nearest first.
fn find_platforms(world: &World, middle: Vec3, side_m: f64, time_us: u64) -> Vec<u32> {
    let area = Rect::at([middle.x, middle.z]).grown(side_m / 2.0);
    let with_distance = |id| {
        let Shape::Platform { block, .. } = world.object(id)?.shape_at(time_us)? else {
            return None;
        };
        let pivot = world.object_pose(id, time_us)?.pivot.with_y(0.0);
        let ground = Rect::at([pivot.x, pivot.z]).grown(block.size.length() / 2.0);
        area.touches(ground).then(|| (pivot.distance(middle), id))
    };
    let near = world.objects_near(area).into_iter();
    let mut found = Vec::from_iter(near.filter_map(with_distance));
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().map(|(_, id)| id).collect()
}

/// As seen from above. The page has its position from the list of characters.
fn body(character: &Character) -> Option<Value> {
    let id = character.character_id.to_string();
    let state = character.body?;
    Some(match state.shape? {
        body_state::Shape::SphereRadiusM(radius_m) => json!({"id": id, "radius_m": radius_m}),
        body_state::Shape::BoxSize(size) => {
            let rotation = Quat::from_array(state.orientation?.to_array());
            let edges_cm = Vec3::AXES.map(|axis| {
                let edge = rotation * (axis * Vec3::from(size.to_array()));
                [edge.x, edge.z].map(|length_m| (length_m * 100.0).round() as i32)
            });
            json!({"id": id, "edges_cm": edges_cm})
        }
    })
}

fn platform(world: &World, id: u32, time_us: u64) -> Option<Value> {
    let Shape::Platform { block, route, deck } = world.object(id)?.shape_at(time_us)? else {
        return None;
    };
    let pose = world.object_pose(id, time_us)?;
    // A course keeps a helm that has run out.
    let is_moving = world.object_pose(id, time_us + 1000) != Some(pose);
    let helm = route.course.last().filter(|_| is_moving);
    Some(json!({
        "id": id,
        "centre": pose.pivot,
        "size": block.size,
        "yaw_deg": pose.yaw_rad.to_degrees(),
        "deck": deck,
        "helm": helm.map(|it| json!({"speed_m_s": it.speed_m_s(), "turn_deg_s": it.turn_deg_s()})),
    }))
}

/// Each of the level's decks, with its outline from above.
pub(super) fn decks(world: &World) -> Value {
    let describe = |(index, name)| {
        let triangles = world.deck_triangles(index).unwrap_or_default();
        json!({"name": name, "outline": outline(triangles.as_flattened())})
    };
    (0..).zip(world.deck_names()).map(describe).collect()
}

/// The farthest point in each of a few directions, so that a model of any size costs the same.
fn outline(points: &[Vec3]) -> Vec<[f64; 2]> {
    let farthest = |nth| {
        let (x, z) = (f64::from(nth) * TAU / f64::from(OUTLINE_CORNERS)).sin_cos();
        let reach_m = |point: &Vec3| point.x * x + point.z * z;
        let point = (points.iter()).max_by(|a, b| reach_m(a).total_cmp(&reach_m(b)))?;
        Some([point.x, point.z])
    };
    let mut corners = Vec::from_iter((0..OUTLINE_CORNERS).filter_map(farthest));
    corners.dedup();
    corners
}
