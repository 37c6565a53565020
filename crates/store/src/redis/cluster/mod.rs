//! The store reaches a Redis Cluster through the library's client, which follows slots as they
//! move.
//!
//! That client hides a failover when it can, and never leaves a primary that is merely silent.
//! Services must repeat their writes after a failover, so `watcher` looks out for one.

mod dialler;
mod primaries;
mod scan;
mod watcher;

pub(super) use dialler::{ClusterDialler, OpenCluster};
pub(super) use scan::scan;
