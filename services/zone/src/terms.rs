use std::sync::Arc;
use throng_movement::World;
use throng_ownership::ZoneGrid;
use throng_replication::Sight;
use throng_rpc::v1::WorldInfo;

/// How far a character may stray from its zone before it is handed on.
/// Too little bounces players between zones; too much widens the strip that must be mirrored.
pub(crate) const HANDOFF_MARGIN_M: f64 = 2.0;
/// The gateway's pace, and the way to a host and back.
const TRANSIT_US: u32 = 20_000;

/// A world that a host serves, as its director defines it.
#[derive(Clone)]
pub struct Terms {
    pub world: Arc<World>,
    pub info: WorldInfo,
}

impl Terms {
    pub(crate) fn grid(&self) -> ZoneGrid {
        ZoneGrid {
            size_m: self.info.zone_size_m,
        }
    }

    pub fn tick_us(&self) -> u64 {
        1_000_000 / u64::from(self.info.tick_hz.max(1))
    }

    /// The most time from an input's arrival at a gateway until its answer leaves that, in a healthy cluster.
    pub(crate) fn answer_us(&self) -> u32 {
        self.tick_us() as u32 + TRANSIT_US
    }

    /// How far outside a zone its players may see.
    pub(crate) fn ghost_reach_m(&self) -> f64 {
        Sight::farthest_m(self.info.view_radius_m) + HANDOFF_MARGIN_M
    }

    /// How far apart two zones may be, if players of one are to see characters of the other.
    pub(crate) fn neighbour_reach_m(&self) -> f64 {
        self.ghost_reach_m() + HANDOFF_MARGIN_M
    }
}
