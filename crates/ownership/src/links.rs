//! The hosts that a gateway can reach, and the batches waiting to go to each.

use crate::{NodeId, Placement, ZoneId};
use std::collections::BTreeMap;
use throng_rpc::cluster::LinkRequest;

/// A batch is closed at about this size, well under gRPC's limit of 4 MiB.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Outbox {
    batches: Vec<LinkRequest>,
    last_batch_bytes: usize,
}

#[derive(Default)]
pub struct Links {
    pub placement: Placement,
    outboxes: BTreeMap<NodeId, Outbox>,
}

impl Links {
    pub fn open(&mut self, host: NodeId) {
        self.outboxes.entry(host).or_default();
    }

    /// Discards what was waiting for `host`.
    pub fn close(&mut self, host: NodeId) {
        self.outboxes.remove(&host);
    }

    pub fn hosts(&self) -> impl ExactSizeIterator<Item = NodeId> {
        self.outboxes.keys().copied()
    }

    pub(crate) fn is_open(&self, host: NodeId) -> bool {
        self.outboxes.contains_key(&host)
    }

    /// The best reachable host for `zone`; `suspect` only if there is no other.
    pub(crate) fn choose(&self, zone: ZoneId, suspect: Option<NodeId>) -> Option<NodeId> {
        let others = self.hosts().filter(|&host| Some(host) != suspect);
        self.placement.choose(zone, others).or(suspect.filter(|&host| self.is_open(host)))
    }

    /// Adds about `bytes` to the batch for `host`, if that is reachable.
    pub(crate) fn send(&mut self, host: NodeId, bytes: usize, add: impl FnOnce(&mut LinkRequest)) {
        let Some(outbox) = self.outboxes.get_mut(&host) else { return };
        if outbox.batches.is_empty() || outbox.last_batch_bytes >= BATCH_BYTES {
            outbox.batches.push(LinkRequest::default());
            outbox.last_batch_bytes = 0;
        }
        outbox.last_batch_bytes += bytes;
        add(outbox.batches.last_mut().expect("there is a batch"));
    }

    pub fn take_batches(&mut self) -> impl Iterator<Item = (NodeId, LinkRequest)> {
        self.outboxes.iter_mut().flat_map(|(&host, outbox)| outbox.batches.drain(..).map(move |batch| (host, batch)))
    }
}
