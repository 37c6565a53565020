//! Batches for gateways, in the order to send them.

use std::collections::BTreeMap;
use throng_ownership::{Epoch, NodeId, Record};
use throng_rpc::cluster::{LinkResponse, Recall, Recalled, Refusal, refusal};
use throng_rpc::{Batches, Message};

#[derive(Default)]
pub(crate) struct Replies(pub(crate) BTreeMap<NodeId, Batches<LinkResponse>>);

impl Replies {
    /// Has `put` place `entry` in the batch for `gateway`.
    pub(crate) fn add<T: Message>(
        &mut self,
        gateway: NodeId,
        entry: T,
        put: impl FnOnce(&mut LinkResponse, T),
    ) {
        self.0.entry(gateway).or_default().add(entry, put);
    }

    pub(crate) fn refuse(&mut self, character: u64, epoch: Epoch, reason: refusal::Reason) {
        let refusal = Refusal {
            character,
            epoch: Some(epoch),
            reason: reason.into(),
        };
        self.add(epoch.gateway, refusal, |batch, refusal| {
            batch.refusals.push(refusal)
        });
    }

    pub(crate) fn answer(&mut self, Recall { character, epoch }: Recall, record: Option<Record>) {
        let gateway = epoch.unwrap_or_default().gateway;
        self.add(
            gateway,
            Recalled {
                character,
                epoch,
                record,
            },
            |batch, answer| batch.recalled.push(answer),
        );
    }
}
