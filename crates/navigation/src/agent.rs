//! An `Agent` is what a navmesh needs to know of a profile. Profiles that agree in it share a mesh.

use crate::plane::Vec2;
use std::hash::{DefaultHasher, Hash, Hasher};
use throng_movement::{Capsule, Rect, Tunables, Vec3, World};

pub(crate) const TILE_CELLS: u16 = 256;
/// Wider cells would close a 1 m doorway to the default capsule, and narrower ones bake slowly.
const MAX_CELL_M: f64 = 0.14;
const MIN_CELL_M: f64 = 0.09;
/// The height of the agent that tells a narrow way from none.
const SMALLEST_HEIGHT_M: f64 = 0.5;

/// Which tile, along x and z.
pub(crate) type TileId = [i32; 2];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Agent {
    pub(crate) capsule: Capsule,
    /// The least headroom.
    pub(crate) height_m: f64,
    pub(crate) step_height_m: f64,
    pub(crate) walkable_normal_y: f64,
    /// Without this, it can neither drop nor get onto a ladder from above.
    pub(crate) walks_off_ledges: bool,
    /// How much slower water is than land. None if it cannot swim.
    pub(crate) water_cost: Option<f64>,
    pub(crate) cell_m: f64,
    /// How many cells the mesh keeps from walls.
    pub(crate) margin_cells: u16,
}

impl Agent {
    pub(crate) fn of(tunables: &Tunables) -> Self {
        let capsule = tunables.capsule(false);
        // The narrowest passage is one cell between two margins, which makes the capsule's width.
        let margin_cells = (capsule.radius_m / MAX_CELL_M - 0.5).ceil();
        let slowness = tunables.walk_speed_m_s / tunables.swim_speed_m_s;
        Self {
            capsule,
            height_m: 2.0 * capsule.half_height_m,
            step_height_m: tunables.step_height_m,
            walkable_normal_y: tunables.walkable_normal_y,
            walks_off_ledges: tunables.walks_off_ledges,
            water_cost: slowness.is_finite().then(|| slowness.max(1.0)),
            cell_m: (capsule.radius_m / (margin_cells + 0.5)).max(MIN_CELL_M),
            margin_cells: margin_cells as u16,
        }
    }

    /// The same agent, but able to squeeze through almost any gap.
    pub(crate) fn shrunk(self) -> Self {
        Self {
            height_m: self.height_m.min(SMALLEST_HEIGHT_M),
            margin_cells: 0,
            ..self
        }
    }

    /// Tells apart the meshes of all agents and levels.
    pub(crate) fn mesh_hash(&self, world: &World) -> u64 {
        let measures = [
            self.capsule.radius_m,
            self.capsule.half_height_m,
            self.height_m,
            self.step_height_m,
            self.walkable_normal_y,
            self.water_cost.unwrap_or_default(),
            self.walks_off_ledges.into(),
        ];
        let mut hasher = DefaultHasher::new();
        (world.hash(), measures.map(f64::to_bits), self.margin_cells).hash(&mut hasher);
        hasher.finish()
    }

    pub(crate) fn tile_m(&self) -> f64 {
        self.cell_m * f64::from(TILE_CELLS)
    }

    pub(crate) fn tile_at(&self, point: Vec2) -> TileId {
        (point / self.tile_m()).floor().to_array().map(|n| n as i32)
    }

    pub(crate) fn tile_area(&self, tile: TileId) -> Rect {
        Rect {
            min: tile.map(|n| f64::from(n) * self.tile_m()),
            max: tile.map(|n| f64::from(n + 1) * self.tile_m()),
        }
    }

    /// The tiles that `area` touches.
    pub(crate) fn tiles_in(&self, area: Rect) -> impl Iterator<Item = TileId> + use<> {
        let [min, max] = [area.min, area.max].map(|corner| self.tile_at(corner.into()));
        (min[1]..=max[1]).flat_map(move |z| (min[0]..=max[0]).map(move |x| [x, z]))
    }

    /// How far from the mesh's edge the ground may still go on: the margin, a cell at a ledge, and
    /// the error of an outline.
    pub(crate) fn rim_m(&self) -> f64 {
        (f64::from(self.margin_cells) + 2.5) * self.cell_m
    }

    /// A point this near to the mesh counts as on it. A capsule can stand with its centre beyond a
    /// ledge.
    pub(crate) fn snap_m(&self) -> f64 {
        self.rim_m() + self.capsule.radius_m
    }

    /// The height of the mesh in water: that of the feet when the centre is at the surface. None if
    /// the agent does not swim with its feet at `feet`.
    pub(crate) fn floating_y(&self, world: &World, feet: Vec3) -> Option<f64> {
        let mut centre = feet + Vec3::Y * self.capsule.half_height_m;
        let mut floating_y = None;
        // Boxes of water may be stacked.
        while let Some(water) = world
            .water()
            .iter()
            .find(|water| (water.min.cmple(centre) & centre.cmplt(water.max)).all())
        {
            centre.y = water.max.y;
            floating_y = Some(centre.y - self.capsule.half_height_m);
        }
        floating_y
    }
}
