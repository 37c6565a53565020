//! `IndexedMesh` is a mesh with rapier's bounding volume hierarchies over its triangles.
//!
//! A hierarchy takes three times its triangles' memory, and a server or a client visits only part
//! of a level. So a mesh is divided into groups, each of which gets its own on first use.

use crate::{Mesh, Vec3};
use rapier3d::parry::bounding_volume::BoundingVolume;
use rapier3d::parry::partitioning::{Bvh, BvhBuildStrategy};
use rapier3d::prelude::{Aabb, Vector};
use std::sync::OnceLock;

/// The hierarchy of a group of this size is built within about a millisecond.
const MAX_GROUP_TRIANGLES: usize = 4096;
/// A larger group is divided by a grid with this many cells along each of two axes.
const CELLS: usize = 8;

#[derive(Default)]
struct Group {
    triangles: Vec<u32>,
    /// Its leaves are indices into `triangles`.
    hierarchy: OnceLock<Bvh>,
}

pub(crate) struct IndexedMesh {
    mesh: Mesh,
    aabb: Aabb,
    groups: Vec<Group>,
    /// Over the groups. None if there is only one.
    top: Option<Bvh>,
}

fn corners(mesh: &Mesh, triangle: u32) -> [Vector; 3] {
    mesh.triangles[triangle as usize].map(|index| Vector::from_array(mesh.vertices[index as usize]))
}

impl IndexedMesh {
    fn hierarchy<'a>(&self, group: &'a Group) -> &'a Bvh {
        group.hierarchy.get_or_init(|| {
            let triangles = group.triangles.iter();
            let boxes = triangles.map(|&triangle| Aabb::from_points(corners(&self.mesh, triangle)));
            Bvh::from_iter(BvhBuildStrategy::Binned, boxes.enumerate())
        })
    }

    pub(crate) fn origin(&self) -> Vec3 {
        self.mesh.origin
    }

    /// The box around the mesh, relative to its origin.
    pub(crate) fn local_aabb(&self) -> Aabb {
        self.aabb
    }

    fn visit_groups(&self, local_aabb: &Aabb, mut visit: impl FnMut(&Group)) {
        let Some(top) = &self.top else {
            return visit(&self.groups[0]);
        };
        for group in top.intersect_aabb(local_aabb) {
            visit(&self.groups[group as usize]);
        }
    }

    /// Builds the hierarchies that a query within `local_aabb` would.
    pub(crate) fn prepare(&self, local_aabb: &Aabb) {
        self.visit_groups(local_aabb, |group| {
            self.hierarchy(group);
        });
    }

    /// Visits the number and the corners of each triangle whose box touches `local_aabb`.
    pub(crate) fn select(&self, local_aabb: &Aabb, mut visit: impl FnMut(u32, [Vec3; 3])) {
        let mesh = &self.mesh;
        self.visit_groups(local_aabb, |group| {
            for leaf in self.hierarchy(group).intersect_aabb(local_aabb) {
                let triangle = group.triangles[leaf as usize];
                let indices = mesh.triangles[triangle as usize];
                visit(triangle, indices.map(|index| mesh.vertex(index)));
            }
        });
    }
}

/// Triangles that lie near each other.
#[derive(Clone)]
struct Cell {
    triangles: Vec<u32>,
    aabb: Aabb,
    /// The box around the triangles' centres.
    centres: Aabb,
}

/// A cell whose triangles are being sorted into smaller ones.
struct Division {
    parent: Cell,
    sorted: usize,
    children: Vec<Cell>,
}

impl Division {
    fn new(parent: Cell) -> Self {
        let empty = Cell {
            triangles: Vec::new(),
            aabb: Aabb::new_invalid(),
            centres: Aabb::new_invalid(),
        };
        Self {
            parent,
            sorted: 0,
            children: vec![empty; CELLS * CELLS],
        }
    }

    /// Sorts up to `limit` more triangles, and returns how many.
    fn advance(&mut self, mesh: &Mesh, limit: usize) -> usize {
        let size = self.parent.centres.extents();
        let shortest = size.min_position();
        let unsorted = &self.parent.triangles[self.sorted..];
        let count = unsorted.len().min(limit);
        for &triangle in &unsorted[..count] {
            let aabb = Aabb::from_points(corners(mesh, triangle));
            let centre = aabb.center();
            let place = (centre - self.parent.centres.mins) / size * CELLS as f32;
            let [row, column] =
                [1, 2].map(|nth| (place[(shortest + nth) % 3] as usize).min(CELLS - 1));
            let child = &mut self.children[row * CELLS + column];
            child.triangles.push(triangle);
            child.aabb.merge(&aabb);
            child.centres.take_point(centre);
        }
        self.sorted += count;
        count
    }
}

/// Divides a mesh into groups, a slice of the work at a time.
pub(crate) struct MeshIndexer {
    indexed: IndexedMesh,
    divisions: Vec<Division>,
    group_boxes: Vec<Aabb>,
}

impl MeshIndexer {
    /// The mesh must have a triangle.
    pub(crate) fn new(mesh: Mesh) -> Self {
        let aabb = Aabb::from_points(mesh.vertices.iter().copied().map(Vector::from_array));
        let whole = Cell {
            triangles: (0..mesh.triangles.len() as u32).collect(),
            aabb,
            centres: aabb,
        };
        let mut indexer = Self {
            indexed: IndexedMesh {
                mesh,
                aabb,
                groups: Vec::new(),
                top: None,
            },
            divisions: Vec::new(),
            group_boxes: Vec::new(),
        };
        indexer.add(whole, true);
        indexer
    }

    fn add(&mut self, cell: Cell, may_divide: bool) {
        if may_divide && cell.triangles.len() > MAX_GROUP_TRIANGLES {
            self.divisions.push(Division::new(cell));
            return;
        }
        for triangles in cell.triangles.chunks(MAX_GROUP_TRIANGLES) {
            self.group_boxes.push(cell.aabb);
            self.indexed.groups.push(Group {
                triangles: triangles.to_vec(),
                ..Group::default()
            });
        }
    }

    /// Spends up to `budget` triangles' worth of work. Returns whether the mesh is divided.
    pub(crate) fn advance(&mut self, budget: &mut usize) -> bool {
        while let Some(mut division) = self.divisions.pop() {
            *budget -= division.advance(&self.indexed.mesh, *budget);
            if division.sorted < division.parent.triangles.len() {
                self.divisions.push(division);
                return false;
            }
            for child in division.children {
                // Triangles with one centre cannot be told apart.
                let has_shrunk = child.centres != division.parent.centres;
                self.add(child, has_shrunk);
            }
        }
        true
    }

    pub(crate) fn finish(mut self) -> IndexedMesh {
        if self.group_boxes.len() > 1 {
            let boxes = self.group_boxes.into_iter().enumerate();
            self.indexed.top = Some(Bvh::from_iter(BvhBuildStrategy::Binned, boxes));
        }
        self.indexed
    }
}
