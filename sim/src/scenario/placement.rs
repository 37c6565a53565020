//! Brings the placement of zones to where the balancer would leave it, without minutes of play.

use crate::cluster::Cluster;
use throng_director::place;
use throng_domain::{WorldId, ZoneLoad};
use throng_loadtest::Area;

/// Enough for a few thousand zones, at one move a host and round.
const MAX_ROUNDS: usize = 500;
/// What a zone that is all within the area reports. It is too little to be given a second actor.
const FULL_ZONE_BUSY_US_PER_S: f64 = 40_000.0;

impl Cluster {
    /// Runs the balancer on the loads of players who are spread evenly over `area`, until no zone
    /// has moved lately, and stores its assignments. Returns how many rounds that took.
    pub fn settle_placement(&mut self, area: Area) -> usize {
        let mut topology = self.director.topology.clone();
        topology.assignments.clear();
        for member in &mut topology.members {
            member.zones.clear();
        }
        let (host, _) = topology.open_hosts().next().expect("a host is listed");
        let mut members = topology.members.iter_mut();
        let reporter = members.find(|member| member.id == host.into()).unwrap();
        reporter.zones = self.even_loads(area);

        let mut rounds = 0;
        let mut is_settled = false;
        while !is_settled && rounds < MAX_ROUNDS {
            topology.assignments = place(&topology);
            rounds += 1;
            let mut assignments = topology.assignments.iter();
            is_settled = assignments.all(|assignment| assignment.resting_rounds == 0);
        }
        self.store.assignments = topology.assignments;
        rounds
    }

    fn even_loads(&self, area: Area) -> Vec<ZoneLoad> {
        let grid = self.setup.layout.grid();
        let width_m = (area.max[0] - area.min[0]).max(area.max[1] - area.min[1]);
        let mut loads = Vec::new();
        for zone in grid.around(grid.zone_at(WorldId::MAIN, area.min), width_m) {
            let corner = grid.corner(zone);
            let [along_x, along_z] = [0, 1].map(|axis| {
                let from_m = corner[axis].max(area.min[axis]);
                let to_m = (corner[axis] + grid.size_m).min(area.max[axis]);
                (to_m - from_m).max(0.0) / grid.size_m
            });
            let share = along_x * along_z;
            if share > 0.0 {
                loads.push(ZoneLoad {
                    zone,
                    characters: 1,
                    busy_us_per_s: (share * FULL_ZONE_BUSY_US_PER_S) as u32,
                });
            }
        }
        loads
    }
}
