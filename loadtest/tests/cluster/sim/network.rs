//! What lies between servers, and what can go wrong with it and with them.

use super::agenda::{Call, Errand, Happening, Work};
use super::{Cluster, SECOND_US};
use rand::RngExt;
use std::collections::{BTreeMap, BTreeSet};
use throng_ownership::NodeId;
use throng_rpc::MAX_MESSAGE_BYTES;

pub(super) const REFRESH_US: u64 = 250_000;
/// When gRPC's keep-alive gives a silent peer up.
const KEEP_ALIVE_US: u64 = 4 * SECOND_US;

/// One end of a stream between a gateway and a host.
struct Stream {
    number: u64,
    silent_since_us: Option<u64>,
}

struct Route {
    /// Its own part of the delay, which lasts. Jitter alone would seldom let three hops overtake one.
    lag_us: u64,
    last_arrival_us: u64,
}

#[derive(Default)]
pub(super) struct Network {
    /// By its owner and its peer.
    streams: BTreeMap<(NodeId, NodeId), Stream>,
    /// By sender, receiver and kind of call. Only what takes one route stays in order.
    routes: BTreeMap<(NodeId, NodeId, Call), Route>,
    /// Added to all that a server sends to gateways.
    answer_lag_us: BTreeMap<NodeId, u64>,
    /// What waits for a paused server.
    paused: BTreeMap<NodeId, Vec<Errand>>,
    /// What waits for a partition to heal, by the lower id and the higher.
    cut: BTreeMap<(NodeId, NodeId), Vec<Errand>>,
    /// Dead, with nobody told.
    vanished: BTreeSet<NodeId>,
    pub(super) skew_us: BTreeMap<NodeId, i64>,
}

fn pair(a: NodeId, b: NodeId) -> (NodeId, NodeId) {
    (a.min(b), a.max(b))
}

impl Network {
    pub(super) fn is_silent(&self, asker: NodeId, peer: NodeId) -> bool {
        self.paused.contains_key(&peer)
            || self.vanished.contains(&peer)
            || self.cut.contains_key(&pair(asker, peer))
    }

    pub(super) fn stream(&self, owner: NodeId, peer: NodeId) -> Option<u64> {
        self.streams.get(&(owner, peer)).map(|stream| stream.number)
    }

    pub(super) fn open_stream(&mut self, gateway: NodeId, host: NodeId, number: u64) {
        self.streams
            .extend([(gateway, host), (host, gateway)].map(|key| {
                (
                    key,
                    Stream {
                        number,
                        silent_since_us: None,
                    },
                )
            }));
    }

    /// Closes `owner`'s streams that are reset or have timed out, and returns their peers.
    pub(super) fn close_broken_streams(&mut self, now_us: u64, owner: NodeId) -> Vec<NodeId> {
        let mut peers: Vec<_> = self
            .streams
            .range((owner, 0)..=(owner, NodeId::MAX))
            .map(|(key, _)| key.1)
            .collect();
        peers.retain(|&peer| {
            let (is_silent, theirs) = (self.is_silent(owner, peer), self.stream(peer, owner));
            let own = self.streams.get_mut(&(owner, peer)).unwrap();
            own.silent_since_us = is_silent.then(|| own.silent_since_us.unwrap_or(now_us));
            own.silent_since_us
                .map_or(theirs != Some(own.number), |since_us| {
                    now_us >= since_us + KEEP_ALIVE_US
                })
        });
        peers
            .iter()
            .for_each(|&peer| _ = self.streams.remove(&(owner, peer)));
        peers
    }
}

impl Cluster {
    /// The time on a server's own clock.
    pub(crate) fn clock_us(&self, server: NodeId) -> u64 {
        self.now_us()
            .saturating_add_signed(self.network.skew_us[&server])
    }

    pub(super) fn later(&mut self, delay_us: u64, to: NodeId, work: Work) {
        self.agenda.after(
            delay_us,
            Happening::AtServer(Errand {
                to,
                from: None,
                work,
            }),
        );
    }

