//! `IndexedMesh` is a mesh with rapier's bounding volume hierarchy over its triangles.

use crate::{Mesh, Vec3};
use rapier3d::parry::partitioning::{Bvh, BvhBuildStrategy};
use rapier3d::prelude::{Aabb, Vector};
use std::sync::OnceLock;

/// The hierarchy takes three times the mesh's memory, and a server or a client visits only part of
/// a level. So a mesh of up to this size gets its own on first use, within about a millisecond.
const MAX_LAZY_TRIANGLES: usize = 4096;

pub(crate) struct IndexedMesh {
    mesh: Mesh,
    hierarchy: OnceLock<Bvh>,
}

impl IndexedMesh {
    pub(crate) fn new(mesh: Mesh) -> Self {
        let indexed = Self {
            mesh,
            hierarchy: OnceLock::new(),
        };
        if indexed.mesh.triangles.len() > MAX_LAZY_TRIANGLES {
            indexed.hierarchy();
        }
        indexed
    }

    fn hierarchy(&self) -> &Bvh {
        self.hierarchy.get_or_init(|| {
            let boxes = self.mesh.triangles.iter().map(|corners| {
                Aabb::from_points(
                    corners.map(|index| Vector::from_array(self.mesh.vertices[index as usize])),
                )
            });
            Bvh::from_iter(BvhBuildStrategy::Binned, boxes.enumerate())
        })
    }

    /// The box around the mesh, relative to its origin.
    pub(crate) fn local_aabb(&self) -> Aabb {
        Aabb::from_points(self.mesh.vertices.iter().copied().map(Vector::from_array))
    }

    /// Visits the number and the corners of each triangle whose box touches `local_aabb`.
    pub(crate) fn select(&self, local_aabb: &Aabb, mut visit: impl FnMut(u32, [Vec3; 3])) {
        let Mesh {
            origin,
            vertices,
            triangles,
        } = &self.mesh;
        let corner = |index: u32| *origin + Vec3::from(vertices[index as usize].map(f64::from));
        for triangle in self.hierarchy().intersect_aabb(local_aabb) {
            visit(triangle, triangles[triangle as usize].map(corner));
        }
    }
}
