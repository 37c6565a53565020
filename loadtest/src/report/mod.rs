//! These modules build a run's report, judge it against thresholds, and render it as text or HTML.

mod accumulate;
mod derived;
mod figures;
pub(crate) mod html;
mod merge;
mod pile;
mod plot;
pub(crate) mod schema;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod threshold;
mod timeline;
