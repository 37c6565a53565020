//! Holds what the zones have made in one tick, so that each gateway and each other host gets one
//! message for all of them.

use super::action::RouterAction;
use crate::state::replies::Replies;
use std::collections::BTreeMap;
use throng_domain::messages::{GhostBatch, HostStatus};
use throng_domain::{Duration, HostId, Record, WorldTime};

/// The longest that one zone's output waits for the others'. Each further message costs both ends
/// a wake-up.
const MAX_WAIT: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Outbox {
    pub(super) replies: Replies,
    ghosts: BTreeMap<HostId, GhostBatch>,
    /// They go after the replies, so that a claim seldom overtakes a character's last snapshot.
    handoffs: Vec<(HostId, Record)>,
    due_at: Option<WorldTime>,
}

impl Outbox {
    pub(super) fn for_host(&mut self, host: HostId) -> &mut GhostBatch {
        self.ghosts.entry(host).or_default()
    }

    pub(super) fn add_handoff(&mut self, host: HostId, record: Record) {
        self.handoffs.push((host, record));
    }

    /// Notes that something is waiting.
    pub(super) fn start_timer(&mut self, now: WorldTime) {
        self.due_at.get_or_insert(now + MAX_WAIT);
    }

    pub(super) fn due_at(&self) -> Option<WorldTime> {
        self.due_at
    }

    pub(super) fn flush(
        &mut self,
        sender: HostId,
        status: HostStatus,
        actions: &mut Vec<RouterAction>,
    ) {
        self.due_at = None;
        for (gateway, mut batch) in std::mem::take(&mut self.replies).into_batches() {
            batch.status = status;
            actions.push(RouterAction::SendToGateway(gateway, batch));
        }
        for (host, batch) in std::mem::take(&mut self.ghosts) {
            actions.push(RouterAction::SendGhosts(
                host,
                GhostBatch { sender, ..batch },
            ));
        }
        for (host, record) in self.handoffs.drain(..) {
            actions.push(RouterAction::OfferHandoff(host, record));
        }
    }
}
