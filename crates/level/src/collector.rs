//! `Collector` gathers the triangles and terrains of any number of files into one geometry.

use crate::limits::Limits;
use crate::stats::{Part, Stats};
use crate::triangles::{self, Triangle, area_vector};
use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat3};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use throng_collision::{Geometry, GeometryError, Mesh, Terrain, Vec3, WORLD_EXTENT_M};

/// Each cube with this side becomes one mesh about its own centre, where `f32` is good to 0.03 mm.
/// Tiling also makes the number of colliders independent of the number of nodes.
const TILE_M: f64 = 1024.0;

#[derive(Default)]
struct Tile {
    mesh: Mesh,
    /// Merges equal vertices. Exporters split a vertex at each normal and texture seam, which
    /// collision has no use for.
    index_by_bits: FxHashMap<[u32; 3], u32>,
}

#[derive(Default)]
pub(crate) struct Collector {
    tiles: BTreeMap<[i32; 3], Tile>,
    terrains: Vec<Terrain>,
    pub(crate) parts: Vec<Part>,
}

impl Collector {
    pub(crate) fn start_part(&mut self, label: String) {
        self.parts.push(Part {
            label,
            stats: Stats::default(),
        });
    }

    /// Adds triangles to the latest part. The caller must have claimed them from the limits.
    pub(crate) fn add_triangles(
        &mut self,
        transform: DAffine3,
        triangles: impl Iterator<Item = Result<Triangle>>,
    ) -> Result<()> {
        // Collision is two-sided, but the search for a spawn point tells floors from ceilings by
        // their winding.
        let is_mirrored = transform.matrix3.determinant() < 0.0;
        let mut stats = Stats::default();
        for triangle in triangles {
            let [a, b, c] = triangle?.map(|corner| transform.transform_point3(corner));
            ensure!(
                a.is_finite() && b.is_finite() && c.is_finite(),
                GeometryError::NotFinite
            );
            stats.count([a, b, c]);
            let reach_m = a.abs().max(b.abs()).max(c.abs()).max_element();
            ensure!(
                reach_m <= WORLD_EXTENT_M,
                "{} (is it in metres?)",
                GeometryError::TooFar(reach_m)
            );
            self.keep(if is_mirrored { [a, c, b] } else { [a, b, c] });
        }
        self.parts
            .last_mut()
            .expect("a part was started")
            .stats
            .add(&stats);
        Ok(())
    }

    fn keep(&mut self, triangle @ [a, b, c]: Triangle) {
        if area_vector(triangle) == Vec3::ZERO {
            return;
        }
        let place = ((a + b + c) / (3.0 * TILE_M))
            .round()
            .to_array()
            .map(|tiles| tiles as i32);
        let Tile {
            mesh,
            index_by_bits,
        } = self.tiles.entry(place).or_default();
        mesh.origin = Vec3::from(place.map(f64::from)) * TILE_M;
        let corners = triangle.map(|corner| {
            let vertex = (corner - mesh.origin).as_vec3().to_array();
            *index_by_bits
                .entry(vertex.map(f32::to_bits))
                .or_insert_with(|| {
                    mesh.vertices.push(vertex);
                    mesh.vertices.len() as u32 - 1
                })
        });
        mesh.triangles.push(corners);
    }

    /// Adds a terrain. Its grid must run along the axes, so a turned or mirrored terrain becomes
    /// triangles.
    pub(crate) fn add_terrain(
        &mut self,
        mut terrain: Terrain,
        transform: DAffine3,
        limits: &Limits,
    ) -> Result<()> {
        let label = "the heightmap".to_owned();
        let scale = transform.matrix3.diagonal();
        if transform.matrix3 != DMat3::from_diagonal(scale) || scale.min_element() <= 0.0 {
            let cells =
                (terrain.samples_along_x() as u64 - 1) * u64::from(terrain.samples_along_z - 1);
            limits
                .triangles
                .claim(2 * cells)
                .context("a turned heightmap counts as triangles")?;
            self.start_part(label);
            return self.add_triangles(transform, triangles::of_terrain(&terrain).map(Ok));
        }
        terrain.origin = transform.transform_point3(terrain.origin);
        terrain.cell_m = [terrain.cell_m[0] * scale.x, terrain.cell_m[1] * scale.z];
        for height_m in &mut terrain.heights_m {
            *height_m *= scale.y as f32;
        }
        let geometry = Geometry {
            meshes: vec![],
            terrains: vec![terrain],
        };
        geometry.checked_bounds()?;
        self.parts.push(Part {
            label,
            stats: Stats::of(triangles::of_geometry(&geometry)),
        });
        self.terrains.extend(geometry.terrains);
        Ok(())
    }

    pub(crate) fn finish(self) -> (Geometry, Vec<Part>) {
        let meshes = self.tiles.into_values().map(|tile| tile.mesh).collect();
        (
            Geometry {
                meshes,
                terrains: self.terrains,
            },
            self.parts,
        )
    }
}
