//! These modules decide where bots start and how they move.

pub(crate) mod area;
mod rider;
pub(crate) mod roamer;
pub(crate) mod scenario;
