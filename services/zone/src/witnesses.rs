//! The gateways that have a stream to this host, and which hosts they find fit to run zones.
//!
//! They notice a dead or stalled host seconds before the store does, and also while the store is down.

use std::collections::{BTreeMap, BTreeSet};
use throng_ownership::NodeId;

/// Several pings.
const SILENCE_US: u64 = 700_000;

#[derive(Default)]
struct Witness {
    heard_at_us: u64,
    hosts: Vec<NodeId>,
}

#[derive(Default)]
pub(crate) struct Witnesses(BTreeMap<NodeId, Witness>);

impl Witnesses {
    pub(crate) fn open(&mut self, now_us: u64, gateway: NodeId) {
        self.0.insert(
            gateway,
            Witness {
                heard_at_us: now_us,
                hosts: Vec::new(),
            },
        );
    }

    pub(crate) fn close(&mut self, gateway: NodeId) {
        self.0.remove(&gateway);
    }

    pub(crate) fn heard(&mut self, now_us: u64, gateway: NodeId, hosts: Vec<NodeId>) {
        self.0.entry(gateway).and_modify(|witness| {
            *witness = Witness {
                heard_at_us: now_us,
                hosts,
            }
        });
    }

    pub(crate) fn is_live(&self, now_us: u64, gateway: NodeId) -> bool {
        self.0
            .get(&gateway)
            .is_some_and(|witness| now_us < witness.heard_at_us + SILENCE_US)
    }

    /// Those that any live gateway vouches for.
    pub(crate) fn fit_hosts(&self, now_us: u64) -> BTreeSet<NodeId> {
        let live = self
            .0
            .iter()
            .filter(|(gateway, _)| self.is_live(now_us, **gateway));
        live.flat_map(|(_, witness)| &witness.hosts)
            .copied()
            .collect()
    }
}
