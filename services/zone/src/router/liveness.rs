//! Tracks which gateways are connected to this host, and which hosts their pings call healthy.
//!
//! Gateways notice a dead or stalled host seconds before the store does, and also while the store
//! is down, so hosts place zones by their word.

use std::collections::{BTreeMap, BTreeSet};
use throng_domain::{Duration, GatewayId, HostId, WorldTime};

/// A gateway that has missed several pings in a row no longer counts.
const MAX_SILENCE: Duration = Duration::from_millis(700);

struct LastPing {
    received_at: WorldTime,
    healthy_hosts: Vec<HostId>,
}

impl LastPing {
    fn is_recent(&self, now: WorldTime) -> bool {
        now < self.received_at + MAX_SILENCE
    }
}

#[derive(Default)]
pub(super) struct Liveness(BTreeMap<GatewayId, LastPing>);

impl Liveness {
    pub(super) fn connected(&mut self, now: WorldTime, gateway: GatewayId) {
        self.0.insert(
            gateway,
            LastPing {
                received_at: now,
                healthy_hosts: Vec::new(),
            },
        );
    }

    pub(super) fn disconnected(&mut self, gateway: GatewayId) {
        self.0.remove(&gateway);
    }

    pub(super) fn pinged(
        &mut self,
        now: WorldTime,
        gateway: GatewayId,
        healthy_hosts: Vec<HostId>,
    ) {
        if let Some(ping) = self.0.get_mut(&gateway) {
            ping.received_at = now;
            ping.healthy_hosts = healthy_hosts;
        }
    }

    pub(super) fn is_live(&self, now: WorldTime, gateway: GatewayId) -> bool {
        self.0.get(&gateway).is_some_and(|ping| ping.is_recent(now))
    }

    /// The hosts that any live gateway calls healthy.
    pub(super) fn healthy_hosts(&self, now: WorldTime) -> BTreeSet<HostId> {
        let recent = self.0.values().filter(|ping| ping.is_recent(now));
        recent
            .flat_map(|ping| &ping.healthy_hosts)
            .copied()
            .collect()
    }
}
