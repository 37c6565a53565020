//! What a zone keeps for its pages, in a cluster that has those.

use std::collections::BTreeMap;
use throng_domain::{GatewayId, WorldTime};
use throng_replication::Pager;

#[derive(Default)]
pub(crate) struct Pages {
    /// None while no gateway needs them.
    pub(crate) pager: Option<Pager>,
    /// When each gateway last had a player in or near the zone.
    pub(crate) gateways: BTreeMap<GatewayId, WorldTime>,
    /// When the next editions are made.
    pub(crate) due_at: WorldTime,
}
