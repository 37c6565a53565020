//! Gives each host its few preferred gateways, so that a gateway's players are on few hosts and its
//! batches stay large however many hosts there are.
//!
//! Pairs of a host and a gateway are taken in the order of a rendezvous hash, and each pair gets
//! as much of the host's players as the gateway still has room for. So all gateways get the same
//! share, there are fewer pairs than members, and most outlast another member's coming or going.

use crate::ids::{CharacterId, GatewayId, HostId};
use crate::placement::hash;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Making one takes time for every pair of a host and a gateway, so keep it and call
/// [`Self::follow`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affinity {
    /// Each host with its threads, in proportion to which the balancer loads it.
    hosts: Vec<(HostId, u32)>,
    gateways: Vec<GatewayId>,
    /// Each host's gateways, with their shares of its players, the largest first.
    shares: BTreeMap<HostId, Vec<(GatewayId, u64)>>,
}

impl Affinity {
    pub fn new(hosts: Vec<(HostId, u32)>, gateways: Vec<GatewayId>) -> Self {
        let gateway_count = gateways.len() as u64;
        let thread_count = hosts.iter().map(|&(_, threads)| u64::from(threads)).sum();
        let mut unplaced: Vec<_> = hosts
            .iter()
            .map(|&(_, threads)| u64::from(threads) * gateway_count)
            .collect();
        let mut room: Vec<u64> = vec![thread_count; gateways.len()];

        let mut pairs = Vec::new();
        for (row, &(host, _)) in hosts.iter().enumerate() {
            for (column, &gateway) in gateways.iter().enumerate() {
                pairs.push((Reverse(pair_weight(host, gateway)), row, column));
            }
        }
        pairs.sort_unstable();
        let mut shares = BTreeMap::<HostId, Vec<_>>::new();
        for (_, row, column) in pairs {
            let share = unplaced[row].min(room[column]);
            if share > 0 {
                unplaced[row] -= share;
                room[column] -= share;
                let own = shares.entry(hosts[row].0).or_default();
                own.push((gateways[column], share));
            }
        }
        for own in shares.values_mut() {
            own.sort_by_key(|&(_, share)| Reverse(share));
        }
        Self {
            hosts,
            gateways,
            shares,
        }
    }

    /// Does nothing unless the members have changed.
    pub fn follow(&mut self, hosts: Vec<(HostId, u32)>, gateways: Vec<GatewayId>) {
        if self.hosts != hosts || self.gateways != gateways {
            *self = Self::new(hosts, gateways);
        }
    }

    /// The host's gateways, the one with most of its players first. A host that is not listed, or
    /// is closing, has none.
    pub fn gateways_for(&self, host: HostId) -> impl Iterator<Item = GatewayId> {
        let shares = self.shares.get(&host).into_iter().flatten();
        shares.map(|&(gateway, _)| gateway)
    }

    /// The one of the host's gateways that should have `character`. Each is chosen by its share.
    pub fn gateway_for(&self, host: HostId, character: CharacterId) -> Option<GatewayId> {
        let shares = self.shares.get(&host)?;
        let total: u64 = shares.iter().map(|&(_, share)| share).sum();
        let lot = hash([character.0 as u32, (character.0 >> 32) as u32]) % total;
        let mut passed = 0;
        shares.iter().find_map(|&(gateway, share)| {
            passed += share;
            (lot < passed).then_some(gateway)
        })
    }

    /// The one of `candidates` that takes the host's players while its own gateways cannot.
    pub fn stand_in(
        host: HostId,
        candidates: impl Iterator<Item = GatewayId>,
    ) -> Option<GatewayId> {
        candidates.max_by_key(|&gateway| pair_weight(host, gateway))
    }

    /// Whether a gateway with `players` has so many more than the mean that affinity should send it
    /// no more, as when one host has a crowd.
    pub fn is_lopsided(players: u32, mean_players: u32) -> bool {
        /// Keeps chance from counting among few players.
        const SLACK_PLAYERS: u32 = 32;
        players > mean_players + mean_players / 4 + SLACK_PLAYERS
    }
}

fn pair_weight(host: HostId, gateway: GatewayId) -> u64 {
    hash([host.0, gateway.0])
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;
    use std::ops::Range;

    fn between(hosts: Range<u32>, gateways: Range<u32>) -> Affinity {
        let hosts = hosts.map(|id| (HostId(id), 2)).collect();
        Affinity::new(hosts, gateways.map(|id| GatewayId(1000 + id)).collect())
    }

    /// The gateways of 1,000 characters on each of the hosts.
    fn choices(affinity: &Affinity, hosts: Range<u32>) -> Vec<GatewayId> {
        let characters = hosts.flat_map(|host| (0..1000).map(move |nth| (host, host * 1000 + nth)));
        characters
            .map(|(host, id)| affinity.gateway_for(HostId(host), CharacterId(id.into())))
            .map(Option::unwrap)
            .collect()
    }

    #[test]
    fn equal_numbers_pair_off_and_a_lone_host_has_every_gateway() {
        let affinity = between(0..64, 0..64);
        let all: Vec<_> = (0..64)
            .flat_map(|host| affinity.gateways_for(HostId(host)))
            .collect();
        assert_eq!([all.len(), BTreeSet::from_iter(&all).len()], [64; 2]);
        assert_eq!(between(0..1, 0..4).gateways_for(HostId(0)).count(), 4);
        assert_eq!(between(0..1, 0..0).gateways_for(HostId(0)).count(), 0);
    }

    #[test]
    fn gateways_get_equal_shares_through_fewer_pairs_than_there_are_members() {
        for (hosts, gateways) in [(3, 2), (2, 3), (7, 5), (64, 63), (10, 16)] {
            let affinity = between(0..hosts, 0..gateways);
            let pairs = (0..hosts).flat_map(|host| affinity.gateways_for(HostId(host)));
            assert!((pairs.count() as u32) < hosts + gateways);
            let chosen = choices(&affinity, 0..hosts);
            let mean = f64::from(hosts * 1000) / f64::from(gateways);
            for gateway in &affinity.gateways {
                let players = chosen.iter().filter(|&id| id == gateway).count();
                assert!((players as f64 / mean - 1.0).abs() < 0.12, "{players}");
            }
        }
    }

    #[test]
    fn a_host_with_more_threads_has_more_gateways() {
        let hosts = vec![(HostId(1), 2), (HostId(2), 6)];
        let affinity = Affinity::new(hosts, (10..14).map(GatewayId).collect());
        let counts = [1, 2].map(|host| affinity.gateways_for(HostId(host)).count());
        assert_eq!(counts, [1, 3]);
    }

    #[test]
    fn most_players_keep_their_gateway_when_a_member_comes_or_goes() {
        let before = choices(&between(0..64, 0..64), 0..63);
        for (hosts, gateways) in [(63, 64), (65, 64), (64, 63), (64, 65)] {
            let after = choices(&between(0..hosts, 0..gateways), 0..63);
            let moved = before.iter().zip(&after).filter(|(a, b)| a != b).count();
            assert!(moved < before.len() / 5, "{moved} of {}", before.len());
        }
    }
}
