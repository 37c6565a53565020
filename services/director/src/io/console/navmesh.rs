//! This handler returns a square of a world's navmesh, for the console's map.

use super::error::HttpError;
use super::views::Square;
use super::worlds::Shown;
use crate::io::cluster_view::ClusterView;
use crate::io::director::Director;
use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};
use throng_movement::{Rect, WORLD_EXTENT_M};
use tonic::Status;

/// A larger square would take seconds to bake.
const MAX_SIDE_M: f64 = 128.0;

#[derive(Deserialize)]
pub(super) struct Profile {
    #[serde(default)]
    profile: String,
}

/// The polygons of the tiles that the square touches.
pub(super) async fn polygons(
    State(view): State<ClusterView>,
    Query(Square { x, z, side_m }): Query<Square>,
    Query(shown): Query<Shown>,
    Query(Profile { profile }): Query<Profile>,
) -> Result<Json<Value>, HttpError> {
    let is_in_range = |length_m: f64| length_m.abs() <= WORLD_EXTENT_M + MAX_SIDE_M;
    if !is_in_range(x) || !is_in_range(z) || !(0.0..=MAX_SIDE_M).contains(&side_m) {
        let what = format!("x or z is out of range, or side_m is not from 0 to {MAX_SIDE_M}");
        return Err(Status::invalid_argument(what).into());
    }
    let profile = crate::api::profile(&*view.world(shown.id())?, &profile)?;
    let area = Rect {
        min: [x, z],
        max: [x + side_m, z + side_m],
    };
    let draw = move |director: Director| async move {
        let world = director.plan(|game, _| game.world(shown.id())).await?;
        director.pathfinder.polygons(world, profile, area).await
    };
    let polygons = view.on_director(draw).await?.into_iter();
    let polygons = polygons.map(|(corners, cost)| {
        let corners_cm = corners.iter().flat_map(|corner| corner.to_array());
        let corners_cm = Vec::from_iter(corners_cm.map(|axis_m| (axis_m * 100.0).round() as i32));
        json!({"corners_cm": corners_cm, "cost": cost})
    });
    Ok(Json(json!({"polygons": Value::from_iter(polygons)})))
}
