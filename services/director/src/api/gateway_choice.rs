//! Chooses the gateways that a ticket lists, and their order.

use std::collections::VecDeque;
use std::net::SocketAddr;
use throng_domain::{
    Affinity, CharacterId, Duration, GatewayId, Placement, Topology, WorldTime, ZoneId,
};
use throng_netcode::{MAX_TICKET_ADDRESSES, interleave_addresses};

/// A client that finds none of this many gateways alive needs a new ticket.
const GATEWAYS_PER_TICKET: usize = 8;
/// Among fewer players, affinity saves nothing, and gateways simply take turns.
const MIN_PLAYERS_FOR_AFFINITY: u32 = 50;
/// A ticket counts as a player for this long, after which its gateway's own count has it.
const ARRIVAL_TIME: Duration = Duration::from_secs(1);

struct Candidate {
    id: GatewayId,
    /// Its further shards, under whose ids it also holds sessions.
    shards: Vec<GatewayId>,
    addresses: Vec<SocketAddr>,
    /// Includes those that are on their way.
    players: u32,
    max_players: u32,
}

impl Candidate {
    fn is_full(&self) -> bool {
        self.players >= self.max_players
    }
}

/// The player that a ticket is for.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) character: CharacterId,
    pub(super) square: ZoneId,
    pub(super) playing_on: Option<GatewayId>,
}

#[derive(Default)]
pub(super) struct GatewayChooser {
    /// A gateway that drains is not listed, and so is not here.
    gateways: Vec<Candidate>,
    placement: Placement,
    affinity: Affinity,
    /// The first gateway of each recent ticket, oldest first.
    on_their_way: VecDeque<(WorldTime, GatewayId)>,
    turn: usize,
}

impl GatewayChooser {
    pub(super) fn follow(&mut self, topology: &Topology) {
        self.gateways.clear();
        for (id, addresses) in topology.gateways() {
            let mut members = topology.members.iter();
            let member = members.find(|member| member.id == id.into());
            let member = member.expect("a gateway is a member");
            self.gateways.push(Candidate {
                id,
                shards: member.shards.clone(),
                addresses,
                players: member.players,
                max_players: member.max_players,
            });
        }
        for &(_, id) in &self.on_their_way {
            if let Some(index) = self.index_of(id) {
                self.gateways[index].players += 1;
            }
        }
        self.placement = topology.placement();
        topology.update_affinity(&mut self.affinity);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.gateways.is_empty()
    }

    fn index_of(&self, id: GatewayId) -> Option<usize> {
        self.gateways
            .iter()
            .position(|gateway| gateway.id == id || gateway.shards.contains(&id))
    }

    /// The gateway that has the character comes first, since it can replace its session fastest.
    /// Then come those of the character's host, and then the others in turn, with full ones last.
    pub(super) fn choose(&mut self, now: WorldTime, arrival: Arrival) -> Vec<SocketAddr> {
        self.forget_arrived(now);
        self.turn += 1;
        let count = self.gateways.len();
        let mut in_turn: Vec<_> = (0..count).map(|nth| (self.turn + nth) % count).collect();
        in_turn.sort_by_key(|&index| self.gateways[index].is_full());

        let preferred = arrival.playing_on.into_iter().chain(self.near(arrival));
        let mut order = Vec::new();
        for index in preferred.filter_map(|id| self.index_of(id)).chain(in_turn) {
            if order.len() < GATEWAYS_PER_TICKET && !order.contains(&index) {
                order.push(index);
            }
        }
        if let Some(&first) = order.first() {
            self.gateways[first].players += 1;
            self.on_their_way.push_back((now, self.gateways[first].id));
        }

        let chosen: Vec<_> = order
            .iter()
            .map(|&index| self.gateways[index].addresses.as_slice())
            .collect();
        let mut addresses = interleave_addresses(&chosen, self.turn / count.max(1));
        addresses.truncate(MAX_TICKET_ADDRESSES);
        addresses
    }

    fn forget_arrived(&mut self, now: WorldTime) {
        while let Some(&(issued_at, id)) = self.on_their_way.front()
            && now >= issued_at + ARRIVAL_TIME
        {
            self.on_their_way.pop_front();
            if let Some(index) = self.index_of(id) {
                self.gateways[index].players -= 1;
            }
        }
    }

