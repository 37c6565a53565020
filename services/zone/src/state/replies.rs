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

    pub(crate) fn answer_recall(&mut self, recall: Recall, record: Option<Record>) {
        let Recall { character, epoch } = recall;
        self.for_gateway(epoch.gateway).recalled.push(Recalled {
            character,
            epoch,
            record,
        });
    }

    pub(crate) fn into_batches(self) -> impl Iterator<Item = (GatewayId, HostToGateway)> {
        self.0.into_iter()
    }
}
