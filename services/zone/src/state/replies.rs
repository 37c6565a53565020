//! Collects snapshots and other answers into one batch for each gateway.

use std::collections::BTreeMap;
use throng_domain::messages::{HostToGateway, Recall, Recalled, Refusal, RefusalReason};
use throng_domain::{CharacterId, Epoch, GatewayId, Record};

#[derive(Default)]
pub(crate) struct Replies(BTreeMap<GatewayId, HostToGateway>);

impl Replies {
    pub(crate) fn for_gateway(&mut self, gateway: GatewayId) -> &mut HostToGateway {
        self.0.entry(gateway).or_default()
    }

    pub(crate) fn refuse(&mut self, character: CharacterId, epoch: Epoch, reason: RefusalReason) {
        self.for_gateway(epoch.gateway).refusals.push(Refusal {
            character,
            epoch,
            reason,
        });
    }

    pub(crate) fn answer_recall(
        &mut self,
        recall: Recall,
        record: Option<Record>,
        was_authority: bool,
    ) {
        let Recall { character, epoch } = recall;
        self.for_gateway(epoch.gateway).recalled.push(Recalled {
            character,
            epoch,
            record,
            was_authority,
        });
    }

    /// Adds a zone's replies, which are all refusals and pages.
    pub(crate) fn merge(&mut self, other: Self) {
        for (gateway, batch) in other.0 {
            let merged = self.for_gateway(gateway);
            merged.refusals.extend(batch.refusals);
            merged.pages.extend(batch.pages);
        }
    }

    pub(crate) fn take(&mut self, gateway: GatewayId) -> Option<HostToGateway> {
        self.0.remove(&gateway)
    }

    pub(crate) fn into_batches(self) -> impl Iterator<Item = (GatewayId, HostToGateway)> {
        self.0.into_iter()
    }
}
