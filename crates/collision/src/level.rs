//! `Level` stores geometry in rapier colliders, and selects the triangles near a query.

use crate::geometry::terrain_sample;
use crate::indexed_mesh::{IndexedMesh, MeshIndexer};
use crate::{Bounds, Geometry, GeometryError, Mesh, Terrain, Vec3};
use rapier3d::parry::bounding_volume::BoundingVolume;
use rapier3d::parry::query::DefaultQueryDispatcher;
use rapier3d::parry::utils::Array2;
use rapier3d::prelude::{
    Aabb, BroadPhaseBvh, ColliderBuilder, ColliderHandle, ColliderSet, IntegrationParameters,
    QueryFilter, RigidBodySet, Vector,
};

/// rapier works in `f32`, whose steps reach 8 mm across the largest level. Padding each query by
/// this much makes rapier's answer a superset of the exact one.
const SELECTION_PADDING_M: f64 = 0.05;
/// The work of one slice of building, and that of adding a collider, in triangles sorted.
const TRIANGLES_PER_SLICE: usize = 50_000;
const TRIANGLES_PER_COLLIDER: usize = 100;

/// Where a collider's `f32` data sits in the `f64` world.
struct Placement {
    origin: Vec3,
    /// The spacing of a terrain's samples. Zero for a mesh.
    cell_m: [f64; 2],
    /// A mesh's collider is only the box around it.
    mesh: Option<IndexedMesh>,
}

/// Orders triangles: the collider's index, then the triangle's within it.
pub(crate) type TriangleId = (u32, u32);

/// Static geometry that is ready for queries. The default has none.
#[derive(Default)]
pub struct Level {
    broad_phase: BroadPhaseBvh,
    bodies: RigidBodySet,
    colliders: ColliderSet,
    /// Indexed by each collider's user data.
    placements: Vec<Placement>,
    terrains: Vec<ColliderHandle>,
    bounds: Bounds,
}

fn vector(point: Vec3) -> Vector {
    Vector::from_array(point.as_vec3().to_array())
}

fn padded_aabb(bounds: &Bounds, origin: Vec3) -> Aabb {
    let padded = bounds.grown(Vec3::splat(SELECTION_PADDING_M));
    Aabb::new(vector(padded.min - origin), vector(padded.max - origin))
}

fn mesh_collider(mesh: IndexedMesh) -> (ColliderBuilder, Placement) {
    let origin = mesh.origin();
    let aabb = mesh.local_aabb();
    let half_size = aabb.half_extents();
    let collider = ColliderBuilder::cuboid(half_size.x, half_size.y, half_size.z);
    (
        collider.translation(vector(origin) + aabb.center()),
        Placement {
            origin,
            cell_m: [0.0; 2],
            mesh: Some(mesh),
        },
    )
}

fn terrain_collider(terrain: Terrain) -> (ColliderBuilder, Placement) {
    let columns = terrain.samples_along_x();
    let rows = terrain.samples_along_z as usize;
    let size = terrain_sample(Vec3::ZERO, terrain.cell_m, columns - 1, rows - 1, 0.0);
    // rapier's heightfields are centred.
    let collider = ColliderBuilder::heightfield(
        Array2::new(rows, columns, terrain.heights_m),
        vector(size + Vec3::Y),
    )
    .translation(vector(terrain.origin + size / 2.0));
    (
        collider,
        Placement {
            origin: terrain.origin,
            cell_m: terrain.cell_m,
            mesh: None,
        },
    )
}

/// Makes a [`Level`] in slices, for a caller that must not stall.
pub struct LevelBuilder {
    level: Level,
    meshes: std::vec::IntoIter<Mesh>,
    terrains: std::vec::IntoIter<Terrain>,
    indexer: Option<MeshIndexer>,
}

impl LevelBuilder {
    pub fn new(geometry: Geometry) -> Result<Self, GeometryError> {
        Ok(Self {
            level: Level {
                bounds: geometry.checked_bounds()?,
                ..Level::default()
            },
            meshes: geometry.meshes.into_iter(),
            terrains: geometry.terrains.into_iter(),
            indexer: None,
        })
    }

    /// Does about a millisecond of work. Returns the level once it is complete.
    pub fn advance(&mut self) -> Option<Level> {
        let mut budget = TRIANGLES_PER_SLICE;
        while budget > 0 {
            if let Some(mut indexer) = self.indexer.take() {
                if indexer.advance(&mut budget) {
                    self.level.insert(mesh_collider(indexer.finish()));
                } else {
                    self.indexer = Some(indexer);
                }
            } else if let Some(mesh) = self.meshes.next() {
                budget = budget.saturating_sub(TRIANGLES_PER_COLLIDER + mesh.vertices.len() / 8);
                self.indexer = (!mesh.triangles.is_empty()).then(|| MeshIndexer::new(mesh));
            } else if let Some(terrain) = self.terrains.next() {
                budget =
                    budget.saturating_sub(TRIANGLES_PER_COLLIDER + terrain.heights_m.len() / 8);
                self.level.insert(terrain_collider(terrain));
            } else {
                return Some(std::mem::take(&mut self.level));
            }
        }
        None
    }
}

