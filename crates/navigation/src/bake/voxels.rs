//! `Voxels` are the cells of a tile in which the agent's centre can be, each with its cost.

use super::Source;
use super::regions::cut_one_way_steps;
use crate::agent::TILE_CELLS;
use crate::plane::{Vec2, column, ground, raised};
use rerecast::{Aabb3d, AreaType, CompactHeightfield, HeightfieldBuilder};
use throng_movement::{Bounds, Vec3};

const CELL_HEIGHT_M: f64 = 0.025;
/// `rerecast` keeps a headroom in 8 bits, and a height in 16.
const MAX_HEADROOM_CELLS: f64 = 250.0;
const MAX_HEIGHT_CELLS: f64 = 60_000.0;
/// Where surfaces meet, the higher number wins.
const GROUND: AreaType = AreaType::DEFAULT_WALKABLE;
const WATER: AreaType = AreaType(1);

pub(super) struct Voxels {
    pub(super) field: CompactHeightfield,
    /// The least corner of the field, its border included.
    origin: Vec3,
    cell_m: f64,
    cell_height_m: f64,
    /// The index of the tile's first cell among all of the level's.
    first_cell: Vec2,
    /// Of each area type, from [`WATER`] up.
    costs: Vec<f64>,
}

fn surface(water: &Bounds, y: f64) -> [[Vec3; 3]; 2] {
    let [a, b, _, _, c, d, _, _] = water.corners().map(|corner| corner.with_y(y));
    [[a, b, c], [b, d, c]]
}

impl Voxels {
    /// None if nothing is there.
    pub(super) fn of(source: &Source) -> anyhow::Result<Option<Self>> {
        let Source { world, agent, .. } = source;
        let border_cells = agent.margin_cells + 3;
        let area = source.area.grown(f64::from(border_cells) * agent.cell_m);
        let reach = column(area);
        let waters = Vec::from_iter(world.water().iter().filter(|water| water.touches(&reach)));
        let triangles = triangles(source, &reach, &waters);
        if triangles.is_empty() {
            return Ok(None);
        }

        let extent = Bounds::around(triangles.iter().flat_map(|(corners, _)| *corners));
        let cell_height_m = CELL_HEIGHT_M
            .max(agent.height_m / MAX_HEADROOM_CELLS)
            .max((extent.max.y - extent.min.y) / MAX_HEIGHT_CELLS);
        // Half a cell off, so that a floor at a round height is not on the edge between two cells.
        let bottom_y = ((extent.min.y / cell_height_m).floor() - 1.5) * cell_height_m;
        let origin = raised(area.min.into(), bottom_y);
        let top = raised(area.max.into(), extent.max.y + cell_height_m) - origin;
        let mut solid = HeightfieldBuilder {
            aabb: Aabb3d {
                min: glam::Vec3::ZERO,
                max: top.as_vec3(),
            },
            cell_size: agent.cell_m as f32,
            cell_height: cell_height_m as f32,
        }
        .build()?;

        // The ledge filter compares the cells on either side, and must let a walkable slope pass.
        let steepest = (agent.walkable_normal_y.powi(-2) - 1.0).sqrt();
        let slope_rise_m = (2.0 * agent.cell_m * steepest).min(agent.capsule.half_height_m);
        let climb = (agent.step_height_m.max(slope_rise_m) / cell_height_m).round() as u16;
        let headroom = (agent.height_m / cell_height_m).floor() as u16;
        for (corners, area_type) in triangles {
            let corners = corners.map(|corner| (corner - origin).as_vec3().into());
            solid.rasterize_triangle(corners, area_type, climb)?;
        }
        solid.filter_low_hanging_walkable_obstacles(climb);
        solid.filter_ledge_spans(headroom, climb);
        solid.filter_walkable_low_height_spans(headroom);

        let mut voxels = Self {
            field: solid.into_compact(headroom, climb)?,
            origin,
            cell_m: agent.cell_m,
            cell_height_m,
            first_cell: (Vec2::from(source.area.min) / agent.cell_m).round(),
            costs: vec![agent.water_cost.unwrap_or_default()],
        };
        voxels.field.border_size = border_cells;
        for water in waters {
            voxels.mark_depths(water, source);
        }
        voxels.mark_areas(source, &reach);
        cut_one_way_steps(&mut voxels.field);
        voxels.field.erode_walkable_area(agent.margin_cells);
        Ok(Some(voxels))
    }

