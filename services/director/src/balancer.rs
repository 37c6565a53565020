//! The balancer decides which host should run each occupied zone.

use std::collections::{BTreeMap, BTreeSet};
use throng_domain::{Assignment, HostId, Topology, ZoneId};

/// Two hosts are uneven if their loads differ by more than this share of the greater.
const UNEVEN: f64 = 0.3;
/// A move must close at least this share of the gap between them.
const MIN_RELIEF: f64 = 0.25;
/// A border that a move keeps inside one host is worth this share of the gap.
const BORDER_WORTH: f64 = 0.2;
/// A move that only joins neighbours must leave the hosts this even, so that it is never undone for
/// load.
const EVEN: f64 = 0.15;
/// A zone that has moved, or changed its number of actors, stays as it is for this many rounds.
const RESTING_ROUNDS: u32 = 5;
/// A zone gains actors while each has more to do than this, which is a quarter of a core.
const ACTOR_BUSY_US_PER_S: f64 = 250_000.0;
/// A zone loses an actor when the rest would each have under this share of that load.
const MERGE_SHARE: f64 = 0.6;
/// Each actor sees all the others' characters, so more actors would gain little.
const MAX_ACTORS: f64 = 64.0;

struct Zone {
    host: HostId,
    busy_us_per_s: f64,
    resting_rounds: u32,
}

struct Plan {
    zones: BTreeMap<ZoneId, Zone>,
    threads: BTreeMap<HostId, f64>,
    /// Each host's busy microseconds a second, for each of its threads.
    loads: BTreeMap<HostId, f64>,
    /// Each host takes part in at most one move a round.
    involved: BTreeSet<HostId>,
}

/// Plans one round. Zones stay where they are, unless that leaves hosts uneven or neighbours
/// needlessly apart.
pub fn place(topology: &Topology) -> Vec<Assignment> {
    let mut plan = Plan::of(topology);
    plan.resize_actors(topology);
    let mut by_load: Vec<_> = plan.loads.keys().copied().collect();
    by_load.sort_by(|a, b| plan.loads[b].total_cmp(&plan.loads[a]));
    for &busy in &by_load {
        if let Some(&idle) = by_load.iter().rfind(|host| !plan.involved.contains(host))
            && let Some(zone) = plan.best_zone_to_move(busy, idle)
        {
            plan.move_zone(zone, idle);
        }
    }
    for zone in plan.zones.keys().copied().collect::<Vec<_>>() {
        if let Some(host) = plan.host_with_more_neighbours(zone) {
            plan.move_zone(zone, host);
        }
    }
    let assignments = plan.zones.into_iter().map(|(id, zone)| Assignment {
        zone: id,
        host: zone.host,
        resting_rounds: zone.resting_rounds,
    });
    assignments.collect()
}

impl Plan {
    fn of(topology: &Topology) -> Self {
        let placement = topology.placement();
        let mut threads = BTreeMap::new();
        let mut loads = BTreeMap::new();
        for (host, member) in topology.open_hosts() {
            threads.insert(host, f64::from(member.threads.max(1)));
            loads.insert(host, 0.0);
        }
        let mut zones = BTreeMap::new();
        let reported = topology.open_hosts().flat_map(|(_, member)| &member.zones);
        for load in reported.filter(|load| load.characters > 0) {
            let busy_us_per_s = f64::from(load.busy_us_per_s);
            let host = placement
                .host_of(load.zone)
                .expect("the reporter is a host");
            let zone = zones.entry(load.zone).or_insert(Zone {
                host,
                busy_us_per_s: 0.0,
                resting_rounds: 0,
            });
            zone.busy_us_per_s += busy_us_per_s;
            *loads.entry(host).or_default() += busy_us_per_s / threads[&host];
        }
        for earlier in &topology.assignments {
            if let Some(zone) = zones.get_mut(&earlier.zone) {
                zone.resting_rounds = earlier.resting_rounds.saturating_sub(1);
            }
        }
        Self {
            zones,
            threads,
            loads,
            involved: BTreeSet::new(),
        }
    }

