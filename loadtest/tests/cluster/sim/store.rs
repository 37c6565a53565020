//! What stands in for Redis.

use super::SECOND_US;
use std::collections::{BTreeMap, BTreeSet};
use throng_ownership::{NodeId, Record};
use throng_rpc::Facts;
use throng_rpc::cluster::{Assignments, Fact, Member};
use throng_store::Topology;

const MEMBER_LIFE_US: u64 = 3 * SECOND_US;

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) is_down: bool,
    /// The gateways and directors that cannot reach it.
    pub(crate) cut_off: BTreeSet<NodeId>,
    /// By world and character.
    pub(crate) records: BTreeMap<(u32, u64), Record>,
    pub(crate) facts: Facts,
    pub(super) name: Option<u64>,
    pub(super) horizon_us: u64,
    members: BTreeMap<NodeId, (Member, u64)>,
    pub(super) assignments: Assignments,
}

impl Store {
    pub(super) fn is_reached_by(&self, server: NodeId) -> bool {
        !self.is_down && !self.cut_off.contains(&server)
    }

    pub(super) fn forget(&mut self, tombstone: &Fact) {
        self.facts.forget(tombstone);
        self.horizon_us = self.horizon_us.max(tombstone.deleted_at_us().unwrap_or(0));
    }

    /// Deletes the records that its facts have erased.
    pub(super) fn erase(&mut self) {
        if !self.is_down {
            self.records
                .retain(|_, record| !self.facts.has_erased(record));
        }
    }

    pub(super) fn save(&mut self, record: Record) {
        let key = (record.zone().world, record.character);
        if !self.facts.has_erased(&record)
            && self
                .records
                .get(&key)
                .is_none_or(|held| held.rank() <= record.rank())
        {
            self.records.insert(key, record);
        }
    }

    /// Lists or unlists a member, and returns what the store then shows.
    pub(super) fn refresh(
        &mut self,
        now_us: u64,
        id: NodeId,
        member: Option<Member>,
    ) -> Option<Topology> {
        self.is_reached_by(id).then_some(())?;
        self.members
            .retain(|&other, (_, until_us)| other != id && now_us < *until_us);
        self.members
            .extend(member.map(|member| (id, (member, now_us + MEMBER_LIFE_US))));
        let members = self
            .members
            .values()
            .map(|(member, _)| member.clone())
            .collect();
        Some(Topology {
            members,
            assignments: self.assignments.clone(),
        })
    }
}
