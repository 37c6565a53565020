//! `Geometry` holds a level's meshes and terrains as plain data, the form in which they are baked.

use crate::{Bounds, Vec3};
use serde::{Deserialize, Serialize};

/// Levels stay within this distance of the origin along each axis.
pub const WORLD_EXTENT_M: f64 = 32_768.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    pub meshes: Vec<Mesh>,
    pub terrains: Vec<Terrain>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mesh {
    /// Vertices are relative to this point, which keeps them precise far from the world's origin.
    pub origin: Vec3,
    pub vertices: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

/// A grid of heights. Each cell is split along the diagonal that does not touch its least corner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terrain {
    /// Where the sample with the least x and z would be at height zero.
    pub origin: Vec3,
    /// The spacing of samples along x and along z.
    pub cell_m: [f64; 2],
    pub samples_along_z: u32,
    /// One height per sample, with z varying fastest.
    pub heights_m: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GeometryError {
    #[error("the level has no triangles")]
    Empty,
    #[error("a triangle names vertex {index} of a mesh that has {vertices}")]
    IndexOutOfRange { index: u32, vertices: usize },
    #[error("the level has a coordinate that is not a finite number")]
    NotFinite,
    #[error(
        "the level reaches {0:.0} m from the origin; the supported range is ±{WORLD_EXTENT_M} m along each axis"
    )]
    TooFar(f64),
    #[error("a terrain needs a whole grid of at least 2 × 2 samples and a positive cell size")]
    BadTerrain,
}

impl Mesh {
    pub fn vertex(&self, index: u32) -> Vec3 {
        self.origin + Vec3::from(self.vertices[index as usize].map(f64::from))
    }

    /// Adds a convex face, given by its corners in world space.
    pub fn push_face(&mut self, corners: &[Vec3]) {
        let first = self.vertices.len() as u32;
        self.vertices.extend(
            corners
                .iter()
                .map(|&corner| (corner - self.origin).as_vec3().to_array()),
        );
        self.triangles
            .extend((first + 2..self.vertices.len() as u32).map(|last| [first, last - 1, last]));
    }

    /// Adds a box, or any shape that is a box deformed. Bits 0, 1 and 2 of a corner's index are its
    /// x, y and z.
    pub fn push_block(&mut self, corners: [Vec3; 8]) {
        let first = self.vertices.len() as u32;
        self.vertices
            .extend(corners.map(|corner| (corner - self.origin).as_vec3().to_array()));
        for face in [
            [0, 4, 6, 2],
            [1, 3, 7, 5],
            [0, 1, 5, 4],
            [2, 6, 7, 3],
            [0, 2, 3, 1],
            [4, 5, 7, 6],
        ] {
            let [a, b, c, d] = face.map(|corner| first + corner);
            self.triangles.extend([[a, b, c], [a, c, d]]);
        }
    }

    pub fn push_box(&mut self, bounds: Bounds) {
        self.push_block(bounds.corners());
    }

    fn check(&self) -> Result<(), GeometryError> {
        let vertices = self.vertices.len();
        match self
            .triangles
            .as_flattened()
            .iter()
            .find(|&&index| index as usize >= vertices)
        {
            Some(&index) => Err(GeometryError::IndexOutOfRange { index, vertices }),
            None => Ok(()),
        }
    }
}

impl Bounds {
    /// In the order that [`Mesh::push_block`] takes.
    pub fn corners(&self) -> [Vec3; 8] {
        let side = |index: usize, bit: usize| {
            if index >> bit & 1 == 0 {
                self.min
            } else {
                self.max
            }
        };
        std::array::from_fn(|index| Vec3::new(side(index, 0).x, side(index, 1).y, side(index, 2).z))
    }
}

impl Terrain {
    pub fn samples_along_x(&self) -> usize {
        self.heights_m.len() / self.samples_along_z as usize
    }

    fn samples(&self) -> impl Iterator<Item = Vec3> {
        self.heights_m
            .chunks(self.samples_along_z as usize)
            .enumerate()
            .flat_map(move |(column, heights_m)| {
                let sample = move |(row, &height_m)| {
                    terrain_sample(self.origin, self.cell_m, column, row, height_m)
                };
                heights_m.iter().enumerate().map(sample)
            })
    }

    fn check(&self) -> Result<(), GeometryError> {
        let is_grid = self.samples_along_z >= 2
            && self
                .heights_m
                .len()
                .is_multiple_of(self.samples_along_z as usize)
            && self.samples_along_x() >= 2;
        if is_grid && self.cell_m.iter().all(|&side_m| side_m > 0.0) {
            Ok(())
        } else {
            Err(GeometryError::BadTerrain)
        }
    }
}

/// The position of one sample of a terrain. Columns run along x, and rows along z.
pub(crate) fn terrain_sample(
    origin: Vec3,
    cell_m: [f64; 2],
    column: usize,
    row: usize,
    height_m: f32,
) -> Vec3 {
    origin
        + Vec3::new(
            column as f64 * cell_m[0],
            f64::from(height_m),
            row as f64 * cell_m[1],
        )
}

impl Geometry {
    /// Checks that the geometry is valid for a level, and returns the box around it.
    pub fn checked_bounds(&self) -> Result<Bounds, GeometryError> {
        for mesh in &self.meshes {
            mesh.check()?;
        }
        for terrain in &self.terrains {
            terrain.check()?;
        }
        if self.terrains.is_empty() && self.meshes.iter().all(|mesh| mesh.triangles.is_empty()) {
            return Err(GeometryError::Empty);
        }
        let vertices = self
            .meshes
            .iter()
            .flat_map(|mesh| (0..mesh.vertices.len()).map(|i| mesh.vertex(i as u32)));
        let mut is_finite = true;
        let mut bounds = Bounds::default();
        for point in vertices.chain(self.terrains.iter().flat_map(Terrain::samples)) {
            is_finite &= point.is_finite();
            bounds.min = bounds.min.min(point);
            bounds.max = bounds.max.max(point);
        }
        let reach_m = bounds.min.abs().max(bounds.max.abs()).max_element();
        if !is_finite {
            Err(GeometryError::NotFinite)
        } else if reach_m > WORLD_EXTENT_M {
            Err(GeometryError::TooFar(reach_m))
        } else {
            Ok(bounds)
        }
    }
}
