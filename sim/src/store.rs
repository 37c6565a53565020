//! This store stands in for Redis: it holds records, the registry, members and assignments.

use crate::traffic::{Link, Traffic};
use bytes::Bytes;
use std::collections::{BTreeMap, BTreeSet};
use throng_domain::registry::{Bookmark, Registry, RegistryEntry, RegistryPage};
use throng_domain::{
    Assignment, CharacterId, LevelPart, LevelVersion, LoginId, MEMBER_LIFE, Member, NodeId, Record,
    Role, Topology, WorldId, WorldTime,
};
use throng_gateway::{Lookup, Stored};
use throng_rpc::{Message, cluster as wire};

/// As in the Redis store.
const RECORDS_PER_CALL: usize = 500;
const TOPOLOGY_VERSION_BYTES: usize = 8;

#[derive(Default)]
pub struct Store {
    pub is_down: bool,
    /// The servers that cannot reach the store.
    pub cut_off: BTreeSet<NodeId>,
    /// The revision of another director that is listed, and does nothing.
    pub other_director_revision: Option<u32>,
    pub records: BTreeMap<(WorldId, CharacterId), Record>,
    pub registry: Registry,
    /// The parts of levels, by their hashes.
    pub level_parts: BTreeMap<u64, Bytes>,
    /// The encoded attributes that did not fit the ticket of each login.
    pub(crate) ticket_attributes: BTreeMap<(CharacterId, LoginId), Vec<u8>>,
    /// When a director first read the registry. A new value shows that the store has lost its data.
    began_at: Option<WorldTime>,
    /// How often servers have had to connect again, because the store restarted.
    pub(crate) connections: u64,
    /// When the newest forgotten tombstone was written.
    pub(crate) horizon: WorldTime,
    /// Each member, with the time at which its listing expires.
    members: BTreeMap<NodeId, (Member, WorldTime)>,
    pub(crate) assignments: Vec<Assignment>,
    /// What each gateway and host last read, which a real one keeps in its `Presence`.
    readings: BTreeMap<NodeId, Topology>,
    pub(crate) traffic: Traffic,
}

fn without_load(member: &Member) -> Member {
    Member {
        usage: None,
        zones: Vec::new(),
        ticks_by_time: Vec::new(),
        players: 0,
        ..member.clone()
    }
}

/// The size of `values` once each is encoded as a `W`.
fn encoded_bytes<'a, T: Clone + 'a, W: From<T> + Message>(
    values: impl IntoIterator<Item = &'a T>,
) -> usize {
    let encoded = values.into_iter().map(|value| W::from(value.clone()));
    encoded.map(|message| message.encoded_len()).sum()
}

impl Store {
    /// Empties the store and makes it reachable by all. Connections stay open, as after `FLUSHALL`.
    pub fn lose_everything(&mut self) {
        *self = Self {
            connections: self.connections,
            traffic: std::mem::take(&mut self.traffic),
            ..Self::default()
        };
    }

    /// Empties the store as a restart does, so that servers also see their connections break.
    pub fn restart_empty(&mut self) {
        self.lose_everything();
        self.connections += 1;
    }

    pub(crate) fn is_reached_by(&self, server: impl Into<NodeId>) -> bool {
        !self.is_down && !self.cut_off.contains(&server.into())
    }

    pub(crate) fn record(&self, world: WorldId, character: CharacterId) -> Option<&Record> {
        self.records.get(&(world, character))
    }

    /// A version's settings and geometry. None if they are missing, or out of the server's reach.
    pub(crate) fn read_version(
        &self,
        server: impl Into<NodeId>,
        version: LevelVersion,
    ) -> Option<[Bytes; 2]> {
        let [settings, geometry] = version
            .parts()
            .map(|it| self.level_parts.get(&it.hash).cloned());
        Some([settings?, geometry?]).filter(|_| self.is_reached_by(server))
    }

    /// Reads those of the `wanted` parts that a server lacks, and saves those that the store lacks.
    pub(crate) fn exchange_parts(&mut self, wanted: &[LevelPart], held: &mut BTreeMap<u64, Bytes>) {
        for LevelPart { hash, .. } in wanted {
            if let Some(bytes) = held.get(hash).or(self.level_parts.get(hash)).cloned() {
                held.insert(*hash, bytes.clone());
                self.level_parts.insert(*hash, bytes);
            }
        }
    }

    /// Answers a gateway's call.
    pub(crate) fn look_up(&mut self, lookup: Lookup) -> Stored {
        let record = self.record(lookup.world, lookup.character).cloned();
        let attributes = lookup
            .attributes_of
            .and_then(|login| self.ticket_attributes.get(&(lookup.character, login)));
        let bytes = encoded_bytes::<_, wire::Record>(&record) + attributes.map_or(0, Vec::len);
        self.traffic.count(Link::StoreRecords, bytes);
        Stored {
            record,
            attributes: attributes.cloned().map(Into::into),
        }
    }

