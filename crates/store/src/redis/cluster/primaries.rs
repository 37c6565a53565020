//! `Primaries` is one node's account of which nodes serve a cluster's slots.

use crate::redis::eviction;
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, Slot, SlotAddr};
use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, Value};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    id: String,
    /// Empty if the cluster does not announce it.
    pub(super) host: String,
    pub(super) port: u16,
}

#[derive(Debug, Default)]
pub(super) struct Primaries {
    /// The lowest slot of each primary, by which commands are routed to it.
    first_slots: BTreeMap<Node, u16>,
    replicas: BTreeSet<Node>,
}

impl Node {
    fn parse(fields: &Value) -> Option<Self> {
        let [host, port, id, ..] = fields.as_sequence()? else {
            return None;
        };
        Some(Self {
            id: parse(id)?,
            host: parse(host).unwrap_or_default(),
            port: parse(port)?,
        })
    }
}

fn parse<T: FromRedisValue>(value: &Value) -> Option<T> {
    redis::from_redis_value_ref(value).ok()
}

impl Primaries {
    pub(super) async fn ask(node: &mut impl redis::aio::ConnectionLike) -> RedisResult<Self> {
        let ranges: Value = redis::cmd("CLUSTER").arg("SLOTS").query_async(node).await?;
        let unreadable = (ErrorKind::Parse, "its list of slots is unreadable");
        Ok(Self::parse(&ranges).ok_or(unreadable)?)
    }

    fn parse(ranges: &Value) -> Option<Self> {
        let mut all = Self::default();
        for range in ranges.as_sequence()? {
            let [first, _last, primary, replicas @ ..] = range.as_sequence()? else {
                return None;
            };
            let first: u16 = parse(first)?;
            let lowest = all.first_slots.entry(Node::parse(primary)?);
            lowest
                .and_modify(|lowest| *lowest = first.min(*lowest))
                .or_insert(first);
            all.replicas.extend(replicas.iter().filter_map(Node::parse));
        }
        Some(all)
    }

    /// Slots that move between these primaries make no difference.
    pub(super) fn are_same_as(&self, other: &Self) -> bool {
        self.first_slots.keys().eq(other.first_slots.keys())
    }

    /// One slot of each primary.
    pub(super) fn first_slots(&self) -> BTreeSet<u16> {
        self.first_slots.values().copied().collect()
    }

    pub(super) fn with_replicas(&self) -> impl Iterator<Item = &Node> {
        self.first_slots.keys().chain(&self.replicas)
    }
}

/// Sends a command that has no key to the primary of `slot`.
pub(super) async fn ask_primary(
    mut cluster: ClusterConnection,
    slot: u16,
    command: Cmd,
) -> RedisResult<Value> {
    let slot = Slot::new(slot).ok_or((ErrorKind::Client, "there is no such slot"))?;
    let node = SingleNodeRoutingInfo::SpecificNode(Route::with_slot(slot, SlotAddr::Master));
    let answer = cluster.route_command(command, RoutingInfo::SingleNode(node));
    answer.await?.extract_error()
}

/// The eviction policy of the primary of `slot`, if the user may see it.
pub(super) async fn policy_of(
    cluster: &ClusterConnection,
    slot: u16,
) -> RedisResult<Option<String>> {
    eviction::policy(|command| ask_primary(cluster.clone(), slot, command)).await
}
