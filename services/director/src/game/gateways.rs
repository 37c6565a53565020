//! `Gateways` tracks which gateways are listed, which have a stream open, and what they have said.

use std::collections::{BTreeMap, BTreeSet};
use throng_domain::messages::PushProgress;
use throng_domain::{Affinity, Duration, GatewayId, HostId, Role, Topology, WorldTime};

/// A gateway that is still not listed this long after it has connected is draining.
const LISTED_WITHIN: Duration = Duration::from_secs(1);

pub(super) struct Stream {
    /// The last change of the registry that the gateway has been sent.
    pub(super) sent_change: u64,
    /// The number of the gateway's last event, if it waits for an acknowledgement.
    pub(super) unacknowledged_event: Option<u64>,
    /// The gateway has been told which gateways are crowded.
    pub(super) knows_crowded: bool,
    pub(super) push_progress: Vec<PushProgress>,
}

#[derive(Default)]
pub(super) struct Gateways {
    pub(super) streams: BTreeMap<GatewayId, Stream>,
    /// The gateways that the store lists. None until the store has answered.
    listed: Option<Vec<GatewayId>>,
    /// The gateways that have reported all their sessions.
    pub(super) heard: BTreeSet<GatewayId>,
    /// For each gateway, the hosts that know where its characters are.
    authorities: BTreeMap<GatewayId, Vec<HostId>>,
    /// The same, as pairs that sort by host.
    named_by: BTreeSet<(HostId, GatewayId)>,
    /// The gateways that have too many players to be sent travellers.
    pub(super) crowded: Vec<GatewayId>,
    /// When a stream last opened or closed.
    pub(super) changed_at: WorldTime,
}

impl Gateways {
    /// Takes the store's list, and forgets the gateways that are neither listed nor connected.
    pub(super) fn set_listed(&mut self, listed: Vec<GatewayId>) {
        let is_known =
            |gateway: &GatewayId| listed.contains(gateway) || self.streams.contains_key(gateway);
        self.heard.retain(is_known);
        self.authorities.retain(|gateway, _| is_known(gateway));
        self.named_by.retain(|(_, gateway)| is_known(gateway));
        self.listed = Some(listed);
    }

    pub(super) fn follow_loads(&mut self, topology: &Topology) {
        let gateways: Vec<_> = topology.with_role(Role::Gateway).collect();
        let players: u32 = gateways.iter().map(|gateway| gateway.players).sum();
        let mean_players = players / gateways.len().max(1) as u32;
        let mut crowded = Vec::new();
        for gateway in gateways {
            if gateway.players >= gateway.max_players
                || Affinity::is_lopsided(gateway.players, mean_players)
            {
                crowded.push(GatewayId(gateway.id.0));
            }
        }
        if crowded != self.crowded {
            self.crowded = crowded;
            for stream in self.streams.values_mut() {
                stream.knows_crowded = false;
            }
        }
    }

    pub(super) fn set_authorities(&mut self, gateway: GatewayId, hosts: Vec<HostId>) {
        for host in self.authorities.remove(&gateway).unwrap_or_default() {
            self.named_by.remove(&(host, gateway));
        }
        self.named_by
            .extend(hosts.iter().map(|&host| (host, gateway)));
        self.authorities.insert(gateway, hosts);
    }

    pub(super) fn authorities(&self) -> BTreeSet<HostId> {
        self.named_by.iter().map(|&(host, _)| host).collect()
    }

    pub(super) fn is_authority(&self, host: HostId) -> bool {
        let pairs = (host, GatewayId(0))..=(host, GatewayId(u32::MAX));
        self.named_by.range(pairs).next().is_some()
    }

    pub(super) fn have_all_reported(&self) -> bool {
        let listed = self.listed.as_ref();
        listed.is_some_and(|listed| listed.iter().all(|gateway| self.heard.contains(gateway)))
    }

    /// Whether a gateway has just connected that the last reading of the list did not have.
    pub(super) fn has_unlisted_newcomer(&self, now: WorldTime) -> bool {
        let is_listed = |gateway| self.listed.iter().flatten().any(|listed| listed == gateway);
        now < self.changed_at + LISTED_WITHIN && !self.streams.keys().all(is_listed)
    }

    /// Whether some gateway has a stream open, and every listed one has.
    pub(super) fn are_all_connected(&self) -> bool {
        let mut listed = self.listed.iter().flatten();
        !self.streams.is_empty() && listed.all(|gateway| self.streams.contains_key(gateway))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connected_gateway_is_awaited_until_it_is_listed_or_for_a_second() {
        let at_ms = |ms| WorldTime::ZERO + Duration::from_millis(ms);
        let mut gateways = Gateways::default();
        gateways.set_listed(vec![GatewayId(1)]);
        let stream = Stream {
            sent_change: 0,
            unacknowledged_event: None,
            knows_crowded: false,
            push_progress: Vec::new(),
        };
        gateways.streams.insert(GatewayId(2), stream);
        assert!(gateways.has_unlisted_newcomer(at_ms(999)));
        assert!(!gateways.has_unlisted_newcomer(at_ms(1000)));
        gateways.set_listed(vec![GatewayId(2)]);
        assert!(!gateways.has_unlisted_newcomer(at_ms(0)));
    }
}
