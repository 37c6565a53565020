//! These types tell a zone what became of moves, for its metrics and traces.

use crate::correction::CorrectionDetail;

/// Counts of moves, summed over any number of characters.
#[derive(Debug, Default, PartialEq)]
pub struct MoveStats {
    /// Moves that were run in full.
    pub simulated: u64,
    /// Moves of which no copy arrived before a later move did.
    pub lost: u64,
    /// Moves that were not run, because a forced update had used their time or the owner had no
    /// state yet.
    pub retired: u64,
    /// Moves that the time budget cut short or skipped.
    pub over_budget: u64,
    pub forced_updates: u64,
    /// Moves that began inside the level, with no way out.
    pub stuck: u64,
    pub corrections: Vec<CorrectionDetail>,
}

impl MoveStats {
    /// Rises whenever something other than a plain move happens to a character.
    pub fn irregularities(&self) -> u64 {
        self.over_budget + self.forced_updates + self.corrections.len() as u64
    }
}

/// How the check of a packet's last move came out.
#[derive(Clone, Copy, Debug)]
pub struct CheckResult {
    /// The distance between the owner's position and the authority's.
    pub error_m: f64,
    /// `acknowledged`, `unchecked`, or the reason for a correction.
    pub verdict: &'static str,
}
