//! Sources of levels. Only directors and tools link this; clients load what it bakes.

mod builtin;
mod collector;
mod files;
mod gltf;
mod heightmap;
mod import;
mod limits;
mod model;
mod obj;
mod spawn;
mod survey;
#[cfg(test)]
mod tests;
pub mod toml_file;
mod triangles;
mod world_file;

pub use builtin::{BUILTIN_SIDE_M, builtin};
pub use import::{Import, Report, import};
