//! The settings and the scratch buffers that all views of one zone share.

use crate::update_schedule::Cadence;
use throng_netcode::MAX_NEAR;

/// A character is dropped only this far beyond the view radius, so one on the edge does not
/// flicker.
const LEAVE_MARGIN_M: f64 = 2.0;
/// How often a view looks for characters that have come into range.
const SEARCH_HZ: u32 = 4;

pub struct ViewContext {
    /// A view starts to track a character within this distance.
    pub(crate) enter_cm: f32,
    /// A view drops a character beyond this distance.
    pub(crate) leave_cm: f32,
    /// The most characters that a view tracks.
    pub(crate) capacity: usize,
    pub(crate) ticks_per_search: u64,
    normal_cadence: Cadence,
    throttled_cadence: Cadence,
    /// During a search, for each entry of the scene: one more than its row in the view, or 0.
    pub(crate) rows: Vec<u16>,
    /// During a search, for each row in the view: that character's squared distance. Here and in
    /// `newcomers`, that of a pinned character is negated, which ranks it ahead of all others.
    pub(crate) distances: Vec<f32>,
    /// During a search: the squared distance and the scene entry of each untracked character.
    pub(crate) newcomers: Vec<(f32, u32)>,
    /// While a snapshot is written: the rows in the view that are owed an update.
    pub(crate) due: Vec<u8>,
    /// Counts the updates that were due but did not fit their snapshot.
    pub deferred: u64,
    /// Set while the zone is overloaded, to update distant characters less often.
    pub is_throttled: bool,
}

impl ViewContext {
    pub fn new(radius_m: f64, max_visible: u16, tick_hz: u32) -> Self {
        Self {
            enter_cm: (radius_m * 100.0) as f32,
            leave_cm: (Self::farthest_m(radius_m) * 100.0) as f32,
            capacity: max_visible.min(MAX_NEAR).into(),
            ticks_per_search: (tick_hz / SEARCH_HZ).max(1).into(),
            normal_cadence: Cadence::new(tick_hz, false),
            throttled_cadence: Cadence::new(tick_hz, true),
            rows: Vec::new(),
            distances: Vec::new(),
            newcomers: Vec::new(),
            due: Vec::new(),
            deferred: 0,
            is_throttled: false,
        }
    }

    /// The greatest distance at which a character may still be shown.
    pub fn farthest_m(radius_m: f64) -> f64 {
        radius_m + LEAVE_MARGIN_M
    }

    pub(crate) fn cadence(&self) -> &Cadence {
        if self.is_throttled {
            &self.throttled_cadence
        } else {
            &self.normal_cadence
        }
    }
}
