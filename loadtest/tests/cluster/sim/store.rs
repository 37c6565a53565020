//! What stands in for Redis, and for the director's shell.

use super::agenda::Happening;
use super::network::REFRESH_US;
use super::{Cluster, SECOND_US};
use std::collections::BTreeMap;
use throng_director::place;
use throng_ownership::{NodeId, Record};
use throng_rpc::cluster::{Assignments, Member};
use throng_store::{Recollection, Topology};

const MEMBER_LIFE_US: u64 = 3 * SECOND_US;
const REFRESHES_PER_ROUND: u32 = 8;

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) is_down: bool,
    pub(crate) records: BTreeMap<u64, Record>,
    members: BTreeMap<NodeId, (Member, u64)>,
    pub(super) assignments: Assignments,
}

impl Store {
    pub(super) fn save(&mut self, record: Record) {
        if self.records.get(&record.character).is_none_or(|held| held.rank() <= record.rank()) {
            self.records.insert(record.character, record);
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

#[derive(Default)]
pub(crate) struct Director {
    pub(crate) is_down: bool,
    recollection: Recollection,
    pub(super) topology: Topology,
    refreshes: u32,
}

impl Cluster {
    pub(crate) fn can_issue_tickets(&self) -> bool {
        !self.store.is_down && !self.director.is_down && !self.director.topology.gateways().is_empty()
    }

    pub(super) fn at_director(&mut self) {
        self.agenda.after(REFRESH_US, Happening::AtDirector);
        let director = &mut self.director;
        let Some(shown) = self.store.refresh(self.agenda.now_us(), 0, None).filter(|_| !director.is_down) else {
            return;
        };
        (director.topology, director.refreshes) = (director.recollection.refresh(shown), director.refreshes + 1);
        if self.setup.places_zones && director.refreshes.is_multiple_of(REFRESHES_PER_ROUND) {
            self.store.assignments = place(&director.topology);
        }
    }
}
