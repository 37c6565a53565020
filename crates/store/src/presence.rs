//! Keeps a service listed in the store, and keeps its picture of the cluster current.

use crate::{Store, StoreError};
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use throng_ownership::Placement;
use throng_rpc::cluster::{Assignments, Member, Role};
use throng_rpc::{CLUSTER_PROTOCOL, MAIN_WORLD, NodeId, other_protocol};
use throng_runtime::{Readiness, usage};
use tokio::sync::watch;
use tokio::time::{self, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

/// What a service's readiness waits for until the store answers.
pub const STORE_NEED: &str = "the store";
const REFRESH_EVERY: Duration = Duration::from_millis(250);
/// A member that misses this much of its refreshes is no longer listed.
const MEMBER_LIFE: Duration = Duration::from_secs(3);
/// A member is believed gone once this many refreshes have missed it: a store that is back empty lists nobody at first.
const MISSES_UNTIL_GONE: u8 = 4;

/// The cluster as the store last showed it. It is kept while the store is down.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    pub members: Vec<Member>,
    pub assignments: Assignments,
}

impl Topology {
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members
            .iter()
            .filter(move |member| member.role() == role)
    }

    /// The zone hosts that may be given zones.
    pub fn open_hosts(&self) -> impl Iterator<Item = &Member> {
        self.with_role(Role::ZoneHost)
            .filter(|host| !host.is_closing)
    }

    /// The gateways, each with one public address or more.
    pub fn gateways(&self) -> Vec<(NodeId, Vec<SocketAddr>)> {
        let mut gateways = Vec::new();
        for gateway in self.with_role(Role::Gateway) {
            let listed = std::iter::once(&gateway.address).chain(&gateway.more_addresses);
            let addresses: Vec<_> = listed.filter_map(|address| address.parse().ok()).collect();
            if !addresses.is_empty() {
                gateways.push((gateway.id, addresses));
            }
        }
        gateways
    }

    pub fn placement(&self) -> Placement {
        Placement {
            hosts: self.open_hosts().map(|host| host.id).collect(),
            assigned: self
                .assignments
                .zones
                .iter()
                .map(|entry| (entry.zone.unwrap_or_default(), entry.host))
                .collect(),
        }
    }
}

/// Builds a topology from what the store shows, and bridges the moment in which an emptied store refills.
#[derive(Default)]
pub struct Recollection {
    /// Each with the number of refreshes that have missed it.
    members: BTreeMap<NodeId, (Member, u8)>,
    assignments: Assignments,
}

impl Recollection {
    pub fn refresh(
        &mut self,
        Topology {
            members,
            assignments,
        }: Topology,
    ) -> Topology {
        self.members
            .values_mut()
            .for_each(|(_, misses)| *misses += 1);
        self.members
            .extend(members.into_iter().map(|member| (member.id, (member, 0))));
        self.members
            .retain(|_, (_, misses)| *misses < MISSES_UNTIL_GONE);
        if !assignments.zones.is_empty() {
            self.assignments = assignments;
        }
        let members = self
            .members
            .values()
            .map(|(member, _)| member.clone())
            .collect();
        Topology {
            members,
            assignments: self.assignments.clone(),
        }
    }
}

/// Warns once of each. `refused` has those of the last call.
fn leave_out_other_releases(members: &mut Vec<Member>, refused: &mut BTreeSet<NodeId>) {
    let known = std::mem::take(refused);
    for member in members.extract_if(.., |member| member.protocol != CLUSTER_PROTOCOL) {
        refused.insert(member.id);
        if !known.contains(&member.id) {
            let service = format!("the service at {}", member.address);
            tracing::warn!("{}", other_protocol(&service, member.protocol.max(1)));
        }
    }
}

pub struct Presence {
    pub id: NodeId,
    pub store: Arc<dyn Store>,
    pub readiness: Readiness,
    pub topology: watch::Sender<Topology>,
}

impl Presence {
    /// Lists whatever `describe` returns, and nothing while that is none. On `stop` it leaves the list.
    pub async fn keep(self, describe: impl Fn() -> Option<Member>, stop: CancellationToken) {
        let mut recollection = Recollection::default();
        let mut refused = BTreeSet::new();
        let mut refreshes = time::interval(REFRESH_EVERY);
        refreshes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while stop.run_until_cancelled(refreshes.tick()).await.is_some() {
            let member = describe().map(|member| Member {
                usage: Some(usage()),
                protocol: CLUSTER_PROTOCOL,
                ..member
            });
            match self.refresh(member).await {
                Ok(mut topology) => {
                    leave_out_other_releases(&mut topology.members, &mut refused);
                    self.topology.send_replace(recollection.refresh(topology));
                    self.readiness.has(STORE_NEED);
                }
                Err(error) => self.readiness.serve_without(STORE_NEED, error),
            }
        }
        if let Err(error) = self.store.leave(self.id).await {
            tracing::warn!(%error, "could not leave the list of members; the entry will expire");
        }
    }

    async fn refresh(&self, member: Option<Member>) -> Result<Topology, StoreError> {
        let listing = async {
            match &member {
                Some(member) => self.store.join(member, MEMBER_LIFE).await,
                None => self.store.leave(self.id).await,
            }
        };
        // Together, so that they share one round trip.
        let ((), members, assignments) = tokio::try_join!(
            listing,
            self.store.members(),
            self.store.assignments(MAIN_WORLD)
        )?;
        Ok(Topology {
            members,
            assignments,
        })
    }
}
