//! The balancer decides which host should run each occupied zone.

use crate::patches::Patches;
use std::collections::{BTreeMap, BTreeSet};
use throng_domain::{Assignment, HostId, Topology, ZoneId};

/// Two hosts are uneven if their loads differ by more than this share of the greater.
const UNEVEN: f64 = 0.3;
/// A smaller gap may be noise, or the cost of the last move, so it counts only between hosts whose
/// numbers of characters are uneven too. It is a twentieth of each thread.
const CLEAR_GAP_US_PER_S: f64 = 50_000.0;
/// A move must close at least this share of the gap between them.
const MIN_RELIEF: f64 = 0.25;
/// A border that a move keeps inside one host is worth this share of the gap.
const BORDER_WORTH: f64 = 0.2;
/// A move that only makes patches more compact may take a host this far from the mean load, so that
/// it is never undone for load.
const EVEN: f64 = 0.1;
/// Such a move must gain more than this, in squared zone widths.
const MIN_GAIN: f64 = 1.0;
/// How many of a host's most promising moves are also tried as exchanges.
const EXCHANGES_PER_HOST: usize = 32;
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

/// A zone's move to another host, which makes the patches more compact.
#[derive(Clone, Copy)]
struct Compaction {
    zone: ZoneId,
    host: HostId,
    /// A zone that comes from that host in exchange.
    partner: Option<ZoneId>,
    gain: f64,
}

struct Plan {
    zones: BTreeMap<ZoneId, Zone>,
    threads: BTreeMap<HostId, f64>,
    /// Each host's busy microseconds a second, for each of its threads.
    loads: BTreeMap<HostId, f64>,
    /// Each host's characters at the start of the round, for each of its threads.
    characters: BTreeMap<HostId, f64>,
    /// Each host takes part in at most one move a round.
    involved: BTreeSet<HostId>,
}

