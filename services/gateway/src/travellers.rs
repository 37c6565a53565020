//! Finds the players who have travelled to a host that other gateways serve, so that they can be
//! moved there. A gateway then sends large batches to a few hosts, and not small ones to all.

use rustc_hash::FxHashMap;
use throng_domain::{Affinity, CharacterId, Duration, GatewayId, HostId, Topology, WorldTime};

/// With players on no more hosts than this, moving them would save too little.
const MAX_HOSTS_WITHOUT_MOVES: usize = 4;
/// A player is moved only after this long away, so that walking along a border moves nobody.
const MIN_TIME_AWAY: Duration = Duration::from_secs(3);
/// A player who has not gone when asked is left alone for this long.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(60);
/// Spreads the moves that follow a change of members over time.
const MAX_MOVES_PER_POLL: usize = 100;

#[derive(Default)]
pub(crate) struct Travellers {
    affinity: Affinity,
    /// The gateway that this shard is part of, while that is listed.
    own_gateway: Option<GatewayId>,
    /// The gateways that should be sent no more players.
    crowded: Vec<GatewayId>,
    /// When each player who is away is due to move.
    move_at: FxHashMap<CharacterId, WorldTime>,
}

impl Travellers {
    pub(crate) fn set_topology(&mut self, shard: GatewayId, topology: &Topology) {
        self.own_gateway = topology.gateway_of_shard(shard);
        topology.update_affinity(&mut self.affinity);
    }

    pub(crate) fn set_crowded(&mut self, gateways: Vec<GatewayId>) {
        self.crowded = gateways;
    }

    /// Takes each player with its host, about once a second. Returns who should move, and where.
    pub(crate) fn poll(
        &mut self,
        now: WorldTime,
        hosts_in_use: usize,
        players: impl Iterator<Item = (CharacterId, HostId)>,
    ) -> Vec<(CharacterId, GatewayId)> {
        let mut moves = Vec::new();
        let earlier = std::mem::take(&mut self.move_at);
        let Some(own_gateway) = self.own_gateway else {
            return moves;
        };
        if hosts_in_use <= MAX_HOSTS_WITHOUT_MOVES {
            return moves;
        }
        for (character, host) in players {
            if self
                .affinity
                .gateways_for(host)
                .any(|gateway| gateway == own_gateway)
            {
                continue;
            }
            let mut move_at = earlier
                .get(&character)
                .copied()
                .unwrap_or(now + MIN_TIME_AWAY);
            if now >= move_at
                && moves.len() < MAX_MOVES_PER_POLL
                && let Some(gateway) = self.affinity.gateway_for(host, character)
                && !self.crowded.contains(&gateway)
            {
                moves.push((character, gateway));
                move_at = now + ASK_AGAIN_AFTER;
            }
            self.move_at.insert(character, move_at);
        }
        moves
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAYER: CharacterId = CharacterId(1);

    /// Six hosts and six gateways. Returns the second at which a player who is away from second 0
    /// is moved, if within a minute.
    fn moved_after_s(hosts_in_use: usize, is_crowded: bool) -> Option<u64> {
        let hosts = (0..6).map(|id| (HostId(id), 1)).collect();
        let affinity = Affinity::new(hosts, (10..16).map(GatewayId).collect());
        let [own, other] = [0, 1].map(|host| affinity.gateway_for(HostId(host), PLAYER).unwrap());
        let mut travellers = Travellers {
            affinity,
            own_gateway: Some(own),
            crowded: Vec::from_iter(is_crowded.then_some(other)),
            ..Travellers::default()
        };
        (0..60).find(|&second| {
            let players = [(PLAYER, HostId(1)), (CharacterId(2), HostId(0))];
            let now = WorldTime::from_unix_secs(second);
            let moves = travellers.poll(now, hosts_in_use, players.into_iter());
            assert!(moves.is_empty() || moves == [(PLAYER, other)]);
            !moves.is_empty()
        })
    }

    #[test]
    fn a_player_is_moved_after_3_s_away_unless_hosts_are_few_or_the_other_gateway_is_crowded() {
        assert_eq!(moved_after_s(5, false), Some(3));
        assert_eq!(moved_after_s(4, false), None);
        assert_eq!(moved_after_s(5, true), None);
    }
}
