//! The host links track which zone hosts the gateway can reach and how healthy each is. Every batch
//! for a host is built here.

use crate::metrics::Metrics;
use std::collections::BTreeMap;
use throng_domain::messages::{GatewayToHost, HostStatus, Ping};
use throng_domain::registry::{Registry, RegistryKey};
use throng_domain::{Duration, HostId, Placement, WorldHash, WorldTime, ZoneId, micros};

const PING_INTERVAL: Duration = Duration::from_millis(200);
/// A host that has said nothing for this long is chosen last.
const UNRESPONSIVE_AFTER: Duration = Duration::from_millis(600);
/// A gateway that has had no responsive host for this long is cut off.
const CUT_OFF_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct HostLinks {
    links: BTreeMap<HostId, HostLink>,
    placement: Placement,
    /// When some host was last found responsive.
    responsive_at: WorldTime,
    is_cut_off: bool,
    metrics: Metrics,
}

#[derive(Default)]
struct HostLink {
    batch: GatewayToHost,
    /// None until the host's first answer.
    status: Option<HostStatus>,
    heard_at: WorldTime,
    ping_at: WorldTime,
    /// A lower bound on how far the host's clock is from the gateway's.
    clock_skew: Duration,
    /// The last change of the registry that the host has been sent.
    sent_change: u64,
}

impl HostLinks {
    /// The batch that goes to `host` at the end of the turn. None if the host has no stream.
    pub(crate) fn batch_for(&mut self, host: HostId) -> Option<&mut GatewayToHost> {
        Some(&mut self.links.get_mut(&host)?.batch)
    }

    /// Takes the batch of each host for which something is waiting.
    pub(crate) fn take_batches(&mut self) -> impl Iterator<Item = (HostId, GatewayToHost)> {
        let links = self.links.iter_mut();
        links.filter_map(|(&host, link)| Some((host, link.take_batch()?)))
    }

    /// Takes what every batch from a host says of the host itself. `pong` is the time of the ping
    /// that the batch answers.
    pub(crate) fn receive_status(
        &mut self,
        now: WorldTime,
        host: HostId,
        status: HostStatus,
        pong: Option<WorldTime>,
    ) {
        if let Some(link) = self.links.get_mut(&host) {
            link.heard_at = now;
            link.status = Some(status);
            if let Some(sent_at) = pong {
                link.clock_skew = (sent_at - status.clock).max(status.clock - now);
            }
        }
        if let Some(sent_at) = pong {
            self.metrics.host_round_trip.observe_duration(now - sent_at);
        }
    }

    /// Sends each host the worlds and objects that are new to it, ahead of any later attach.
    pub(crate) fn send_registry(&mut self, registry: &Registry) {
        for link in self.links.values_mut() {
            for (entry, _) in registry.since(link.sent_change) {
                if !matches!(entry.key, RegistryKey::Character(_)) {
                    link.batch.entries.push(entry.clone());
                }
            }
            link.sent_change = registry.last_change();
        }
    }

    pub(crate) fn new(metrics: Metrics) -> Self {
        Self {
            links: BTreeMap::new(),
            placement: Placement::default(),
            responsive_at: WorldTime::ZERO,
            is_cut_off: false,
            metrics,
        }
    }

    pub(crate) fn open(&mut self, now: WorldTime, host: HostId) {
        let link = HostLink {
            heard_at: now,
            ..HostLink::default()
        };
        self.links.insert(host, link);
        self.is_cut_off = false;
    }

    /// Discards what was waiting for `host`.
    pub(crate) fn close(&mut self, host: HostId) {
        self.links.remove(&host);
    }

    /// Checks whether the gateway is cut off, and pings the hosts that are due for it.
    pub(crate) fn poll(&mut self, now: WorldTime) {
        if self.links.values().any(|link| link.is_responsive(now)) {
            self.responsive_at = now;
        }
        self.is_cut_off = now >= self.responsive_at + CUT_OFF_AFTER;

        let due = self.links.iter().filter(|(_, link)| now >= link.ping_at);
        let pings: Vec<_> = due
            .map(|(&host, link)| (host, self.ping_for(now, link)))
            .collect();
        for (host, ping) in pings {
            let link = self.links.get_mut(&host).expect("it was just seen");
            link.batch.ping = Some(ping);
            link.ping_at = now + PING_INTERVAL;
        }
    }

    /// A ping tells its receiver which hosts can be given zones.
    fn ping_for(&self, now: WorldTime, receiver: &HostLink) -> Ping {
        let mut healthy_hosts = Vec::new();
        for (&host, link) in &self.links {
            let has_same_levels = receiver
                .status
                .is_none_or(|status| link.may_serve(status.world_hash));
            if has_same_levels && link.is_responsive(now) && !link.is_draining() {
                healthy_hosts.push(host);
            }
        }
        Ping {
            healthy_hosts,
            sent_at: now,
        }
    }

