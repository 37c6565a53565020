//! This crate imports levels from glTF, OBJ, heightmap and world files, and generates the built-in
//! level. Start reading at `import.rs`.
//!
//! Only directors and tools link this crate. Clients load the baked result.

mod builtin;
mod collector;
mod files;
mod formats;
mod gltf;
mod heightmap;
mod import;
mod limits;
mod model;
mod navigation;
mod obj;
mod spawn;
mod stats;
#[cfg(test)]
mod tests;
pub mod toml_file;
mod triangles;
mod world_file;

pub use builtin::{BUILTIN_SIDE_M, builtin};
pub use import::{Import, Report, baked_rules, import};