    /// Removes the ground at which the agent would swim, and the surface too if it cannot.
    fn mark_depths(&mut self, water: &Bounds, Source { agent, .. }: &Source) {
        let mut depths = *water;
        depths.min.y -= agent.capsule.half_height_m;
        depths.max.y -= agent.capsule.half_height_m;
        let slack_m = 2.0 * self.cell_height_m;
        depths.max.y += agent.water_cost.map_or(slack_m, |_| -slack_m);
        self.mark(&depths, AreaType::NOT_WALKABLE, &[]);
    }

    fn mark_areas(&mut self, source: &Source, reach: &Bounds) {
        let areas = source.world.navigation().areas.iter();
        let mut areas = areas.filter(|area| area.bounds.touches(reach)).peekable();
        if areas.peek().is_none() {
            return;
        }
        // A later area may allow what an earlier one forbids, but never what is no ground.
        let before = self.field.areas.clone();
        for area in areas {
            let area_type = area.cost.map(|cost| self.area_type(cost));
            // A box that stands on the floor holds it.
            let bounds = area.bounds.grown(Vec3::Y * self.cell_height_m);
            self.mark(&bounds, area_type.unwrap_or_default(), &before);
        }
    }

    /// With over 250 costs in one tile, the rest share the last type.
    fn area_type(&mut self, cost: f64) -> AreaType {
        let known = self.costs.iter().position(|&known| known == cost);
        if known.is_none() && self.costs.len() < usize::from(GROUND.0 - 1) {
            self.costs.push(cost);
        }
        AreaType(WATER.0 + known.unwrap_or(self.costs.len() - 1) as u8)
    }

    /// Sets the type of the cells in `bounds`, but for those that are not walkable in `before`.
    fn mark(&mut self, bounds: &Bounds, area_type: AreaType, before: &[AreaType]) {
        let side = f64::from(self.field.width);
        let [first, end] = [bounds.min, bounds.max].map(|corner| {
            let cell = (ground(corner - self.origin) / self.cell_m).round();
            cell.to_array().map(|n| n.clamp(0.0, side) as u16)
        });
        for z in first[1]..end[1] {
            for x in first[0]..end[0] {
                for span in self.field.cell_at(x, z).index_range() {
                    let y = self.height_m(self.field.spans[span].y);
                    let is_ground = before.get(span).is_none_or(AreaType::is_walkable);
                    if is_ground && (bounds.min.y..=bounds.max.y).contains(&y) {
                        self.field.areas[span] = area_type;
                    }
                }
            }
        }
    }

    pub(super) fn cost(&self, area_type: AreaType) -> f64 {
        let index = usize::from(area_type.0 - WATER.0);
        self.costs.get(index).copied().unwrap_or(1.0)
    }

    pub(super) fn height_m(&self, cells: u16) -> f64 {
        self.origin.y + (f64::from(cells) - 0.5) * self.cell_height_m
    }

    /// Where a corner of the tile's cells is. Neighbouring tiles agree on it to the bit.
    pub(super) fn corner(&self, x: u16, z: u16) -> Vec2 {
        debug_assert!(x <= TILE_CELLS && z <= TILE_CELLS);
        (self.first_cell + Vec2::new(x.into(), z.into())) * self.cell_m
    }

    /// The column of the field that holds `point`.
    pub(super) fn column_at(&self, point: Vec2) -> [u16; 2] {
        let cell = (point - ground(self.origin)) / self.cell_m;
        cell.to_array().map(|n| n as u16)
    }
}

/// The level's triangles, and the planes on which the agent floats. Steep ones come last, since
/// `rerecast` lets a floor that is added later make the top of a wall walkable.
fn triangles(source: &Source, reach: &Bounds, waters: &[&Bounds]) -> Vec<([Vec3; 3], AreaType)> {
    let agent = source.agent;
    let mut triangles = Vec::new();
    for corners @ [a, b, c] in source.levels().flat_map(|level| level.triangles(reach)) {
        // Triangles are two-sided.
        let normal_y = (b - a).cross(c - a).normalize_or_zero().y.abs();
        if normal_y >= agent.walkable_normal_y {
            triangles.push((corners, GROUND));
        } else {
            triangles.push((corners, AreaType::NOT_WALKABLE));
        }
    }
    for water in waters {
        let floating_y = water.max.y - agent.capsule.half_height_m;
        if floating_y > water.min.y {
            triangles.extend(surface(water, floating_y).map(|corners| (corners, WATER)));
        }
    }
    triangles.sort_by_key(|(_, area_type)| !area_type.is_walkable());
    triangles
}