    /// The best reachable host for `zone`, among those with the right levels. An unhealthy host, or
    /// the one that has just `failed`, is chosen only if there is no better.
    pub(crate) fn choose(
        &self,
        now: WorldTime,
        zone: ZoneId,
        world_hash: WorldHash,
        failed: Option<HostId>,
    ) -> Option<HostId> {
        let fitness = |(&host, link): (&HostId, &HostLink)| {
            [
                link.is_responsive(now),
                Some(host) != failed,
                !link.is_draining(),
            ]
        };
        // Until a host has answered, there is no clock to echo, and so no lease to give it.
        let candidates = self
            .links
            .iter()
            .filter(|(_, link)| link.status.is_some() && link.may_serve(world_hash));
        let best = candidates.clone().map(fitness).max()?;
        let fittest = candidates.filter(|&candidate| fitness(candidate) == best);
        self.placement.choose(zone, fittest.map(|(&host, _)| host))
    }

    /// Whether there are hosts, and all of them have other levels.
    pub(crate) fn all_refuse(&self, world_hash: WorldHash) -> bool {
        !self.links.is_empty() && !self.links.values().any(|link| link.may_serve(world_hash))
    }

    /// Whether no host has answered for a while, so that clients are better off on another gateway.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    pub(crate) fn is_open(&self, host: HostId) -> bool {
        self.links.contains_key(&host)
    }

    pub(crate) fn ids(&self) -> Vec<HostId> {
        self.links.keys().copied().collect()
    }

    pub(crate) fn count(&self) -> usize {
        self.links.len()
    }

    pub(crate) fn placement(&self) -> &Placement {
        &self.placement
    }

    pub(crate) fn set_placement(&mut self, placement: Placement) {
        self.placement = placement;
    }

    pub(crate) fn update_gauges(&self) {
        let skews = self.links.values().map(|link| link.clock_skew);
        let largest_skew_us = micros(skews.max().unwrap_or_default());
        self.metrics.hosts.set(self.links.len() as i64);
        self.metrics
            .clock_skew_seconds
            .set(largest_skew_us as f64 / 1e6);
    }
}

impl HostLink {
    fn take_batch(&mut self) -> Option<GatewayToHost> {
        if self.batch == GatewayToHost::default() {
            return None;
        }
        let mut batch = std::mem::take(&mut self.batch);
        batch.clock_echo = self.status.map_or(WorldTime::ZERO, |status| status.clock);
        // The next turn will have about as many inputs.
        self.batch.inputs.reserve(batch.inputs.len());
        Some(batch)
    }

    fn is_responsive(&self, now: WorldTime) -> bool {
        now < self.heard_at + UNRESPONSIVE_AFTER
    }

    fn may_serve(&self, world_hash: WorldHash) -> bool {
        self.status
            .is_none_or(|status| status.world_hash == world_hash)
    }

    fn is_draining(&self) -> bool {
        self.status.is_some_and(|status| status.is_draining)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(ms: u64) -> WorldTime {
        WorldTime::ZERO + Duration::from_millis(ms)
    }

    /// Hosts 1 and 2, of which 1 is preferred.
    fn two_hosts() -> HostLinks {
        let mut hosts = HostLinks::new(Metrics::register(&Default::default()));
        hosts
            .placement
            .assigned
            .insert(ZoneId::default(), HostId(1));
        hosts.open(at(0), HostId(1));
        hosts.open(at(0), HostId(2));
        hosts
    }

    #[test]
    fn hosts_that_drain_are_silent_or_serve_another_world_are_passed_over() {
        let fit = HostStatus {
            clock: at(77),
            ..HostStatus::default()
        };
        let draining = HostStatus {
            is_draining: true,
            ..fit
        };
        let other_world = HostStatus {
            world_hash: WorldHash(5),
            ..fit
        };
        for (status, heard_at) in [(fit, at(0)), (draining, at(900)), (other_world, at(900))] {
            let mut hosts = two_hosts();
            hosts.receive_status(heard_at, HostId(1), status, None);
            hosts.receive_status(at(900), HostId(2), fit, None);
            let chosen = hosts.choose(at(1000), ZoneId::default(), WorldHash(0), None);
            assert_eq!(chosen, Some(HostId(2)));
            hosts.poll(at(1000));
            let mut batches: BTreeMap<_, _> = hosts.take_batches().collect();
            let batch = batches.remove(&HostId(2)).unwrap();
            assert_eq!(batch.clock_echo, at(77));
            assert_eq!(batch.ping.unwrap().healthy_hosts, [HostId(2)]);
        }
    }

    #[test]
    fn a_gateway_is_cut_off_a_second_after_its_last_host_was_responsive() {
        let mut hosts = two_hosts();
        for (ms, expected) in [(599, false), (1598, false), (1599, true)] {
            hosts.poll(at(ms));
            assert_eq!(hosts.is_cut_off(), expected);
        }
    }

    #[test]
    fn clock_skew_is_how_far_the_hosts_clock_lies_outside_the_round_trip() {
        let mut hosts = two_hosts();
        for (clock_ms, skew_ms) in [(970, 30), (1005, 0), (1050, 40)] {
            let status = HostStatus {
                clock: at(clock_ms),
                ..HostStatus::default()
            };
            hosts.receive_status(at(1010), HostId(1), status, Some(at(1000)));
            assert_eq!(
                hosts.links[&HostId(1)].clock_skew,
                Duration::from_millis(skew_ms)
            );
        }
    }
}