    /// Gives each zone as many actors as its load calls for, numbered from 0. New ones go to the
    /// idlest hosts.
    fn resize_actors(&mut self, topology: &Topology) {
        let placement = topology.placement();
        let most = self.threads.values().sum::<f64>().min(MAX_ACTORS);
        for square in BTreeSet::from_iter(self.zones.keys().map(|zone| zone.with_actor(0))) {
            let had = placement.actors(square);
            let present = self.zones.range(square.all_actors());
            let needed = present
                .clone()
                .map(|(_, zone)| zone.busy_us_per_s)
                .sum::<f64>()
                / ACTOR_BUSY_US_PER_S;
            let wanted = match f64::from(had) {
                // Characters are still on their way after the last change.
                _ if present.clone().any(|(_, zone)| zone.resting_rounds > 0) => had,
                had if needed > had => needed.ceil().min(most).max(had) as u32,
                _ if needed < MERGE_SHARE * f64::from(had - 1) => {
                    (needed / MERGE_SHARE).ceil().max(1.0) as u32
                }
                _ => had,
            };
            self.zones
                .retain(|zone, _| zone.with_actor(0) != square || zone.actor < wanted);
            let busy_us_per_s = needed * ACTOR_BUSY_US_PER_S / f64::from(wanted);
            for id in (0..wanted).map(|actor| square.with_actor(actor)) {
                let zone = self.zones.entry(id).or_insert_with(|| {
                    let idlest = self
                        .loads
                        .iter()
                        .min_by(|a, b| a.1.total_cmp(b.1))
                        .map(|(&host, _)| host);
                    let host = placement
                        .host_of(id)
                        .filter(|_| id.actor < had)
                        .or(idlest)
                        .expect("a host reported it");
                    *self.loads.entry(host).or_default() += busy_us_per_s / self.threads[&host];
                    Zone {
                        host,
                        busy_us_per_s,
                        resting_rounds: 0,
                    }
                });
                if wanted != had {
                    zone.resting_rounds = RESTING_ROUNDS;
                }
            }
        }
    }

    fn neighbours(&self, id: ZoneId) -> impl Iterator<Item = &Zone> {
        let beside = move |(x, z)| ZoneId {
            x: id.x.saturating_add(x),
            z: id.z.saturating_add(z),
            ..id
        };
        [(-1, 0), (1, 0), (0, -1), (0, 1)]
            .into_iter()
            .filter_map(move |step| self.zones.get(&beside(step)))
    }

    /// How many more of the zone's neighbours are on `host` than on its own.
    fn borders_saved(&self, id: ZoneId, host: HostId) -> i32 {
        self.neighbours(id)
            .map(|other| {
                i32::from(other.host == host) - i32::from(other.host == self.zones[&id].host)
            })
            .sum()
    }

    /// The loads of the zone's own host and of `host` once the zone has moved there. None if it may
    /// not move.
    fn loads_after(&self, id: ZoneId, host: HostId) -> Option<[f64; 2]> {
        let zone = &self.zones[&id];
        let is_free = zone.resting_rounds == 0
            && ![zone.host, host]
                .iter()
                .any(|host| self.involved.contains(host));
        let after = |host: HostId, sign: f64| {
            self.loads[&host] + sign * zone.busy_us_per_s / self.threads[&host]
        };
        is_free.then(|| [after(zone.host, -1.0), after(host, 1.0)])
    }

