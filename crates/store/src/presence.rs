//! Keeps a service listed in the store, and keeps its picture of the cluster current.

use crate::{Store, StoreError};
use std::sync::Arc;
use std::time::Duration;
use throng_ownership::Placement;
use throng_rpc::cluster::{Assignments, Member, Role};
use throng_rpc::{MAIN_WORLD, NodeId};
use throng_runtime::Readiness;
use tokio::sync::watch;
use tokio::time::{self, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

/// What a service's readiness waits for until the store answers.
pub const STORE_NEED: &str = "the store";
const REFRESH_EVERY: Duration = Duration::from_millis(250);
/// A member that misses this much of its refreshes is no longer listed.
const MEMBER_LIFE: Duration = Duration::from_secs(3);

/// The cluster as the store last showed it. It is kept while the store is down.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topology {
    pub members: Vec<Member>,
    pub assignments: Assignments,
}

impl Topology {
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.role() == role)
    }

    pub fn placement(&self) -> Placement {
        Placement {
            hosts: self.with_role(Role::ZoneHost).map(|host| host.id).collect(),
            assigned: self.assignments.zones.iter().map(|entry| (entry.zone.unwrap_or_default(), entry.host)).collect(),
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
        let mut refreshes = time::interval(REFRESH_EVERY);
        refreshes.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while stop.run_until_cancelled(refreshes.tick()).await.is_some() {
            match self.refresh(describe()).await {
                Ok(topology) => {
                    self.topology.send_replace(topology);
                    self.readiness.has(STORE_NEED);
                }
                Err(error) => self.readiness.wait_for(STORE_NEED, error),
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
        let ((), members, assignments) =
            tokio::try_join!(listing, self.store.members(), self.store.assignments(MAIN_WORLD))?;
        Ok(Topology { members, assignments })
    }
}
