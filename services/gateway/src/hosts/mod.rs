//! The host links track which zone hosts the gateway can reach and how healthy each is. Every batch
//! for a host is built here.

mod batch;
mod host_clock;
mod link;

pub(crate) use link::{SILENT_AFTER, Urgency};

use crate::metrics::Metrics;
use link::{HostLink, PING_INTERVAL};
use std::collections::BTreeMap;
use throng_domain::messages::{AddressedInput, GatewayToHost, HostStatus, Ping};
use throng_domain::registry::{Registry, RegistryKey};
use throng_domain::{Duration, HostId, Placement, WorldTime, ZoneId, micros};

/// How many idle hosts are pinged in each [`PING_INTERVAL`], however many there are.
const IDLE_PINGS_PER_INTERVAL: usize = 2;
/// A gateway with no session pings each host at most this often.
const EMPTY_PING_INTERVAL: Duration = Duration::from_secs(1);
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

impl HostLinks {
    /// Adds one [`PackedInput`](throng_domain::messages::PackedInput) to the batch for `host`.
    pub(crate) fn send_packed(&mut self, host: HostId, zone: ZoneId, packed: &[u8]) {
        if let Some(link) = self.links.get_mut(&host) {
            link.builder(Urgency::NextTick).push_packed(zone, packed);
        }
    }

    pub(crate) fn send_input(&mut self, host: HostId, zone: ZoneId, input: AddressedInput) {
        if let Some(link) = self.links.get_mut(&host) {
            link.builder(Urgency::NextTick).push_single(zone, input);
        }
    }

    /// The batch for `host`, to add something other than an input. None if it has no stream.
    pub(crate) fn batch_for(
        &mut self,
        host: HostId,
        urgency: Urgency,
    ) -> Option<&mut GatewayToHost> {
        Some(&mut self.links.get_mut(&host)?.builder(urgency).batch)
    }

    /// Takes the batches that are due. A host usually gets one just before each of its ticks.
    pub(crate) fn take_batches(
        &mut self,
        now: WorldTime,
    ) -> impl Iterator<Item = (HostId, GatewayToHost)> {
        let links = self.links.iter_mut();
        links.filter_map(move |(&host, link)| Some((host, link.take_batch(now)?)))
    }

    /// When the next batch should leave to be in time for a tick.
    pub(crate) fn next_send_at(&self, now: WorldTime) -> Option<WorldTime> {
        self.links
            .values()
            .filter_map(|link| link.send_at(now))
            .min()
    }

