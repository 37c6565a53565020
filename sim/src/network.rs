//! The network carries messages between servers, and holds them back during pauses and partitions.
//! It also owns what all nodes share: the event queue, the clocks and the random numbers.

use crate::event::{Datagram, Delivery, Event, GatewayWork, Rpc, StreamId, Work};
use crate::event_queue::EventQueue;
use crate::setup::Setup;
use crate::traffic::{Link, Traffic};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use throng_domain::{Duration, GatewayId, NodeId, REFRESH_INTERVAL, WorldTime, micros};
use throng_rpc::MAX_MESSAGE_BYTES;

/// How long gRPC's keep-alive takes to give up on a silent peer.
const KEEP_ALIVE: Duration = Duration::from_secs(4);

/// One end of a gateway's stream to a host or a director.
struct StreamEnd {
    id: StreamId,
    silent_since: Option<WorldTime>,
}

/// The path of one kind of call from one server to another. Its messages stay in order.
struct Route {
    /// A lasting delay of this route alone. Jitter would seldom let three hops overtake one.
    lag: Duration,
    last_arrival: WorldTime,
}

pub(crate) struct Network {
    pub(crate) queue: EventQueue,
    pub(crate) rng: SmallRng,
    pub(crate) traffic: Traffic,
    /// The one-way delay between any two servers.
    pub(crate) delay: Duration,
    jitter_us: u64,
    slow_route_lag: Duration,
    max_skew_us: i64,
    skews_us: BTreeMap<NodeId, i64>,
    alive: BTreeSet<NodeId>,
    gateway_addresses: BTreeMap<SocketAddr, GatewayId>,
    /// By the server that holds the end, and its peer.
    streams: BTreeMap<(NodeId, NodeId), StreamEnd>,
    /// By sender, receiver and kind of call.
    routes: BTreeMap<(NodeId, NodeId, Rpc), Route>,
    /// Added to all that a server sends to gateways.
    answer_lags: BTreeMap<NodeId, Duration>,
    /// The deliveries that wait for each paused server.
    paused: BTreeMap<NodeId, Vec<Delivery>>,
    /// The deliveries that wait for each partition to heal, by the lower id and the higher.
    partitions: BTreeMap<(NodeId, NodeId), Vec<Delivery>>,
    /// The servers that died without resetting their streams.
    unplugged: BTreeSet<NodeId>,
}

fn ordered(a: NodeId, b: NodeId) -> (NodeId, NodeId) {
    (a.min(b), a.max(b))
}

/// Clocks and timers.
impl Network {
    pub(crate) fn new(setup: &Setup, now: WorldTime) -> Self {
        Self {
            queue: EventQueue::starting_at(now),
            rng: SmallRng::seed_from_u64(setup.seed),
            traffic: Traffic::default(),
            delay: Duration::from_micros(setup.server_delay_us),
            jitter_us: setup.server_jitter_us,
            slow_route_lag: Duration::from_micros(setup.slow_route_us),
            max_skew_us: setup.skew_us,
            skews_us: BTreeMap::new(),
            alive: BTreeSet::new(),
            gateway_addresses: BTreeMap::new(),
            streams: BTreeMap::new(),
            routes: BTreeMap::new(),
            answer_lags: BTreeMap::new(),
            paused: BTreeMap::new(),
            partitions: BTreeMap::new(),
            unplugged: BTreeSet::new(),
        }
    }

    /// The true time.
    pub(crate) fn now(&self) -> WorldTime {
        self.queue.now()
    }

    /// The time on a server's own clock.
    pub(crate) fn clock(&self, server: impl Into<NodeId>) -> WorldTime {
        let skew_us = self.skews_us[&server.into()];
        WorldTime::from_micros(self.now().as_micros().saturating_add_signed(skew_us))
    }

    pub(crate) fn random_delay(&mut self, below: Duration) -> Duration {
        Duration::from_micros(self.rng.random_range(0..micros(below)))
    }