/// Plans one round. Zones stay where they are, unless that leaves hosts uneven or their
/// patches needlessly scattered.
pub fn place(topology: &Topology) -> Vec<Assignment> {
    let mut plan = Plan::of(topology);
    plan.resize_actors(topology);
    let hosts = plan.zones.iter().map(|(&id, zone)| (id, zone.host));
    let patches = Patches::new(hosts.collect());
    plan.even_out(&patches);
    plan.compact(&patches);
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
        let mut characters = loads.clone();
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
            *characters.entry(host).or_default() += f64::from(load.characters) / threads[&host];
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
            characters,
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
            let spare = square.with_actor(wanted)..=square.with_actor(u32::MAX);
            for id in Vec::from_iter(self.zones.range(spare).map(|(&id, _)| id)) {
                self.zones.remove(&id);
            }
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

    /// The zones of each host that may move in this round.
    fn movable_zones(&self) -> BTreeMap<HostId, Vec<ZoneId>> {
        let mut movable = BTreeMap::<HostId, Vec<ZoneId>>::new();
        for (&id, zone) in &self.zones {
            if zone.resting_rounds == 0 && !self.involved.contains(&zone.host) {
                movable.entry(zone.host).or_default().push(id);
            }
        }
        movable
    }

    /// The loads of two hosts once the first has given the second this much to do.
    fn loads_after(&self, [giver, taker]: [HostId; 2], busy_us_per_s: f64) -> [f64; 2] {
        [
            self.loads[&giver] - busy_us_per_s / self.threads[&giver],
            self.loads[&taker] + busy_us_per_s / self.threads[&taker],
        ]
    }

    /// Has each busy host give a zone to the idlest, or to a host beside that zone.
    fn even_out(&mut self, patches: &Patches) {
        let movable = self.movable_zones();
        let mut by_load: Vec<_> = self.loads.keys().copied().collect();
        by_load.sort_by(|a, b| self.loads[b].total_cmp(&self.loads[a]));
        for busy in &by_load {
            if self.involved.contains(busy) {
                continue;
            }
            let idlest = by_load.iter().rfind(|host| !self.involved.contains(host));
            let mut options = Vec::new();
            for &id in movable.get(busy).into_iter().flatten() {
                for host in patches.hosts_beside(id).chain(idlest.copied()) {
                    let borders = BORDER_WORTH * f64::from(patches.borders_saved(id, host));
                    let relief = self.relief(id, host);
                    options.extend(relief.map(|relief| (id, host, relief + borders)));
                }
            }
            if let Some((id, host, _)) = options.into_iter().max_by(|a, b| a.2.total_cmp(&b.2)) {
                self.move_zone(id, host);
            }
        }
    }

    /// The share of the gap between two hosts that the zone's move would close. None if the move is
    /// not called for.
    fn relief(&self, id: ZoneId, host: HostId) -> Option<f64> {
        let zone = &self.zones[&id];
        let gap = self.loads[&zone.host] - self.loads[&host];
        let is_uneven = |of: &BTreeMap<HostId, f64>| of[&host] < (1.0 - UNEVEN) * of[&zone.host];
        let is_clear = gap >= CLEAR_GAP_US_PER_S || is_uneven(&self.characters);
        if !is_uneven(&self.loads) || !is_clear || self.involved.contains(&host) {
            return None;
        }
        let [left, joined] = self.loads_after([zone.host, host], zone.busy_us_per_s);
        let relief = 1.0 - (left - joined).abs() / gap;
        (relief >= MIN_RELIEF).then_some(relief)
    }

    /// Makes the moves and exchanges that gain most.
    fn compact(&mut self, patches: &Patches) {
        let mean_load = self.loads.values().sum::<f64>() / self.loads.len() as f64;
        let mut options = Vec::new();
        for zones in self.movable_zones().values() {
            options.extend(compactions(patches, zones));
        }
        options.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        for option in options {
            if self.allows(option, mean_load) {
                let own = self.zones[&option.zone].host;
                self.move_zone(option.zone, option.host);
                if let Some(partner) = option.partner {
                    self.move_zone(partner, own);
                }
            }
        }
    }

    /// Whether the hosts are free, and would end near the mean load or no farther apart than now.
    fn allows(&self, option: Compaction, mean_load: f64) -> bool {
        let zone = &self.zones[&option.zone];
        let partner = option.partner.map(|id| &self.zones[&id]);
        let hosts = [zone.host, option.host];
        if hosts.iter().any(|host| self.involved.contains(host))
            || partner.is_some_and(|partner| partner.resting_rounds > 0)
        {
            return false;
        }
        let [giver, taker] = hosts.map(|host| self.loads[&host]);
        let least = giver.min(taker).min(mean_load * (1.0 - EVEN));
        let most = giver.max(taker).max(mean_load * (1.0 + EVEN));
        let returned = partner.map_or(0.0, |partner| partner.busy_us_per_s);
        let after = self.loads_after(hosts, zone.busy_us_per_s - returned);
        after.iter().all(|load| (least..=most).contains(load))
    }

    fn move_zone(&mut self, id: ZoneId, host: HostId) {
        let zone = self.zones.get_mut(&id).expect("it is planned");
        self.involved.extend([zone.host, host]);
        zone.host = host;
        zone.resting_rounds = RESTING_ROUNDS;
    }
}

