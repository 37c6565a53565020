//! The heightmaps of a world file get one shared scale here, so that neighbouring tiles meet.

use super::image::Scale;
use glam::DAffine3;
use throng_collision::{Bounds, Vec3};

/// Tiles may share their edge samples or lie a cell apart, so edges this many cells apart still
/// meet.
const SEAM_CELLS: f64 = 2.0;

pub(crate) struct Tile {
    scale: Scale,
    footprint: Bounds,
    seam_m: f64,
}

impl Tile {
    pub(crate) fn new(scale: Scale, transform: DAffine3) -> Self {
        let [x_m, z_m] = scale.size_m;
        let corners = [[-x_m, -z_m], [-x_m, z_m], [x_m, -z_m], [x_m, z_m]];
        let corners =
            corners.map(|[x_m, z_m]| transform.transform_point3(Vec3::new(x_m, 0.0, z_m) / 2.0));
        let cell_m = transform.transform_vector3(Vec3::new(scale.cell_m[0], 0.0, scale.cell_m[1]));
        Self {
            scale,
            footprint: Bounds::around(corners),
            seam_m: SEAM_CELLS * cell_m.abs().max_element(),
        }
    }

    fn shares_an_edge_with(&self, other: &Self) -> bool {
        let overlap_m = self.footprint.max.min(other.footprint.max)
            - self.footprint.min.max(other.footprint.min);
        overlap_m.x.min(overlap_m.z).abs() <= self.seam_m && overlap_m.x.max(overlap_m.z) > 0.0
    }
}

/// The `height_m` that each of `tiles` uses if it sets none.
pub(crate) fn shared_heights_m(tiles: &[Tile]) -> Vec<Option<f64>> {
    // A low tile in metres looks like one that runs from 0 to 1, so the other tiles decide.
    let floats_are_metres = tiles.iter().any(|tile| tile.scale.is_in_metres);
    let is_in_metres = |tile: &Tile| floats_are_metres && tile.scale.has_floats;
    let normalized: Vec<_> = tiles.iter().filter(|tile| !is_in_metres(tile)).collect();
    let height_m = shared_height_m(&normalized);
    tiles
        .iter()
        .map(|tile| {
            if is_in_metres(tile) {
                Some(1.0)
            } else {
                height_m
            }
        })
        .collect()
}

/// The height of a scaled tile that an unscaled one meets, or else the lowest default, which keeps
/// every tile walkable.
fn shared_height_m(tiles: &[&Tile]) -> Option<f64> {
    let unscaled = tiles.iter().filter(|tile| !tile.scale.is_stated);
    let mut scaled = tiles.iter().filter(|tile| tile.scale.is_stated);
    match scaled.find(|tile| {
        unscaled
            .clone()
            .any(|other| other.shares_an_edge_with(tile))
    }) {
        Some(neighbour) => Some(neighbour.scale.height_m),
        None => unscaled
            .map(|tile| tile.scale.height_m)
            .min_by(f64::total_cmp),
    }
}