impl Level {
    pub fn new(geometry: Geometry) -> Result<Self, GeometryError> {
        let mut builder = LevelBuilder::new(geometry)?;
        loop {
            if let Some(level) = builder.advance() {
                return Ok(level);
            }
        }
    }

    fn insert(&mut self, (collider, placement): (ColliderBuilder, Placement)) {
        let collider = collider.user_data(self.placements.len() as u128).build();
        let aabb = collider.compute_aabb();
        let is_terrain = collider.shape().as_heightfield().is_some();
        let handle = self.colliders.insert(collider);
        self.broad_phase
            .set_aabb(&IntegrationParameters::default(), handle, aabb);
        if is_terrain {
            self.terrains.push(handle);
        }
        self.placements.push(placement);
    }

    pub fn bounds(&self) -> Bounds {
        self.bounds
    }

    /// True only if there is terrain below `point`. This needs no search, but may miss terrain that
    /// is close below.
    pub fn is_well_over_terrain(&self, point: Vec3) -> bool {
        self.terrains.iter().any(|&handle| {
            let collider = &self.colliders[handle];
            let Placement { origin, cell_m, .. } = self.placements[collider.user_data as usize];
            let terrain = collider.shape().as_heightfield().expect("it is a terrain");
            let offset = point - origin;
            let (rows, columns) = terrain.num_cells_ij();
            let row = (offset.z / cell_m[1]) as usize;
            let column = (offset.x / cell_m[0]) as usize;
            let is_below = |(down, right)| {
                f64::from(terrain.heights()[(row + down, column + right)]) < offset.y
            };
            offset.x >= 0.0
                && offset.z >= 0.0
                && row < rows
                && column < columns
                && [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().all(is_below)
        })
    }

    /// For drawing: at least the triangles that touch `bounds`, in no particular order.
    pub fn triangles(&self, bounds: &Bounds) -> Vec<[Vec3; 3]> {
        let mut found = Vec::new();
        let reach = Bounds {
            min: bounds.min.max(self.bounds.min),
            max: bounds.max.min(self.bounds.max),
        };
        if bounds.touches(&self.bounds) {
            self.select(&reach, |_, corners| found.push(corners));
        }
        found
    }

    /// Does now what the first queries within `bounds` would otherwise have to.
    pub fn prepare(&self, bounds: &Bounds) {
        for Placement { origin, mesh, .. } in &self.placements {
            let local_aabb = padded_aabb(bounds, *origin);
            if let Some(mesh) = mesh
                && mesh.local_aabb().intersects(&local_aabb)
            {
                mesh.prepare(&local_aabb);
            }
        }
    }

    /// Visits at least the triangles that touch `bounds`, in no particular order.
    pub(crate) fn select(&self, bounds: &Bounds, mut visit: impl FnMut(TriangleId, [Vec3; 3])) {
        let filter = QueryFilter::default();
        let queries = self.broad_phase.as_query_pipeline(
            &DefaultQueryDispatcher,
            &self.bodies,
            &self.colliders,
            filter,
        );
        for (_, collider) in queries.intersect_aabb_conservative(padded_aabb(bounds, Vec3::ZERO)) {
            let index = collider.user_data as u32;
            let Placement {
                origin,
                cell_m,
                ref mesh,
            } = self.placements[index as usize];
            if let Some(mesh) = mesh {
                mesh.select(&padded_aabb(bounds, origin), |triangle, corners| {
                    visit((index, triangle), corners);
                });
            } else if let Some(terrain) = collider.shape().as_heightfield() {
                let (rows, columns) = terrain.num_cells_ij();
                let centre = origin + terrain_sample(Vec3::ZERO, cell_m, columns, rows, 0.0) / 2.0;
                let (near_rows, near_columns) =
                    terrain.unclamped_elements_range_in_local_aabb(&padded_aabb(bounds, centre));
                let within = |range: &std::ops::Range<isize>, count: usize| {
                    range.start.max(0) as usize..(range.end.max(0) as usize).min(count)
                };
                let sample = |column, row| {
                    terrain_sample(
                        origin,
                        cell_m,
                        column,
                        row,
                        terrain.heights()[(row, column)],
                    )
                };
                for column in within(&near_columns, columns) {
                    for row in within(&near_rows, rows) {
                        let along_x = sample(column + 1, row);
                        let along_z = sample(column, row + 1);
                        let first = 2 * (column * rows + row) as u32;
                        visit((index, first), [sample(column, row), along_z, along_x]);
                        visit(
                            (index, first + 1),
                            [along_z, sample(column + 1, row + 1), along_x],
                        );
                    }
                }
            }
        }
    }
}