    /// Gives a new server its id, its clock, and its first refresh.
    pub(crate) fn add_server(&mut self) -> NodeId {
        let id = NodeId(self.rng.random());
        let phase = self.random_delay(REFRESH_INTERVAL);
        let skew_us = self.rng.random_range(-self.max_skew_us..=self.max_skew_us);
        self.skews_us.insert(id, skew_us);
        self.alive.insert(id);
        self.schedule(phase, id, Work::Refresh);
        id
    }

    /// Gives a server work that comes from no other server.
    pub(crate) fn schedule(&mut self, delay: Duration, to: impl Into<NodeId>, work: Work) {
        let delivery = Delivery {
            to: to.into(),
            from: None,
            work,
        };
        self.queue.schedule(delay, Event::ToServer(delivery));
    }
}

/// Datagrams and messages.
impl Network {
    /// Gives a gateway the lowest port that is free.
    pub(crate) fn bind(&mut self, gateway: GatewayId) -> SocketAddr {
        let address = (1..)
            .map(|port| SocketAddr::from(([10, 0, 0, 1], port)))
            .find(|address| !self.gateway_addresses.contains_key(address))
            .unwrap();
        self.gateway_addresses.insert(address, gateway);
        address
    }

    pub(crate) fn gateway_at(&self, address: SocketAddr) -> Option<GatewayId> {
        self.gateway_addresses.get(&address).copied()
    }

    pub(crate) fn send_to_gateway(&mut self, delay: Duration, datagram: Datagram) {
        self.traffic
            .count(Link::ClientToGateway, datagram.bytes.len());
        if let Some(gateway) = self.gateway_at(datagram.to) {
            self.schedule(
                delay,
                gateway,
                Work::Gateway(GatewayWork::Datagram(datagram)),
            );
        }
    }

    /// Sends a message from one server to another.
    pub(crate) fn send(&mut self, from: impl Into<NodeId>, to: impl Into<NodeId>, work: Work) {
        let from = from.into();
        let to = to.into();
        let (rpc, bytes) = work.on_the_wire();
        assert!(
            bytes <= MAX_MESSAGE_BYTES,
            "gRPC would refuse a message of {bytes} bytes on {rpc:?}"
        );
        if let Some(link) = Link::of(&work) {
            self.traffic.count(link, bytes);
        }

        let now = self.now();
        let mut delay =
            self.delay + Duration::from_micros(self.rng.random_range(0..=self.jitter_us));
        if let Some(&lag) = self.answer_lags.get(&from)
            && self.is_gateway(to)
        {
            delay += lag;
        }
        let route = self.routes.entry((from, to, rpc)).or_insert_with(|| {
            let is_slow = !self.slow_route_lag.is_zero() && self.rng.random_ratio(1, 3);
            Route {
                lag: if is_slow {
                    self.slow_route_lag
                } else {
                    Duration::ZERO
                },
                last_arrival: WorldTime::ZERO,
            }
        });
        route.last_arrival = route.last_arrival.max(now + delay + route.lag);
        let delivery = Delivery {
            to,
            from: Some(from),
            work,
        };
        self.queue
            .schedule(route.last_arrival - now, Event::ToServer(delivery));
    }

    fn is_gateway(&self, server: NodeId) -> bool {
        self.gateway_addresses
            .values()
            .any(|&gateway| server == gateway.into())
    }

    /// Returns a delivery that is due, unless a partition or a pause holds it back.
    pub(crate) fn let_through(&mut self, delivery: Delivery) -> Option<Delivery> {
        let partition = delivery
            .from
            .and_then(|from| self.partitions.get_mut(&ordered(from, delivery.to)));
        match partition.or(self.paused.get_mut(&delivery.to)) {
            Some(waiting) => {
                waiting.push(delivery);
                None
            }
            None => Some(delivery),
        }
    }

    pub(crate) fn is_alive(&self, server: impl Into<NodeId>) -> bool {
        self.alive.contains(&server.into())
    }

