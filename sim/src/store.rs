//! This store stands in for Redis: it holds records, the registry, members and assignments.

use std::collections::{BTreeMap, BTreeSet};
use throng_domain::registry::{Bookmark, Registry, RegistryEntry, RegistryPage};
use throng_domain::{
    Assignment, CharacterId, MEMBER_LIFE, Member, NodeId, Record, Topology, WorldId, WorldTime,
};

#[derive(Default)]
pub struct Store {
    pub is_down: bool,
    /// The servers that cannot reach the store.
    pub cut_off: BTreeSet<NodeId>,
    pub records: BTreeMap<(WorldId, CharacterId), Record>,
    pub registry: Registry,
    /// When a director first read the registry. A new value shows that the store has lost its data.
    began_at: Option<WorldTime>,
    /// How often servers have had to connect again, because the store restarted.
    pub(crate) connections: u64,
    /// When the newest forgotten tombstone was written.
    pub(crate) horizon: WorldTime,
    /// Each member, with the time at which its listing expires.
    members: BTreeMap<NodeId, (Member, WorldTime)>,
    pub(crate) assignments: Vec<Assignment>,
}

impl Store {
    /// Empties the store and makes it reachable by all. Connections stay open, as after `FLUSHALL`.
    pub fn lose_everything(&mut self) {
        *self = Self {
            connections: self.connections,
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

    /// Keeps a record, unless the game has erased it or the store has a later one.
    pub(crate) fn save(&mut self, record: Record) {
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
        RegistryPage {
            entries: changes.map(|(entry, _)| entry.clone()).collect(),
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
    /// cannot reach the store.
    pub(crate) fn refresh(
        &mut self,
        now: WorldTime,
        server: NodeId,
        member: Option<Member>,
    ) -> Option<Topology> {
        if !self.is_reached_by(server) {
            return None;
        }
        self.members
            .retain(|&other, (_, expires_at)| other != server && now < *expires_at);
        if let Some(member) = member {
            self.members.insert(server, (member, now + MEMBER_LIFE));
        }
        let members = self.members.values().map(|(member, _)| member.clone());
        Some(Topology {
            members: members.collect(),
            assignments: self.assignments.clone(),
        })
    }
}
