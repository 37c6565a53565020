//! The distances and times that follow from a cluster's zone size, view radius and tick rate.

use throng_authority::InputTime;
use throng_domain::{Duration, Layout, Rect, WorldTime, ZoneGrid, ZoneId};
use throng_replication::ViewContext;

/// How far a character may stray from its zone before it is handed off. Too little bounces players
/// between zones; too much widens the strip of ghosts.
pub(crate) const HANDOFF_MARGIN_M: f64 = 2.0;
/// Covers the largest capsule, and how far it strays before its handoff.
const CHARACTER_REACH_M: f64 = 16.0;
/// The time that an input and its answer spend in the gateway and on the way, in a healthy cluster.
const TRANSIT_TIME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub(crate) struct ZoneSettings {
    pub(crate) layout: Layout,
}

impl ZoneSettings {
    pub(crate) fn grid(self) -> ZoneGrid {
        self.layout.grid()
    }

    pub(crate) fn tick_period(self) -> Duration {
        self.layout.tick_period()
    }

    pub(crate) fn input_time(self, now: WorldTime, session_time: Duration) -> InputTime {
        InputTime {
            session_time,
            now,
            answer_delay: self.tick_period() + TRANSIT_TIME,
        }
    }

    /// How far outside a zone its players may see.
    pub(crate) fn ghost_reach_m(self) -> f64 {
        Self::reach_m(self.layout.view_radius_m)
    }

    /// How far outside a zone its players may see a character that has this view range.
    pub(crate) fn reach_m(range_m: f64) -> f64 {
        ViewContext::farthest_m(range_m) + HANDOFF_MARGIN_M
    }

    /// Actor 0 of `zone`, and of each zone whose players might see its characters.
    pub(crate) fn neighbourhood(self, zone: ZoneId) -> impl Iterator<Item = ZoneId> {
        self.grid()
            .around(zone, self.ghost_reach_m() + HANDOFF_MARGIN_M)
    }

    /// The ground that any part of `zone`'s characters may be on.
    pub(crate) fn character_area(self, zone: ZoneId) -> Rect {
        let min = self.grid().corner(zone);
        let max = min.map(|axis| axis + self.layout.zone_size_m);
        Rect { min, max }.grown(CHARACTER_REACH_M)
    }
}
