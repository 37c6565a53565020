//! How one zone's players see, and working space that its views share.

use crate::news::Cadence;

/// A character is dropped only this far beyond the view radius, so that one on the edge does not flicker.
const LEAVE_MARGIN_M: f64 = 2.0;
/// How often a view looks for characters that have come into range.
const SEARCH_HZ: u32 = 4;

pub struct Sight {
    pub(crate) enter_cm: f32,
    pub(crate) leave_cm: f32,
    pub(crate) ticks_per_search: u64,
    /// The usual one, and the thinned.
    cadences: [Cadence; 2],
    /// By entry of the scene: during a search, one more than its position in the view, or 0.
    pub(crate) positions: Vec<u16>,
    /// By position in the view: squared distances.
    pub(crate) distances: Vec<f32>,
    /// Squared distances, and entries.
    pub(crate) newcomers: Vec<(f32, u32)>,
    /// Positions in the view.
    pub(crate) due: Vec<u8>,
    /// Updates that were due but did not fit their snapshot.
    pub deferred: u64,
    /// Saves work by updating distant characters less often.
    pub is_thinned: bool,
}

impl Sight {
    pub fn new(radius_m: f64, tick_hz: u32) -> Self {
        let [enter_cm, leave_cm] =
            [radius_m, Self::farthest_m(radius_m)].map(|metres| (metres * 100.0) as f32);
        let (positions, distances, newcomers, due, deferred, is_thinned) = Default::default();
        let (cadences, ticks_per_search) = (
            [false, true].map(|thins| Cadence::new(tick_hz, thins)),
            (tick_hz / SEARCH_HZ).max(1).into(),
        );
        Self {
            enter_cm,
            leave_cm,
            ticks_per_search,
            cadences,
            positions,
            distances,
            newcomers,
            due,
            deferred,
            is_thinned,
        }
    }

    /// The greatest distance at which a character may still be shown.
    pub fn farthest_m(radius_m: f64) -> f64 {
        radius_m + LEAVE_MARGIN_M
    }

    pub(crate) fn cadence(&self) -> &Cadence {
        &self.cadences[usize::from(self.is_thinned)]
    }
}