/// The moves and exchanges of one host's `zones` that are worth making, whatever the loads.
fn compactions(patches: &Patches, zones: &[ZoneId]) -> Vec<Compaction> {
    let rate = |zone, host, partner| Compaction {
        zone,
        host,
        partner,
        gain: patches.gain(zone, host, partner),
    };
    let mut moves = Vec::new();
    for &zone in zones {
        let hosts = patches.hosts_near(zone).into_iter();
        moves.extend(hosts.map(|host| rate(zone, host, None)));
    }
    moves.sort_by(|a, b| b.gain.total_cmp(&a.gain));

    let mut options = Vec::new();
    for &Compaction { zone, host, .. } in moves.iter().take(EXCHANGES_PER_HOST) {
        let partners = patches.partners(zone, host).iter();
        options.extend(partners.map(|&partner| rate(zone, host, Some(partner))));
    }
    // A zone moves alone only to join a neighbour. Dividing a patch would lower its distances too.
    options.extend(moves.into_iter().filter(|option| {
        let mut beside = patches.hosts_beside(option.zone);
        beside.any(|host| host == option.host)
            && patches.borders_saved(option.zone, option.host) >= 0
    }));
    options.retain(|option| option.gain > MIN_GAIN);
    options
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
    fn hosts_with_as_many_characters_trade_zones_only_for_a_twentieth_of_a_core() {
        let hosts_for = |busy| settled(row(&[1, 1], &[(busy, 1), (busy, 1), (0, 2), (0, 2)]));
        assert_eq!(hosts_for(24_000), [1, 1, 2, 2]);
        assert_eq!(hosts_for(26_000), [1, 2, 2, 2]);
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

    /// A square of equally busy zones, which the hash has scattered over the hosts.
    fn scattered(side: usize, hosts: usize) -> Topology {
        let mut topology = row(&vec![1; hosts], &vec![(1000, 1); side * side]);
        topology.assignments.clear();
        for (nth, load) in topology.members[0].zones.iter_mut().enumerate() {
            load.zone.x = (nth / side) as i32;
            load.zone.z = (nth % side) as i32;
        }
        topology
    }

    /// Runs rounds until no zone has moved lately. Returns how many times zones moved.
    fn settle(topology: &mut Topology) -> usize {
        let mut moves = 0;
        for _ in 0..150 {
            round(topology);
            let rests = || topology.assignments.iter().map(|it| it.resting_rounds);
            moves += rests().filter(|&rounds| rounds == RESTING_ROUNDS).count();
            if rests().all(|rounds| rounds == 0) {
                return moves;
            }
        }
        panic!("it never settled");
    }

    /// How many sides of zones lie between two hosts.
    fn border(topology: &Topology) -> usize {
        let hosts = topology.placement().assigned;
        let foreign = |(zone, host): (&ZoneId, &HostId)| {
            let beside = zone.beside().into_iter().filter_map(|it| hosts.get(&it));
            beside.filter(|&other| other != host).count()
        };
        hosts.iter().map(foreign).sum::<usize>() / 2
    }

    fn assert_even(topology: &Topology) {
        let counts = topology.open_hosts().map(|(host, _)| {
            let assignments = topology.assignments.iter();
            assignments.filter(|it| it.host == host).count()
        });
        let counts: Vec<_> = counts.collect();
        let least = *counts.iter().min().unwrap() as f64;
        let most = *counts.iter().max().unwrap() as f64;
        assert!(most - least <= UNEVEN * most, "{counts:?}");
    }

    #[test]
    fn scattered_zones_gather_into_patches_with_little_more_border_than_squares_have() {
        for (side, hosts_a_side) in [(2, 1), (8, 2), (12, 4), (24, 8)] {
            let mut topology = scattered(side, hosts_a_side * hosts_a_side);
            let moves = settle(&mut topology);
            assert_even(&topology);
            let of_squares = 2 * (hosts_a_side - 1) * side;
            let border = border(&topology);
            assert!(4 * border <= 5 * of_squares, "{border} for {of_squares}");
            assert!(moves <= 3 * side * side, "{moves} moves");
        }
    }

    #[test]
    fn two_hosts_with_a_chequered_square_exchange_one_pair_of_zones() {
        let mut topology = scattered(2, 2);
        round(&mut topology);
        for assignment in &mut topology.assignments {
            assignment.host = HostId(1 + (assignment.zone.x + assignment.zone.z) as u32 % 2);
            assignment.resting_rounds = 0;
        }
        assert_eq!(settle(&mut topology), 2);
        assert_eq!(border(&topology), 2);
    }

    #[test]
    fn most_zones_stay_when_a_host_goes_or_comes() {
        let mut topology = scattered(24, 64);
        settle(&mut topology);
        let last = topology.members.pop().unwrap();
        let after_loss = settle(&mut topology);
        assert_even(&topology);
        topology.members.push(last);
        let after_return = settle(&mut topology);
        assert_even(&topology);
        assert!(after_loss.max(after_return) < 24 * 24 / 4);
        assert!(4 * border(&topology) <= 5 * 2 * 7 * 24);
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
