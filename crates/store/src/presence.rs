//! `Presence` keeps a service listed in the store, and keeps its copy of the topology current.

use crate::error::StoreError;
use crate::outage::OutageGrace;
use crate::store::{Store, TopologyReading};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;
use throng_domain::{
    MEMBER_LIFE, Member, NodeId, REFRESH_INTERVAL, Role, Topology, TopologyCache, WorldId,
};
use throng_rpc::{CLUSTER_PROTOCOL, other_protocol};
use throng_runtime::{Readiness, until_multiple_of, usage};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// What a service's readiness waits for until the store answers.
pub const STORE_NEED: &str = "the store";

/// Warns once of each such member. `refused` remembers the members that the last call left out.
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
    /// The cluster as the store last showed it. It is kept while the store is down. Members' loads
    /// are kept current only for a director.
    pub topology: watch::Sender<Topology>,
}

impl Presence {
    /// Lists the member that `describe` returns, if any, and leaves the list on `stop`.
    pub async fn keep(self, describe: impl Fn() -> Option<Member>, stop: CancellationToken) {
        let mut cache = TopologyCache::default();
        let mut refused = BTreeSet::new();
        let mut last = TopologyReading::default();
        let mut grace = OutageGrace::default();
        loop {
            let member = describe().map(|member| Member {
                usage: Some(usage()),
                protocol: CLUSTER_PROTOCOL,
                ..member
            });
            match self.refresh(member, &last).await {
                Ok(changed) => {
                    if let Some(reading) = changed {
                        last = reading;
                        leave_out_other_releases(&mut last.topology.members, &mut refused);
                    }
                    let mut shown = last.topology.clone();
                    grace.refreshed(
                        Instant::now(),
                        &mut shown.members,
                        &self.topology.borrow().members,
                    );
                    // Even if nothing has changed, since the cache counts refreshes.
                    self.topology.send_replace(cache.refresh(shown));
                    self.readiness.has(STORE_NEED);
                }
                Err(error) => {
                    grace.refresh_failed();
                    self.readiness.serve_without(STORE_NEED, error);
                }
            }
            let next = sleep(until_multiple_of(REFRESH_INTERVAL));
            if stop.run_until_cancelled(next).await.is_none() {
                break;
            }
        }
        if let Err(error) = self.store.leave(self.id).await {
            tracing::warn!(%error, "could not leave the list of members; the entry will expire");
        }
    }

    /// Returns the topology if it has changed since `last`.
    async fn refresh(
        &self,
        member: Option<Member>,
        last: &TopologyReading,
    ) -> Result<Option<TopologyReading>, StoreError> {
        let needs_loads = member
            .as_ref()
            .is_some_and(|member| member.role == Role::Director);
        let known = last.version.filter(|_| !needs_loads);
        let listing = async {
            match &member {
                Some(member) => self.store.join(member, MEMBER_LIFE).await,
                None => self.store.leave(self.id).await,
            }
        };
        // Together, so that they share one round trip.
        let ((), changed) = tokio::try_join!(listing, self.store.topology(WorldId::MAIN, known))?;
        Ok(changed)
    }
}