    fn best_zone_to_move(&self, busy: HostId, idle: HostId) -> Option<ZoneId> {
        let gap = self.loads[&busy] - self.loads[&idle];
        let worth = |id: ZoneId| {
            let relief = self
                .loads_after(id, idle)
                .map(|[left, joined]| 1.0 - (left - joined).abs() / gap)?;
            (relief >= MIN_RELIEF).then(|| {
                (
                    id,
                    relief + BORDER_WORTH * f64::from(self.borders_saved(id, idle)),
                )
            })
        };
        let own = self
            .zones
            .iter()
            .filter(|(_, zone)| zone.host == busy && gap > UNEVEN * self.loads[&busy]);
        own.filter_map(|(&id, _)| worth(id))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(id, _)| id)
    }

    fn host_with_more_neighbours(&self, id: ZoneId) -> Option<HostId> {
        let stays_even = |[left, joined]: [f64; 2]| joined - left <= EVEN * joined;
        let hosts = self.neighbours(id).map(|other| other.host);
        let better = hosts.filter(|&host| {
            self.borders_saved(id, host) > 0 && self.loads_after(id, host).is_some_and(stays_even)
        });
        better.max_by_key(|&host| self.borders_saved(id, host))
    }

    fn move_zone(&mut self, id: ZoneId, host: HostId) {
        let zone = self.zones.get_mut(&id).expect("it is planned");
        self.involved.extend([zone.host, host]);
        zone.host = host;
        zone.resting_rounds = RESTING_ROUNDS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_domain::{Member, NodeId, Role, ZoneLoad};

    /// A row of zones, each with its load and its host, on hosts with these numbers of threads,
    /// numbered from 1.
    fn row(threads: &[u32], zones: &[(u32, u32)]) -> Topology {
        let id = |x: usize| ZoneId {
            x: x as i32,
            ..ZoneId::default()
        };
        let member = |(id, &threads)| Member {
            id: NodeId(id),
            role: Role::ZoneHost,
            threads,
            ..Member::default()
        };
        let mut members: Vec<_> = (1..).zip(threads).map(member).collect();
        let load = |(x, &(busy_us_per_s, _))| ZoneLoad {
            zone: id(x),
            characters: 1,
            busy_us_per_s,
        };
        members[0].zones = zones.iter().enumerate().map(load).collect();
        let assign = |(x, &(_, host))| Assignment {
            zone: id(x),
            host: HostId(host),
            resting_rounds: 0,
        };
        Topology {
            members,
            assignments: zones.iter().enumerate().map(assign).collect(),
        }
    }

    fn round(topology: &mut Topology) -> Vec<u32> {
        topology.assignments = place(topology);
        topology
            .assignments
            .iter()
            .map(|assignment| assignment.host.0)
            .collect()
    }

    fn settled(mut topology: Topology) -> Vec<u32> {
        let rounds: Vec<_> = (0..60).map(|_| round(&mut topology)).collect();
        assert!(
            rounds[40..].iter().all(|hosts| *hosts == rounds[59]),
            "it never settled: {rounds:?}"
        );
        rounds[59].clone()
    }

    #[test]
    fn a_new_host_takes_a_share_of_neighbouring_zones_one_at_a_time() {
        let mut topology = row(&[1, 1], &[(250, 1); 4]);
        assert_eq!(
            [(); 3].map(|()| round(&mut topology)),
            [[1, 1, 1, 2], [1, 1, 2, 2], [1, 1, 2, 2]]
        );
        let zones: Vec<_> = (0..24).map(|x| (100, 1 + x / 8)).collect();
        assert!(
            settled(row(&[1; 4], &zones))
                .iter()
                .filter(|&&host| host == 4)
                .count()
                >= 5
        );
    }

    #[test]
    fn load_is_what_ticks_cost_for_each_thread() {
        assert_eq!(
            settled(row(&[1, 1], &[(900, 1), (300, 1), (300, 1), (300, 1)])),
            [2, 1, 1, 1]
        );
        assert_eq!(settled(row(&[1, 3], &[(100, 1); 4])), [1, 2, 2, 2]);
    }

    #[test]
    fn a_small_imbalance_or_a_lone_zone_moves_nothing() {
        assert_eq!(
            settled(row(&[1, 1], &[(500, 1), (40, 1), (460, 2)])),
            [1, 1, 2]
        );
        assert_eq!(settled(row(&[1, 1], &[(500, 1)])), [1]);
    }

    #[test]
    fn a_crowd_gains_actors_up_to_the_threads_that_there_are_and_loses_them_again() {
        let mut topology = row(&[2, 2], &[(0, 1)]);
        let mut hosts_for = |busy_us_per_s| {
            topology.members[0].zones[0].busy_us_per_s = busy_us_per_s;
            (0..7).map(|_| round(&mut topology)).last().unwrap()
        };
        assert_eq!(hosts_for(240_000).len(), 1);
        assert_eq!(BTreeSet::from_iter(hosts_for(700_000)), [1, 2].into());
        assert_eq!(
            [700_000, 5_000_000, 460_000, 290_000, 100_000].map(|busy| hosts_for(busy).len()),
            [3, 4, 4, 2, 1]
        );
    }

    #[test]
    fn a_light_zone_joins_its_neighbours() {
        assert_eq!(
            settled(row(&[1, 1], &[(250, 1), (10, 2), (250, 1), (500, 2)])),
            [1, 1, 1, 2]
        );
    }

    #[test]
    fn a_zone_that_has_moved_rests_however_the_load_swings() {
        let mut topology = row(&[1, 1], &[(400, 1), (200, 1), (200, 2)]);
        assert_eq!(round(&mut topology), [1, 2, 2]);
        topology.members[0].zones[0].busy_us_per_s = 10;
        topology.members[0].zones[2].busy_us_per_s = 900;
        topology.assignments[2].resting_rounds = 99;
        assert_eq!([(); 5].map(|()| round(&mut topology)[1]), [2, 2, 2, 2, 1]);
    }

    #[test]
    fn a_dead_hosts_zones_go_to_live_ones_and_an_empty_zone_has_no_entry() {
        let mut topology = row(&[1], &[(5, 7), (5, 1), (5, 1)]);
        topology.members[0].zones[2].characters = 0;
        assert_eq!(settled(topology), [1, 1]);
    }
}
