//! This crate finds paths on navmeshes that it bakes from a level, a tile at a time, on first use.
//!
//! Start at `navigator.rs`, whose [`Navigator`] answers a [`PathQuery`]. A search (`search.rs`)
//! reads tiles through a `Mesh`, which takes them from the cache or has `bake/` make them. An answer
//! depends only on the query and the world, and never on what is cached.
//!
//! `avoidance.rs` and `formation.rs` keep those who follow paths apart.

mod agent;
mod avoidance;
mod bake;
mod cache;
mod enclosure;
mod formation;
mod frontier;
mod funnel;
mod mesh;
mod navigator;
mod path;
mod plane;
mod polygon;
mod queue;
mod search;
mod solids;
#[cfg(test)]
mod tests;
mod tile;

pub use avoidance::{Disc, avoid};
pub use formation::{Clearance, surround};
pub use navigator::{Navigator, PathQuery};
pub use path::{Failure, Leg, Path, Traversal};
pub use plane::{Vec2, ground, nearest_on_segment, raised};
pub use queue::{PathAnswer, PathJob, PathQueue, PathRequest};
pub use solids::OBJECT_LEAD_US;
