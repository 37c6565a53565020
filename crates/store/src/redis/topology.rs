//! Members and assignments are kept in Redis under one version, so that a service which knows that
//! version need not read them.

use super::client::RedisStore;
use crate::error::StoreError;
use crate::store::{TopologyReading, TopologyVersion};
use prost::Message;
use redis::{Script, ScriptInvocation};
use std::mem::take;
use std::num::NonZeroU64;
use std::sync::LazyLock;
use throng_domain::{Assignment, Member, NodeId, Topology, WorldId};
use throng_rpc::cluster as wire;

static JOIN: LazyLock<Script> = LazyLock::new(|| versioned(include_str!("scripts/join.lua")));
static LEAVE: LazyLock<Script> = LazyLock::new(|| versioned(include_str!("scripts/leave.lua")));
static ASSIGN: LazyLock<Script> = LazyLock::new(|| versioned(include_str!("scripts/assign.lua")));
static READ: LazyLock<Script> =
    LazyLock::new(|| versioned(include_str!("scripts/read_topology.lua")));

fn versioned(script: &str) -> Script {
    Script::new(&[include_str!("scripts/topology.lua"), script].concat())
}

/// Moves out the fields that change all the time.
fn take_load(member: &mut wire::Member) -> wire::Member {
    wire::Member {
        usage: take(&mut member.usage),
        zones: take(&mut member.zones),
        ticks_by_time: take(&mut member.ticks_by_time),
        players: take(&mut member.players),
        ..wire::Member::default()
    }
}

impl RedisStore {
    /// Begins a call as `topology.lua` describes it.
    fn about_topology(&self, script: &'static Script) -> ScriptInvocation<'static> {
        let mut call = script.key(self.keys.members());
        call.key(self.keys.member_deadlines())
            .key(self.keys.entry_ranks());
        call
    }

    pub(super) async fn list_member(
        &self,
        member: &Member,
        life_ms: u64,
    ) -> Result<(), StoreError> {
        let mut message = wire::Member::from(member.clone());
        let load = take_load(&mut message);
        let mut call = self.about_topology(&JOIN);
        call.arg(member.id.0)
            .arg(load.encode_to_vec())
            .arg(message.encode_to_vec())
            .arg(life_ms);
        self.invoke("join", call).await
    }

    pub(super) async fn remove_member(&self, member: NodeId) -> Result<(), StoreError> {
        let mut call = self.about_topology(&LEAVE);
        call.arg(member.0);
        self.invoke("leave", call).await
    }

    pub(super) async fn write_assignments(
        &self,
        world: WorldId,
        assignments: &[Assignment],
    ) -> Result<(), StoreError> {
        let zones = assignments.iter().copied().map(Into::into).collect();
        let mut call = self.about_topology(&ASSIGN);
        call.key(self.keys.placement(world))
            .arg(wire::Assignments { zones }.encode_to_vec());
        self.invoke("assign", call).await
    }

    pub(super) async fn read_topology(
        &self,
        world: WorldId,
        known: Option<TopologyVersion>,
    ) -> Result<Option<TopologyReading>, StoreError> {
        let mut call = self.about_topology(&READ);
        call.key(self.keys.placement(world))
            .arg(known.map_or(0, |version| version.0.get()));
        let answer: Option<(u64, Vec<Vec<u8>>, Vec<u8>)> = self.invoke("members", call).await?;
        let Some((version, members, placement)) = answer else {
            return Ok(None);
        };
        let mut members: Vec<wire::Member> = self.decode_all("members", &members)?;
        members.sort_by_key(|member| member.id);
        let placement: wire::Assignments = self.decode("assignments", &placement)?;
        Ok(Some(TopologyReading {
            version: NonZeroU64::new(version).map(TopologyVersion),
            topology: Topology {
                members: members.into_iter().map(Member::from).collect(),
                assignments: placement.zones.into_iter().map(Assignment::from).collect(),
            },
        }))
    }
}