    /// Counts the calls that carry this many records to [`Self::save`].
    pub(crate) fn begin_saves(&mut self, records: usize) {
        for _ in 0..records.div_ceil(RECORDS_PER_CALL) {
            self.traffic.count(Link::StoreRecords, 0);
        }
    }

    /// Keeps a record, unless the game has erased it or the store has a later one.
    pub(crate) fn save(&mut self, record: Record) {
        let bytes = encoded_bytes::<_, wire::Record>([&record]);
        self.traffic.count_bytes(Link::StoreRecords, bytes);
        let key = (record.zone.world, record.character);
        let is_outranked = self
            .records
            .get(&key)
            .is_some_and(|held| held.rank() > record.rank());
        if !is_outranked && !self.registry.has_erased(&record) {
            self.records.insert(key, record);
        }
    }

    pub(crate) fn delete_erased_records(&mut self) {
        self.records
            .retain(|_, record| !self.registry.has_erased(record));
    }

    /// Returns all the changes after the bookmark, in one page.
    pub(crate) fn registry_page(&mut self, now: WorldTime, after: Bookmark) -> RegistryPage {
        let store_began_at = *self.began_at.get_or_insert(now);
        let read = if after.store_began_at == store_began_at {
            after.change
        } else {
            0
        };
        let changes = self.registry.since(read);
        let entries: Vec<_> = changes.map(|(entry, _)| entry.clone()).collect();
        let bytes = encoded_bytes::<_, wire::RegistryEntry>(&entries);
        self.traffic.count(Link::StoreRegistry, bytes);
        RegistryPage {
            entries,
            bookmark: Bookmark {
                store_began_at,
                change: self.registry.last_change(),
            },
            is_last: true,
        }
    }

    pub(crate) fn forget(&mut self, tombstone: &RegistryEntry) {
        self.registry.forget(tombstone);
        self.horizon = self.horizon.max(tombstone.deleted_at().unwrap_or_default());
    }

    /// Lists or unlists a server, and returns what the store then shows. Returns None if the server
    /// cannot reach the store. The topology is read again only if more than loads has changed.
    pub(crate) fn refresh(
        &mut self,
        now: WorldTime,
        server: NodeId,
        member: Option<Member>,
    ) -> Option<Topology> {
        if !self.is_reached_by(server) {
            return None;
        }
        let bytes = encoded_bytes::<_, wire::Member>(&member);
        self.traffic.count(Link::StoreTopology, bytes);
        self.members.remove(&server);
        if let Some(member) = member {
            self.members.insert(server, (member, now + MEMBER_LIFE));
        }
        self.members.retain(|_, (_, expires_at)| now < *expires_at);
        if let Some(last) = self.readings.get(&server)
            && self.differs_only_in_loads(last)
        {
            self.traffic
                .count(Link::StoreTopology, TOPOLOGY_VERSION_BYTES);
            return Some(last.clone());
        }
        let topology = self.read_topology();
        self.readings.insert(server, topology.clone());
        Some(topology)
    }

    /// A director follows the loads, and so reads everything each time.
    pub(crate) fn refresh_director(&mut self, now: WorldTime, id: NodeId) -> Option<Topology> {
        if !self.is_reached_by(id) {
            return None;
        }
        self.members.retain(|_, (_, expires_at)| now < *expires_at);
        let mut topology = self.read_topology();
        topology
            .members
            .extend(self.other_director_revision.map(|revision| Member {
                role: Role::Director,
                revision,
                ..Member::default()
            }));
        Some(topology)
    }

    fn differs_only_in_loads(&self, topology: &Topology) -> bool {
        let listed = self
            .members
            .values()
            .map(|(member, _)| without_load(member));
        topology.assignments == self.assignments
            && listed.eq(topology.members.iter().map(without_load))
    }

    fn read_topology(&mut self) -> Topology {
        let members = Vec::from_iter(self.members.values().map(|(member, _)| member.clone()));
        let bytes = TOPOLOGY_VERSION_BYTES
            + encoded_bytes::<_, wire::Member>(&members)
            + encoded_bytes::<_, wire::Assignment>(&self.assignments);
        self.traffic.count(Link::StoreTopology, bytes);
        Topology {
            members,
            assignments: self.assignments.clone(),
        }
    }

    pub(crate) fn assign(&mut self, assignments: Vec<Assignment>) {
        let bytes = encoded_bytes::<_, wire::Assignment>(&assignments);
        self.traffic.count(Link::StoreTopology, bytes);
        self.assignments = assignments;
    }
}