    /// Whether this is the last turn before a tick of some host that is in use.
    pub(crate) fn is_before_tick(&self, now: WorldTime) -> bool {
        let mut links = self.links.values();
        links.any(|link| link.is_in_use(now) && link.is_before_tick(now))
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
            link.hear(now, status, pong);
        }
        if let Some(sent_at) = pong {
            self.metrics.host_round_trip.observe_duration(now - sent_at);
        }
    }

    /// Sends each host the levels, worlds and objects that are new to it, ahead of any later attach.
    pub(crate) fn send_registry(&mut self, registry: &Registry) {
        for link in self.links.values_mut() {
            for (entry, _) in registry.since(link.sent_change) {
                if !matches!(entry.key, RegistryKey::Character(_)) {
                    link.builder(Urgency::Now).batch.entries.push(entry.clone());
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
        self.links.insert(host, HostLink::new(now));
        self.is_cut_off = false;
    }

    /// Discards what was waiting for `host`.
    pub(crate) fn close(&mut self, host: HostId) {
        self.links.remove(&host);
    }

    /// Checks whether the gateway is cut off, and pings the hosts that are due for it.
    pub(crate) fn poll(&mut self, now: WorldTime, has_sessions: bool) {
        if self.has_responsive(now) {
            self.responsive_at = now;
        }
        self.is_cut_off = now >= self.responsive_at + CUT_OFF_AFTER;

        let idle_interval = self.idle_ping_interval(now, has_sessions);
        let mut pings = Vec::new();
        for (&host, link) in &self.links {
            let interval = if link.is_in_use(now) {
                PING_INTERVAL
            } else {
                idle_interval
            };
            if link.is_ping_due(now, interval) {
                pings.push((host, self.ping_for(now, link)));
            }
        }
        for (host, ping) in pings {
            let link = self.links.get_mut(&host).expect("it was just seen");
            link.ping(now, ping);
        }
    }

    /// Once a host is slow to answer, all are asked, since its characters may soon need another.
    fn idle_ping_interval(&self, now: WorldTime, has_sessions: bool) -> Duration {
        if !has_sessions {
            return self.longest_ping_interval();
        }
        if self.links.values().any(|link| link.is_overdue(now)) {
            return PING_INTERVAL;
        }
        let idle = self.links.values().filter(|link| !link.is_in_use(now));
        shared_ping_interval(idle.count())
    }

    fn longest_ping_interval(&self) -> Duration {
        shared_ping_interval(self.links.len()).max(EMPTY_PING_INTERVAL)
    }

    /// A ping tells its receiver which hosts can be given zones.
    fn ping_for(&self, now: WorldTime, receiver: &HostLink) -> Ping {
        let mut ping = Ping {
            interval: self.longest_ping_interval(),
            ..Ping::default()
        };
        if receiver.is_in_use(now + 2 * PING_INTERVAL) {
            ping.interval = PING_INTERVAL;
        }
        for (&host, link) in &self.links {
            if link.is_silent(now) || link.is_draining() {
                ping.unfit_hosts.push(host);
            } else if link.was_heard_lately(now) {
                ping.healthy_hosts.push(host);
            } else {
                ping.idle_hosts.push(host);
            }
        }
        ping
    }

    fn has_responsive(&self, now: WorldTime) -> bool {
        self.links.values().any(|link| !link.is_silent(now))
    }

    /// Whether `host` says nothing at all, while some other host still answers.
    pub(crate) fn is_lost(&self, now: WorldTime, host: HostId) -> bool {
        let is_silent = self.links.get(&host).is_none_or(|link| link.is_silent(now));
        is_silent && self.has_responsive(now)
    }

    /// Whether `host` has had an input from this gateway lately.
    pub(crate) fn is_in_use(&self, now: WorldTime, host: HostId) -> bool {
        self.links
            .get(&host)
            .is_some_and(|link| link.is_in_use(now))
    }

    /// The best reachable host for `zone`. An unhealthy host, or
    /// the one that has just `failed`, is chosen only if there is no better.
    pub(crate) fn choose(
        &self,
        now: WorldTime,
        zone: ZoneId,
        failed: Option<HostId>,
    ) -> Option<HostId> {
        let fitness = |(&host, link): (&HostId, &HostLink)| {
            [
                !link.is_silent(now),
                Some(host) != failed,
                !link.is_draining(),
            ]
        };
        // Until a host has answered, there is no clock to echo, and so no lease to give it.
        let candidates = self.links.iter().filter(|(_, link)| link.status.is_some());
        let best = candidates.clone().map(fitness).max()?;
        let fittest = candidates.filter(|&candidate| fitness(candidate) == best);
        self.placement.choose(zone, fittest.map(|(&host, _)| host))
    }

    pub(crate) fn set_levels(&mut self, host: HostId, hashes: Vec<u64>) {
        if let Some(link) = self.links.get_mut(&host) {
            link.levels = hashes;
        }
    }

    /// How many of the hosts that answer have yet to load a version of a level.
    pub(crate) fn count_lacking(&self, now: WorldTime, hash: u64) -> usize {
        let lacks = |link: &&HostLink| !link.is_silent(now) && !link.levels.contains(&hash);
        self.links.values().filter(lacks).count()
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

    pub(crate) fn count_in_use(&self, now: WorldTime) -> usize {
        self.links
            .values()
            .filter(|link| link.is_in_use(now))
            .count()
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
        let skews = self.links.values().map(|link| link.clock.skew());
        let largest_skew_us = micros(skews.max().unwrap_or_default());
        self.metrics.hosts.set(self.links.len() as i64);
        self.metrics
            .clock_skew_seconds
            .set(largest_skew_us as f64 / 1e6);
    }
}

fn shared_ping_interval(idle_hosts: usize) -> Duration {
    PING_INTERVAL * idle_hosts.div_ceil(IDLE_PINGS_PER_INTERVAL).max(1) as u32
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
    fn hosts_that_drain_or_are_silent_are_passed_over() {
        let fit = HostStatus {
            clock: at(77),
            ..HostStatus::default()
        };
        let draining = HostStatus {
            is_draining: true,
            ..fit
        };
        for (status, heard_at) in [(fit, at(0)), (draining, at(900))] {
            let mut hosts = two_hosts();
            hosts.receive_status(at(0), HostId(1), status, None);
            hosts.poll(at(200), true);
            if heard_at > at(0) {
                hosts.receive_status(heard_at, HostId(1), status, None);
            }
            hosts.receive_status(at(900), HostId(2), fit, None);
            let chosen = hosts.choose(at(1000), ZoneId::default(), None);
            assert_eq!(chosen, Some(HostId(2)));
            hosts.poll(at(1000), true);
            let mut batches: BTreeMap<_, _> = hosts.take_batches(at(1000)).collect();
            let batch = batches.remove(&HostId(2)).unwrap();
            assert_eq!(batch.clock_echo, at(77));
            assert_eq!(batch.ping.unwrap().healthy_hosts, [HostId(2)]);
        }
    }

    #[test]
    fn a_gateway_is_cut_off_a_second_after_its_last_host_was_responsive() {
        let mut hosts = two_hosts();
        for (ms, expected) in [(0, false), (374, false), (1373, false), (1374, true)] {
            hosts.poll(at(ms), true);
            assert_eq!(hosts.is_cut_off(), expected);
        }
    }

    /// Runs 100 s of upkeeps against hosts that answer at once, and counts the batches of each.
    fn batches_in_100_s(host_count: u32, host_in_use: HostId) -> BTreeMap<HostId, usize> {
        let mut hosts = HostLinks::new(Metrics::register(&Default::default()));
        for host in (0..host_count).map(HostId) {
            hosts.open(at(0), host);
        }
        let mut counts = BTreeMap::new();
        for turn in 0..10_000 {
            let now = at(10 * turn + 6);
            hosts.send_packed(host_in_use, ZoneId::default(), b"moves");
            if turn % 5 == 4 {
                hosts.poll(now, true);
            }
            for (host, _) in hosts.take_batches(now).collect::<Vec<_>>() {
                *counts.entry(host).or_default() += 1;
                let status = HostStatus {
                    clock: now,
                    tick_period: Duration::from_millis(50),
                    ..HostStatus::default()
                };
                hosts.receive_status(now, host, status, None);
            }
        }
        counts
    }

    #[test]
    fn a_host_in_use_gets_a_batch_a_tick_and_the_idle_ones_share_ten_pings_a_second() {
        for host_count in [3, 9, 65] {
            let mut counts = batches_in_100_s(host_count, HostId(0));
            let in_use = counts.remove(&HostId(0)).unwrap();
            assert!(in_use.abs_diff(20 * 100) <= 2, "{in_use}");
            let idle: usize = counts.values().sum();
            assert!(idle.abs_diff(10 * 100) <= counts.len(), "{idle}");
        }
    }
}
