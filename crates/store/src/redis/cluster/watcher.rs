//! `Watcher` finds out when a connection to a cluster must be replaced.

use super::primaries::{Primaries, policy_of};
use crate::redis::eviction;
use redis::cluster_async::ClusterConnection;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

/// While no call fails, a failover may go unnoticed for about this long.
pub(super) const ASK_EVERY: Duration = Duration::from_secs(1);
/// Services must all find a new primary within a second, or the first would miss the others among
/// its members.
const IN_TROUBLE_ASK_EVERY: Duration = Duration::from_millis(200);
/// Longer than the timeout of a call, so that it lasts from one failure to the next.
const TROUBLE_LASTS: Duration = Duration::from_secs(2);
/// A slower node is passed over, since it may be the one that has failed.
pub(super) const HEAR_WITHIN: Duration = Duration::from_millis(450);
/// When no node answers, they may all have new addresses, which only the URL's names lead to.
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);

pub(super) struct Watcher {
    pub(super) cluster: ClusterConnection,
    /// As they were when the connection was opened.
    pub(super) primaries: Primaries,
    pub(super) shows_policy: bool,
    /// Which primary was last asked for its eviction policy.
    pub(super) turn: usize,
    /// Raised when a call has failed.
    pub(super) trouble: Arc<Notify>,
}

impl Watcher {
    /// Returns why the connection is outdated.
    pub(super) async fn until_outdated(mut self) -> &'static str {
        let mut heard_at = Instant::now();
        let mut troubled_until = Instant::now();
        loop {
            sleep(IN_TROUBLE_ASK_EVERY).await;
            let patience = if Instant::now() < troubled_until {
                Duration::ZERO
            } else {
                ASK_EVERY - IN_TROUBLE_ASK_EVERY
            };
            if timeout(patience, self.trouble.notified()).await.is_ok() {
                troubled_until = Instant::now() + TROUBLE_LASTS;
            }
            // The library sends this to any node, so no one node's view prevails.
            match timeout(HEAR_WITHIN, Primaries::ask(&mut self.cluster)).await {
                Ok(Ok(latest)) if !latest.are_same_as(&self.primaries) => {
                    return "its primaries have changed";
                }
                Ok(Ok(latest)) => {
                    heard_at = Instant::now();
                    self.primaries = latest;
                }
                _ if heard_at.elapsed() >= GIVE_UP_AFTER => return "no node answers",
                _ => self.trouble.notify_one(),
            }
            if self.shows_policy && self.next_primary_evicts().await {
                return "a primary's maxmemory-policy has changed";
            }
        }
    }

    /// Asks one primary at a time, so that the cost does not grow with the cluster.
    async fn next_primary_evicts(&mut self) -> bool {
        let slots = Vec::from_iter(self.primaries.first_slots());
        self.turn = (self.turn + 1) % slots.len();
        let policy = timeout(HEAR_WITHIN, policy_of(&self.cluster, slots[self.turn])).await;
        matches!(policy, Ok(Ok(Some(policy))) if eviction::objection(&policy).is_some())
    }
}
