//! Outlines the regions of a tile, and cuts them into convex polygons.

use super::voxels::Voxels;
use crate::agent::TILE_CELLS;
use crate::plane::Vec2;
use crate::polygon::{Across, Edge, Polygon};
use glam::U16Vec3;
use rerecast::{BuildContoursFlags, PolygonNavmesh, RegionId, RegionVertexId};

/// How far an outline may stray from its cells. Less leaves a staircase along a slanting wall.
const OUTLINE_ERROR_CELLS: f32 = 1.1;
const MAX_CORNERS: u16 = 12;
/// Outward from a column, as far as an outline may stray.
const NEAR_COLUMNS: [i16; 5] = [0, -1, 1, -2, 2];

fn cut(voxels: &Voxels, error_cells: f32) -> anyhow::Result<PolygonNavmesh> {
    let flags = BuildContoursFlags::empty();
    let mut outlines = voxels.field.build_contours(error_cells, 0, flags);
    // `rerecast` would remove these corners to make tiles match, which a search does not need.
    for (_, flags) in outlines.contours.iter_mut().flat_map(|it| &mut it.vertices) {
        *flags &= !RegionVertexId::BORDER_VERTEX.bits();
    }
    Ok(outlines.into_polygon_mesh(MAX_CORNERS)?)
}

pub(super) fn polygons(voxels: &Voxels) -> anyhow::Result<Vec<Polygon>> {
    // The smoothed outline of a thin region may cross itself, and an exact one cannot.
    let mesh = cut(
        voxels,
        std::env::var("KE").map_or(OUTLINE_ERROR_CELLS, |it| it.parse().unwrap()),
    )
    .or_else(|_| cut(voxels, 0.0))?;
    let neighbours = mesh.polygon_neighbors.chunks(MAX_CORNERS.into());
    let mut polygons = Vec::with_capacity(mesh.polygon_count());
    for (index, (corners, neighbours)) in mesh.polygons().zip(neighbours).enumerate() {
        let corners = Vec::from_iter(corners.map(|corner| mesh.vertices[usize::from(corner)]));
        // `rerecast` goes round the other way.
        let edges = (0..corners.len()).rev().map(|edge| {
            let start = corners[(edge + 1) % corners.len()];
            Edge {
                start: voxels.corner(start.x, start.z),
                across: across(neighbours[edge], &mesh, [start, corners[edge]]),
            }
        });
        let ground_y = |point| {
            let cells = height_in(voxels, mesh.regions[index], point);
            voxels.height_m(cells.unwrap_or(corners[0].y))
        };
        let cost = voxels.cost(mesh.areas[index]);
        polygons.push(Polygon::new(edges.collect(), cost, ground_y));
    }
    Ok(polygons)
}

fn across(neighbour: u16, mesh: &PolygonNavmesh, [a, b]: [U16Vec3; 2]) -> Across {
    if usize::from(neighbour) < mesh.polygon_count() {
        return Across::Polygon(neighbour);
    }
    let is_on_side = [
        a.x.max(b.x) == 0,
        a.z.min(b.z) == TILE_CELLS,
        a.x.min(b.x) == TILE_CELLS,
        a.z.max(b.z) == 0,
    ];
    let side = is_on_side.iter().position(|&is_on| is_on);
    side.map_or(Across::Wall, |side| Across::Side(side as u8))
}

fn height_in(voxels: &Voxels, region: RegionId, point: Vec2) -> Option<u16> {
    let [x, z] = voxels.column_at(point);
    let field = &voxels.field;
    let columns = NEAR_COLUMNS
        .iter()
        .flat_map(|&dz| NEAR_COLUMNS.map(|dx| (dx, dz)));
    columns
        .map(|(dx, dz)| field.cell_at(x.saturating_add_signed(dx), z.saturating_add_signed(dz)))
        .flat_map(|cell| &field.spans[cell.index_range()])
        .find(|span| span.region == region)
        .map(|span| span.y)
}
