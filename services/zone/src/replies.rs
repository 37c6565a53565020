//! Batches for gateways, in the order to send them.

use throng_ownership::{Epoch, NodeId, Record};
use throng_rpc::cluster::{LinkResponse, Recall, Recalled, Refusal, refusal};

/// Keeps a batch well under gRPC's limit of 4 MiB.
const ENTRIES_PER_BATCH: usize = 512;

#[derive(Default)]
pub(crate) struct Replies(pub(crate) Vec<(NodeId, LinkResponse)>);

impl Replies {
    pub(crate) fn to(&mut self, gateway: NodeId) -> &mut LinkResponse {
        let has_room = |batch: &LinkResponse| {
            batch.snapshots.len() + batch.recalled.len() + batch.refusals.len() < ENTRIES_PER_BATCH
        };
        let last = self.0.iter().rposition(|(to, _)| *to == gateway);
        let index = last.filter(|&index| has_room(&self.0[index].1)).unwrap_or_else(|| {
            self.0.push((gateway, LinkResponse::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    pub(crate) fn refuse(&mut self, character: u64, epoch: Epoch, reason: refusal::Reason) {
        self.to(epoch.gateway).refusals.push(Refusal { character, epoch: Some(epoch), reason: reason.into() });
    }

    pub(crate) fn answer(&mut self, Recall { character, epoch }: Recall, record: Option<Record>) {
        self.to(epoch.unwrap_or_default().gateway).recalled.push(Recalled { character, epoch, record });
    }
}
