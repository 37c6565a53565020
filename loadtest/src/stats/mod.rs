//! These modules hold what bots count and measure, before it is added to the report.

pub(crate) mod counters;
pub(crate) mod samples;
