//! Builds each world's collision scene from its level and from the objects in the registry.

mod levels;
mod objects;
mod worlds;

pub use levels::LoadJob;
pub use objects::{load_object, object_in, store_object};
pub use worlds::Worlds;
