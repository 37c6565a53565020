//! These methods inject faults into servers and the network between them. The store and the
//! director have an `is_down` field, and a player's faults are fields of `Player`.

use crate::cluster::Cluster;
use throng_domain::{Duration, HostId, NodeId};

impl Cluster {
    /// Ends a machine. Unlike after `kill`, its peers hear nothing.
    pub fn unplug(&mut self, server: impl Into<NodeId>) {
        let server = server.into();
        self.kill(server);
        self.network.unplug(server);
    }

    pub fn pause(&mut self, server: impl Into<NodeId>, seconds: f64) {
        let duration = Duration::from_micros((seconds * 1e6) as u64);
        self.network.pause(server.into(), duration);
    }

    /// Holds back all messages between two servers, until `heal_partitions`.
    pub fn partition(&mut self, a: impl Into<NodeId>, b: impl Into<NodeId>) {
        self.network.partition(a.into(), b.into());
    }

    pub fn heal_partitions(&mut self) {
        for delivery in self.network.heal_partitions() {
            self.deliver(delivery);
        }
    }

    /// Delays all that a host sends to gateways.
    pub fn delay_answers(&mut self, host: HostId, lag_us: u64) {
        self.network
            .delay_answers(host.into(), Duration::from_micros(lag_us));
    }
}
