//! These methods look inside the servers and the store, and change nothing.

use crate::cluster::Cluster;
use throng_authority::Character;
use throng_domain::{CharacterId, GatewayId, HostId, NodeId, Record, WorldId, WorldTime};
use throng_movement::{State, Vec3};

/// Servers.
impl Cluster {
    pub fn hosts(&self) -> Vec<HostId> {
        self.hosts.keys().copied().collect()
    }

    pub fn gateways(&self) -> Vec<GatewayId> {
        self.gateways.keys().copied().collect()
    }

    /// All hosts, and then all gateways.
    pub fn servers(&self) -> Vec<NodeId> {
        let hosts = self.hosts.keys().map(|&host| host.into());
        let gateways = self.gateways.keys().map(|&gateway| gateway.into());
        hosts.chain(gateways).collect()
    }

    /// The host with the most characters.
    pub fn busiest_host(&self) -> HostId {
        let hosts = self.hosts.keys().copied();
        hosts.max_by_key(|&host| self.characters_on(host)).unwrap()
    }

    pub fn gateway_of(&self, player: usize) -> GatewayId {
        let address = self[player].client.gateways()[0];
        self.network.gateway_at(address).unwrap()
    }

    /// The time on a server's own clock.
    pub fn clock(&self, server: impl Into<NodeId>) -> WorldTime {
        self.network.clock(server)
    }

    /// How many characters a host is the authority over, frozen ones included.
    pub fn characters_on(&self, host: HostId) -> usize {
        let zones = self.hosts[&host].router.member().zones;
        zones.iter().map(|load| load.characters as usize).sum()
    }

    /// How many players and NPCs a gateway holds.
    pub fn sessions_on(&self, gateway: GatewayId) -> usize {
        let (_, sessions) = self.gateways[&gateway].logic.footprint();
        sessions
    }

    /// How many characters all hosts together are the authority over.
    pub fn character_count(&self) -> usize {
        self.hosts
            .keys()
            .map(|&host| self.characters_on(host))
            .sum()
    }

    /// Leaves out the actors that have no character.
    pub fn characters_per_actor(&self) -> Vec<u32> {
        self.hosts
            .values()
            .flat_map(|host| host.router.member().zones)
            .map(|load| load.characters)
            .filter(|&count| count > 0)
            .collect()
    }

    /// How many zones run, and how many copies of characters they hold in any form.
    pub fn footprint(&self) -> (usize, usize) {
        let zones = || self.hosts.values().flat_map(|host| host.zone_footprints());
        (zones().count(), zones().sum())
    }

    /// How many connections, sessions, characters and zones the gateways and hosts still hold.
    pub fn leftovers(&self) -> usize {
        let (mut total, _) = self.footprint();
        for gateway in self.gateways.values() {
            let (connections, sessions) = gateway.logic.footprint();
            total += connections + sessions;
        }
        for host in self.hosts.values() {
            total += host.router.footprint();
        }
        total
    }

    /// The state in the newest record that any zone has made of a character.
    pub fn newest_state(&self, character: u64) -> &State {
        &self.invariants.states[&CharacterId(character)]
    }

    /// Whether the store, the director or any running gateway has a registry entry that a call made.
    pub fn has_any_registry_entries(&self) -> bool {
        let of_director = self
            .director
            .running
            .iter()
            .map(|director| director.game.registry());
        let of_gateways = self
            .gateways
            .values()
            .map(|gateway| gateway.logic.registry());
        of_director
            .chain(of_gateways)
            .chain([&self.store.registry])
            .flat_map(|registry| registry.since(0))
            .any(|(entry, _)| entry.level().is_none())
    }
}

/// The store.
impl Cluster {
    /// The world and the character of each stored record, in rising order.
    pub fn stored_keys(&self) -> Vec<(u32, u64)> {
        let keys = self.store.records.keys();
        keys.map(|(world, character)| (world.0, character.0))
            .collect()
    }

    pub fn stored_record(&self, world: u32, character: u64) -> &Record {
        &self.store.records[&(WorldId(world), CharacterId(character))]
    }

    pub fn stored_feet(&self, world: u32, character: u64) -> Vec3 {
        let record = self.stored_record(world, character);
        Character::peek(&record.state, &self.definition.world)
            .unwrap()
            .0
            .feet
    }

    pub fn has_stored_npc(&self, character: u64) -> bool {
        self.store.registry.npc(CharacterId(character)).is_some()
    }
}