    /// Whether a call to `peer` would get no answer at all, rather than a refusal.
    pub(crate) fn is_silent(&self, caller: impl Into<NodeId>, peer: impl Into<NodeId>) -> bool {
        let peer = peer.into();
        self.paused.contains_key(&peer)
            || self.unplugged.contains(&peer)
            || self.partitions.contains_key(&ordered(caller.into(), peer))
    }
}

/// Streams.
impl Network {
    /// The stream that `server` believes it has with `peer`.
    pub(crate) fn stream(
        &self,
        server: impl Into<NodeId>,
        peer: impl Into<NodeId>,
    ) -> Option<StreamId> {
        self.streams
            .get(&(server.into(), peer.into()))
            .map(|end| end.id)
    }

    pub(crate) fn open_stream(&mut self, gateway: GatewayId, peer: impl Into<NodeId>) {
        let gateway = gateway.into();
        let peer = peer.into();
        let id = StreamId(self.rng.random());
        for key in [(gateway, peer), (peer, gateway)] {
            self.streams.insert(
                key,
                StreamEnd {
                    id,
                    silent_since: None,
                },
            );
        }
    }

    fn peers(&self, server: NodeId) -> Vec<NodeId> {
        let own = (server, NodeId(0))..=(server, NodeId(u32::MAX));
        self.streams
            .range(own)
            .map(|(&(_, peer), _)| peer)
            .collect()
    }

    /// Closes the server's streams that are reset or have timed out, and returns their peers.
    pub(crate) fn close_broken_streams(&mut self, server: impl Into<NodeId>) -> Vec<NodeId> {
        let server = server.into();
        let now = self.now();
        let mut lost_peers = Vec::new();
        for peer in self.peers(server) {
            let is_silent = self.is_silent(server, peer);
            let other_end = self.stream(peer, server);
            let end = self.streams.get_mut(&(server, peer)).unwrap();
            let is_broken = if is_silent {
                let since = *end.silent_since.get_or_insert(now);
                now >= since + KEEP_ALIVE
            } else {
                end.silent_since = None;
                other_end != Some(end.id)
            };
            if is_broken {
                self.streams.remove(&(server, peer));
                lost_peers.push(peer);
            }
        }
        lost_peers
    }
}

/// Faults.
impl Network {
    /// Frees a dead server's port, and resets its streams.
    pub(crate) fn remove_server(&mut self, server: NodeId) {
        self.gateway_addresses
            .retain(|_, &mut gateway| server != gateway.into());
        self.alive.remove(&server);
        self.paused.remove(&server);
        for peer in self.peers(server) {
            self.streams.remove(&(server, peer));
            self.send(server, peer, Work::CheckStreams);
        }
    }

    pub(crate) fn unplug(&mut self, server: NodeId) {
        self.unplugged.insert(server);
    }

    pub(crate) fn delay_answers(&mut self, server: NodeId, lag: Duration) {
        self.answer_lags.insert(server, lag);
    }

    pub(crate) fn pause(&mut self, server: NodeId, duration: Duration) {
        self.paused.entry(server).or_default();
        self.queue.schedule(duration, Event::Wake(server));
    }

    /// Ends a pause, and returns what has waited. Timers are shuffled among the messages, because
    /// the threads that tick and the threads that read streams wake in no fixed order.
    pub(crate) fn wake(&mut self, server: NodeId) -> Vec<Delivery> {
        let waiting = self.paused.remove(&server).unwrap_or_default();
        let (timers, mut deliveries): (Vec<_>, Vec<_>) =
            waiting.into_iter().partition(Delivery::is_timer);
        for timer in timers {
            let index = self.rng.random_range(0..=deliveries.len());
            deliveries.insert(index, timer);
        }
        deliveries
    }

    pub(crate) fn partition(&mut self, a: NodeId, b: NodeId) {
        self.partitions.entry(ordered(a, b)).or_default();
    }

    /// Ends every partition, and returns what has waited.
    pub(crate) fn heal_partitions(&mut self) -> Vec<Delivery> {
        std::mem::take(&mut self.partitions)
            .into_values()
            .flatten()
            .collect()
    }
}
