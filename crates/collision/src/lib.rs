//! This crate answers collision queries against a level. rapier3d holds the colliders and selects
//! nearby triangles, and the capsule sweep against those triangles is exact `f64`.
//!
//! Units are metres, with Y up and right-handed axes. Triangles are two-sided. No result depends on
//! the state of a [`Cache`].

mod bounds;
mod cache;
mod capsule;
mod geometry;
mod indexed_mesh;
mod level;
mod overlap;
pub mod scalar;
mod sweep;
#[cfg(test)]
mod tests;
mod triangle;
mod winding;

pub use bounds::Bounds;
pub use cache::Cache;
pub use capsule::Capsule;
pub use geometry::{Geometry, GeometryError, Mesh, Terrain, WORLD_EXTENT_M};
pub use glam::DVec3 as Vec3;
pub use level::{Level, LevelBuilder};
pub use overlap::Overlap;
pub use sweep::Hit;