    pub(super) fn post(&mut self, from: NodeId, to: NodeId, work: Work) {
        let (call, bytes) = work.on_the_wire();
        assert!(
            bytes <= MAX_MESSAGE_BYTES,
            "gRPC would refuse a message of {bytes} bytes on {call:?}"
        );
        let now_us = self.now_us();
        let lag_us = self
            .network
            .answer_lag_us
            .get(&from)
            .filter(|_| self.gateways.contains_key(&to));
        let delay_us = self.setup.server_delay_us
            + self.rng.random_range(0..=self.setup.server_jitter_us)
            + lag_us.copied().unwrap_or(0);
        let route = self
            .network
            .routes
            .entry((from, to, call))
            .or_insert_with(|| {
                let is_slow = self.setup.slow_route_us > 0 && self.rng.random_ratio(1, 3);
                Route {
                    lag_us: if is_slow { self.setup.slow_route_us } else { 0 },
                    last_arrival_us: 0,
                }
            });
        route.last_arrival_us = route.last_arrival_us.max(now_us + delay_us + route.lag_us);
        let errand = Errand {
            to,
            from: Some(from),
            work,
        };
        self.agenda
            .after(route.last_arrival_us - now_us, Happening::AtServer(errand));
    }

    pub(crate) fn delay_answers(&mut self, host: NodeId, lag_us: u64) {
        self.network.answer_lag_us.insert(host, lag_us);
    }

    pub(super) fn run_errand(&mut self, errand: Errand) {
        let Network { cut, paused, .. } = &mut self.network;
        if let Some(waiting) = errand
            .from
            .and_then(|from| cut.get_mut(&pair(from, errand.to)))
            .or(paused.get_mut(&errand.to))
        {
            return waiting.push(errand);
        }
        let (id, from) = (errand.to, errand.from.unwrap_or(errand.to));
        let is_gateway = self.gateways.contains_key(&id);
        match errand.work {
            Work::Report(stream, batch) => self.report(id, from, stream, batch),
            Work::CheckStreams if self.director_id() == Some(id) => self.check_director_streams(),
            _ if !is_gateway && !self.hosts.contains_key(&id) => {}
            Work::Gateway(work) => self.at_gateway(id, from, work),
            Work::Host(work) => self.at_host(id, from, work),
            Work::CheckStreams if is_gateway => self.check_gateway_streams(id),
            Work::CheckStreams => self.check_host_streams(id),
            Work::Refresh => {
                self.later(REFRESH_US, id, Work::Refresh);
                if is_gateway {
                    self.refresh_gateway(id)
                } else {
                    self.refresh_host(id)
                }
            }
        }
    }

    /// Ends a process. Its peers see their streams reset.
    pub(crate) fn kill(&mut self, server: NodeId) {
        self.gateways.remove(&server);
        self.hosts.remove(&server);
        self.network.paused.remove(&server);
        let own = self
            .network
            .streams
            .extract_if((server, 0)..=(server, NodeId::MAX), |_, _| true);
        own.map(|((_, peer), _)| peer)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|peer| self.post(server, peer, Work::CheckStreams));
    }

    /// Ends a machine. Its peers hear nothing.
    pub(crate) fn unplug(&mut self, server: NodeId) {
        self.kill(server);
        self.network.vanished.insert(server);
    }

    pub(crate) fn pause(&mut self, server: NodeId, seconds: f64) {
        self.network.paused.entry(server).or_default();
        self.agenda
            .after((seconds * 1e6) as u64, Happening::Wake(server));
    }

    /// A woken process has threads that read streams and threads that tick, in no fixed order.
    pub(super) fn wake(&mut self, server: NodeId) {
        let waiting = self.network.paused.remove(&server).unwrap_or_default();
        let is_timer = |errand: &Errand| {
            errand.from.is_none()
                && !matches!(&errand.work, Work::Gateway(work) if work.is_datagram())
        };
        let (timers, mut all): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_timer);
        timers
            .into_iter()
            .for_each(|timer| all.insert(self.rng.random_range(0..=all.len()), timer));
        all.into_iter().for_each(|errand| self.run_errand(errand));
    }

    pub(crate) fn partition(&mut self, a: NodeId, b: NodeId) {
        self.network.cut.entry(pair(a, b)).or_default();
    }

    pub(crate) fn heal_partitions(&mut self) {
        std::mem::take(&mut self.network.cut)
            .into_values()
            .flatten()
            .for_each(|errand| self.run_errand(errand));
    }
}
