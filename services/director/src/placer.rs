//! Decides which host should run each occupied zone.

use std::collections::BTreeMap;
use throng_ownership::{NodeId, ZoneId};
use throng_rpc::cluster::{Assignment, Assignments};
use throng_store::Topology;

/// A zone is moved only if that takes this share of its load off the busiest host. Less, and zones would follow
/// every drift of the crowd.
const MIN_RELIEF: f64 = 0.15;

/// One round: zones stay where they are, except for at most one that moves from the busiest host to the idlest.
pub fn place(topology: &Topology) -> Assignments {
    let placement = topology.placement();
    let mut characters = BTreeMap::<ZoneId, u64>::new();
    for load in topology.members.iter().flat_map(|member| &member.zones) {
        *characters.entry(load.zone.unwrap_or_default()).or_default() += u64::from(load.characters);
    }
    let mut hosts: BTreeMap<ZoneId, NodeId> =
        characters.keys().filter_map(|&zone| Some((zone, placement.host_of(zone)?))).collect();
    let mut loads: BTreeMap<NodeId, u64> = placement.hosts.iter().map(|&host| (host, 0)).collect();
    hosts.iter().for_each(|(zone, &host)| *loads.entry(host).or_default() += characters[zone]);

    let by_load = || loads.iter().map(|(&host, &load)| (load, host));
    if let (Some((most, busiest)), Some((least, idlest))) = (by_load().max(), by_load().min()) {
        let peak_after = |zone: &ZoneId| (most - characters[zone]).max(least + characters[zone]);
        let best = hosts.iter().filter(|&(_, &host)| host == busiest).map(|(&zone, _)| zone).min_by_key(peak_after);
        if let Some(zone) = best.filter(|zone| (peak_after(zone) as f64) < most as f64 * (1.0 - MIN_RELIEF)) {
            hosts.insert(zone, idlest);
        }
    }
    Assignments { zones: hosts.into_iter().map(|(zone, host)| Assignment { zone: Some(zone), host }).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_rpc::cluster::{Member, Role, ZoneLoad};

    /// Starts with zone `x` holding `zones[x].0` characters on host `zones[x].1`, and returns each round's hosts.
    fn rounds(hosts: &[NodeId], zones: &[(u32, NodeId)]) -> Vec<Vec<NodeId>> {
        let id = |x: usize| Some(ZoneId { world: 0, x: x as i32, z: 0 });
        let mut members: Vec<_> =
            hosts.iter().map(|&id| Member { id, role: Role::ZoneHost.into(), ..Member::default() }).collect();
        members[0].zones =
            zones.iter().enumerate().map(|(x, &(characters, _))| ZoneLoad { zone: id(x), characters }).collect();
        let assigned = zones.iter().enumerate().map(|(x, &(_, host))| Assignment { zone: id(x), host }).collect();
        let mut topology = Topology { members, assignments: Assignments { zones: assigned } };
        let round = |_| {
            topology.assignments = place(&topology);
            topology.assignments.zones.iter().map(|assignment| assignment.host).collect()
        };
        (0..3).map(round).collect()
    }

    #[test]
    fn zones_move_one_at_a_time_until_hosts_are_even() {
        assert_eq!(rounds(&[1, 2], &[(250, 1); 4]), [[2, 1, 1, 1], [2, 2, 1, 1], [2, 2, 1, 1]]);
    }

    #[test]
    fn a_small_imbalance_or_a_lone_zone_moves_nothing() {
        assert_eq!(rounds(&[1, 2], &[(500, 1), (40, 1), (460, 2)]), [[1, 1, 2]; 3]);
        assert_eq!(rounds(&[1, 2], &[(500, 1)]), [[1]; 3]);
    }

    #[test]
    fn a_dead_hosts_zones_go_to_live_ones() {
        assert_eq!(rounds(&[1], &[(5, 7), (5, 1)]), [[1, 1]; 3]);
    }
}