    /// The gateways with room that serve the host on which the player will start, best first.
    fn near(&self, arrival: Arrival) -> Vec<GatewayId> {
        let players: u32 = self.gateways.iter().map(|gateway| gateway.players).sum();
        let zone = self.placement.actor_of(arrival.character, arrival.square);
        let host = self.placement.host_of(zone);
        let Some(host) = host.filter(|_| players >= MIN_PLAYERS_FOR_AFFINITY) else {
            return Vec::new();
        };
        let mean_players = players / self.gateways.len() as u32;
        let with_room: Vec<_> = self
            .gateways
            .iter()
            .filter(|gateway| !gateway.is_full())
            .filter(|gateway| !Affinity::is_lopsided(gateway.players, mean_players))
            .map(|gateway| gateway.id)
            .collect();
        let own = self.affinity.gateway_for(host, arrival.character);
        let of_host = own.into_iter().chain(self.affinity.gateways_for(host));
        let mut near: Vec<_> = of_host.filter(|id| with_room.contains(id)).collect();
        if near.is_empty() {
            near.extend(Affinity::stand_in(host, with_room.into_iter()));
        }
        near
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;
    use throng_domain::{Assignment, HostId, Member, NodeId, Role};

    const HOST: HostId = HostId(100);
    const NEWCOMER: Arrival = Arrival {
        character: CharacterId(1),
        square: ZoneId::FIRST,
        playing_on: None,
    };

    /// As many hosts as gateways. Gateway n has the addresses 10.0.n.x, and `players` of 1,000.
    fn cluster(gateway_count: u8, addresses_each: u8, players: u32) -> Topology {
        let mut topology = Topology::default();
        for id in 0..gateway_count {
            let mut addresses = (0..addresses_each).map(|nth| format!("10.0.{id}.{nth}:7777"));
            topology.members.push(Member {
                id: NodeId(id.into()),
                role: Role::Gateway,
                address: addresses.next().unwrap(),
                more_addresses: addresses.collect(),
                players,
                max_players: 1000,
                ..Member::default()
            });
        }
        topology
            .members
            .extend((0..gateway_count).map(|nth| Member {
                id: NodeId(HOST.0 + u32::from(nth)),
                role: Role::ZoneHost,
                ..Member::default()
            }));
        topology.assignments.push(Assignment {
            zone: NEWCOMER.square,
            host: HOST,
            resting_rounds: 0,
        });
        topology
    }

    fn chooser(topology: &Topology) -> GatewayChooser {
        let mut chooser = GatewayChooser::default();
        chooser.follow(topology);
        chooser
    }

    fn hosts_gateway(topology: &Topology) -> GatewayId {
        let affinity = chooser(topology).affinity;
        affinity.gateways_for(HOST).next().unwrap()
    }

    fn order(chooser: &mut GatewayChooser, arrival: Arrival) -> Vec<GatewayId> {
        let addresses = chooser.choose(WorldTime::ZERO, arrival).into_iter();
        let gateway_at = |address| match address {
            SocketAddr::V4(address) => GatewayId(address.ip().octets()[2].into()),
            SocketAddr::V6(_) => unreachable!(),
        };
        addresses.map(gateway_at).collect()
    }

    #[test]
    fn a_ticket_lists_as_many_addresses_as_fit_and_each_address_leads_some_ticket() {
        for (gateway_count, each, listed) in
            [(2, 3, 6), (3, 3, 9), (10, 1, 8), (10, 3, 16), (1, 20, 16)]
        {
            let topology = cluster(gateway_count, each, 0);
            let mut of_newcomers = chooser(&topology);
            let mut of_relogins = chooser(&topology);
            let total = usize::from(gateway_count * each);
            let mut leaders = BTreeSet::new();
            for _ in 0..total {
                let chosen = of_newcomers.choose(WorldTime::ZERO, NEWCOMER);
                assert_eq!(
                    [chosen.len(), BTreeSet::from_iter(&chosen).len()],
                    [listed; 2]
                );
                leaders.insert(chosen[0]);
                let relogin = Arrival {
                    playing_on: Some(GatewayId(0)),
                    ..NEWCOMER
                };
                assert_eq!(order(&mut of_relogins, relogin)[0], GatewayId(0));
            }
            assert_eq!(leaders.len(), total);
        }
    }

    #[test]
    fn the_hosts_gateway_leads_until_it_has_a_quarter_and_32_more_than_the_mean() {
        let topology = cluster(4, 1, 100);
        let own = hosts_gateway(&topology);
        let mut chooser = chooser(&topology);
        let orders: Vec<_> = (0..90).map(|_| order(&mut chooser, NEWCOMER)).collect();
        assert!(orders.iter().all(|order| order.len() == 4));
        // After 83 tickets it has 183 players. The mean is 120, which allows 120 + 30 + 32.
        let leading = orders.iter().take_while(|order| order[0] == own);
        assert_eq!(leading.count(), 83);
    }

    #[test]
    fn a_full_gateway_comes_last_and_one_other_stands_in_for_it() {
        let mut topology = cluster(4, 1, 900);
        let own = hosts_gateway(&topology);
        topology.members[own.0 as usize].players = 1000;
        let mut chooser = chooser(&topology);
        let orders: Vec<_> = (0..8).map(|_| order(&mut chooser, NEWCOMER)).collect();
        assert!(orders.iter().all(|order| order[3] == own));
        assert!(orders.iter().all(|order| order[0] == orders[0][0]));
    }
}
