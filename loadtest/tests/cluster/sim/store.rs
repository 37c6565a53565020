//! What stands in for Redis.

use super::SECOND_US;
use std::collections::BTreeMap;
use throng_ownership::{NodeId, Record};
use throng_rpc::Facts;
use throng_rpc::cluster::{Assignments, Member};
use throng_store::Topology;

const MEMBER_LIFE_US: u64 = 3 * SECOND_US;

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) is_down: bool,
    /// By world and character.
    pub(crate) records: BTreeMap<(u32, u64), Record>,
    pub(crate) facts: Facts,
    pub(super) name: Option<u64>,
    members: BTreeMap<NodeId, (Member, u64)>,
    pub(super) assignments: Assignments,
}

impl Store {
    pub(super) fn save(&mut self, record: Record) {
        let key = (record.zone().world, record.character);
        if self.records.get(&key).is_none_or(|held| held.rank() <= record.rank()) {
            self.records.insert(key, record);
        }
    }

    /// Lists or unlists a member, and returns what the store then shows.
    pub(super) fn refresh(&mut self, now_us: u64, id: NodeId, member: Option<Member>) -> Option<Topology> {
        (!self.is_down).then_some(())?;
        self.members.retain(|&other, (_, until_us)| other != id && now_us < *until_us);
        self.members.extend(member.map(|member| (id, (member, now_us + MEMBER_LIFE_US))));
        let members = self.members.values().map(|(member, _)| member.clone()).collect();
        Some(Topology { members, assignments: self.assignments.clone() })
    }
}
