//! `Model` names one file of geometry, where it goes in the world, and which parts to leave out.

use crate::heightmap;
use glam::DAffine3;
use std::cell::Cell;
use std::path::Path;
use wildmatch::WildMatch;

/// Patterns of names to leave out, each with whether it has matched.
#[derive(Default)]
pub(crate) struct Exclusions(Vec<(WildMatch, Cell<bool>)>);

impl Exclusions {
    pub(crate) fn new(patterns: &[String]) -> Self {
        Self(
            patterns
                .iter()
                .map(|pattern| (WildMatch::new_case_insensitive(pattern), Cell::new(false)))
                .collect(),
        )
    }

    /// Whether any pattern matches `name`. Every pattern that does is marked as matched.
    pub(crate) fn excludes(&self, name: &str) -> bool {
        let mut is_excluded = false;
        for (pattern, has_matched) in &self.0 {
            if pattern.matches(name) {
                has_matched.set(true);
                is_excluded = true;
            }
        }
        is_excluded
    }

    /// The patterns that have matched no name so far.
    pub(crate) fn unmatched(&self) -> impl Iterator<Item = &WildMatch> {
        self.0
            .iter()
            .filter(|(_, has_matched)| !has_matched.get())
            .map(|(pattern, _)| pattern)
    }
}

pub(crate) struct Model<'a> {
    pub(crate) path: &'a Path,
    pub(crate) transform: DAffine3,
    pub(crate) exclusions: Exclusions,
    /// Only a heightmap may have these settings.
    pub(crate) heightmap: Option<&'a heightmap::Settings>,
}
