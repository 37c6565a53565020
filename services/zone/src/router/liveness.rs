//! Tracks which gateways are connected to this host, and which hosts their pings call healthy.
//!
//! Gateways notice a dead or stalled host seconds before the store does, and also while the store
//! is down, so hosts place zones by their word.

use std::collections::{BTreeMap, BTreeSet};
use throng_domain::messages::Ping;
use throng_domain::{Duration, GatewayId, HostId, WorldTime};

/// A gateway no longer counts once its ping is this late.
const MAX_LATENESS: Duration = Duration::from_millis(500);
/// What a ping says of other hosts holds for this long.
const REPORT_LIFE: Duration = Duration::from_millis(700);

struct LastPing {
    received_at: WorldTime,
    ping: Ping,
}

#[derive(Default)]
pub(super) struct Liveness(BTreeMap<GatewayId, LastPing>);

impl Liveness {
    pub(super) fn connected(&mut self, now: WorldTime, gateway: GatewayId) {
        let last = LastPing {
            received_at: now,
            ping: Ping::default(),
        };
        self.0.insert(gateway, last);
    }

    pub(super) fn disconnected(&mut self, gateway: GatewayId) {
        self.0.remove(&gateway);
    }

    pub(super) fn pinged(&mut self, now: WorldTime, gateway: GatewayId, ping: Ping) {
        if let Some(last) = self.0.get_mut(&gateway) {
            last.received_at = now;
            last.ping = ping;
        }
    }

    pub(super) fn gateways(&self) -> Vec<GatewayId> {
        self.0.keys().copied().collect()
    }

    pub(super) fn is_live(&self, now: WorldTime, gateway: GatewayId) -> bool {
        let last = self.0.get(&gateway);
        last.is_some_and(|last| now < last.received_at + last.ping.interval + MAX_LATENESS)
    }

    /// The hosts that any gateway has just found healthy, and the idle ones that none has found
    /// unfit.
    pub(super) fn healthy_hosts(&self, now: WorldTime) -> BTreeSet<HostId> {
        let recent = self
            .0
            .values()
            .filter(|last| now < last.received_at + REPORT_LIFE);
        let pings = recent.map(|last| &last.ping);
        let mut hosts = BTreeSet::new();
        hosts.extend(pings.clone().flat_map(|ping| &ping.idle_hosts));
        for unfit in pings.clone().flat_map(|ping| &ping.unfit_hosts) {
            hosts.remove(unfit);
        }
        hosts.extend(pings.flat_map(|ping| &ping.healthy_hosts));
        hosts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_outweighs_a_silence_and_a_silence_outweighs_not_having_asked() {
        let hosts = |ids: &[u32]| ids.iter().copied().map(HostId).collect::<Vec<_>>();
        let first = Ping {
            healthy_hosts: hosts(&[1]),
            idle_hosts: hosts(&[2, 3]),
            ..Ping::default()
        };
        let second = Ping {
            unfit_hosts: hosts(&[1, 2]),
            ..Ping::default()
        };
        let mut liveness = Liveness::default();
        for (gateway, ping) in [(GatewayId(1), first), (GatewayId(2), second)] {
            liveness.connected(WorldTime::ZERO, gateway);
            liveness.pinged(WorldTime::ZERO, gateway, ping);
        }
        assert!(
            liveness
                .healthy_hosts(WorldTime::ZERO)
                .into_iter()
                .eq(hosts(&[1, 3]))
        );
    }
}
