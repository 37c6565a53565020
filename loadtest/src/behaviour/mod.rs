//! These modules decide where bots start and how they move.

pub(crate) mod area;
pub(crate) mod circuit;
pub(crate) mod rider;
pub(crate) mod roamer;
pub(crate) mod scenario;
pub(crate) mod siege;
