//! Outlines the regions of a tile, and cuts them into convex polygons.

use super::merging::{Outline, merge};
use super::voxels::Voxels;
use crate::agent::TILE_CELLS;
use crate::plane::Vec2;
use crate::polygon::{Across, Edge, Polygon};
use glam::U16Vec3;
use rerecast::{BuildContoursFlags, Contour, ContourSet, PolygonNavmesh, RegionId, RegionVertexId};
use rustc_hash::FxHashMap;

/// How far an outline may stray from its cells. Less leaves a staircase along a slanting wall.
const OUTLINE_ERROR_CELLS: f32 = 1.3;
const TRIANGLE: u16 = 3;
/// Outward from a column, as far as an outline may stray.
const NEAR_COLUMNS: [i16; 5] = [0, -1, 1, -2, 2];

fn contours(voxels: &Voxels, error_cells: f32) -> ContourSet {
    let flags = BuildContoursFlags::empty();
    let mut set = voxels.field.build_contours(error_cells, 0, flags);
    // `rerecast` would remove these corners to make tiles match, which a search does not need.
    for (_, flags) in set.contours.iter_mut().flat_map(|it| &mut it.vertices) {
        *flags &= !RegionVertexId::BORDER_VERTEX.bits();
    }
    set
}

fn triangulate(voxels: &Voxels) -> anyhow::Result<PolygonNavmesh> {
    if let Ok(mesh) = contours(voxels, OUTLINE_ERROR_CELLS).into_polygon_mesh(TRIANGLE) {
        return Ok(mesh);
    }
    // The smoothed outline of a thin region may cross itself. That region takes its exact one.
    let mut set = contours(voxels, OUTLINE_ERROR_CELLS);
    let smoothed = std::mem::take(&mut set.contours);
    let exact = contours(voxels, 0.0).contours;
    let is_sound = |contour: &Contour| {
        let mut alone = set.clone();
        alone.contours.push(contour.clone());
        alone.into_polygon_mesh(TRIANGLE).is_ok()
    };
    let sound = smoothed.iter().filter_map(|contour| {
        let fallbacks = exact.iter().filter(|it| it.region == contour.region);
        std::iter::once(contour)
            .chain(fallbacks)
            .find(|it| is_sound(it))
    });
    set.contours = sound.cloned().collect();
    Ok(set.into_polygon_mesh(TRIANGLE)?)
}

pub(super) fn polygons(voxels: &Voxels) -> anyhow::Result<Vec<Polygon>> {
    let mesh = triangulate(voxels)?;
    let outlines = mesh.polygons().enumerate().map(|(index, corners)| {
        let mut corners = Vec::from_iter(corners);
        // `rerecast` goes round the other way.
        corners.reverse();
        Outline {
            corners,
            area_type: mesh.areas[index],
            regions: vec![mesh.regions[index]],
        }
    });
    let outlines = merge(outlines.collect(), &mesh.vertices);
    let mut owners = FxHashMap::default();
    for (index, outline) in (0..).zip(&outlines) {
        owners.extend(outline.edges().map(|edge| (edge, index)));
    }
    let polygon = |outline: &Outline| {
        let edges = outline.edges().map(|[from, to]| {
            let ends = [from, to].map(|corner| mesh.vertices[usize::from(corner)]);
            let neighbour = owners.get(&[to, from]).copied();
            Edge {
                start: voxels.corner(ends[0].x, ends[0].z),
                across: neighbour.map_or_else(|| side_or_wall(ends), Across::Polygon),
            }
        });
        let any_height = mesh.vertices[usize::from(outline.corners[0])].y;
        let ground_y = |point| {
            let cells = height_in(voxels, &outline.regions, point);
            voxels.height_m(cells.unwrap_or(any_height))
        };
        Polygon::new(edges.collect(), voxels.cost(outline.area_type), ground_y)
    };
    Ok(outlines.iter().map(polygon).collect())
}

fn side_or_wall([a, b]: [U16Vec3; 2]) -> Across {
    let is_on_side = [
        a.x.max(b.x) == 0,
        a.z.min(b.z) == TILE_CELLS,
        a.x.min(b.x) == TILE_CELLS,
        a.z.max(b.z) == 0,
    ];
    let side = is_on_side.iter().position(|&is_on| is_on);
    side.map_or(Across::Wall, |side| Across::Side(side as u8))
}

fn height_in(voxels: &Voxels, regions: &[RegionId], point: Vec2) -> Option<u16> {
    let [x, z] = voxels.column_at(point);
    let field = &voxels.field;
    let columns = NEAR_COLUMNS
        .iter()
        .flat_map(|&dz| NEAR_COLUMNS.map(|dx| (dx, dz)));
    columns
        .map(|(dx, dz)| field.cell_at(x.saturating_add_signed(dx), z.saturating_add_signed(dz)))
        .flat_map(|cell| &field.spans[cell.index_range()])
        .find(|span| regions.contains(&span.region))
        .map(|span| span.y)
}
