//! The [`Cluster`] owns every node, and gives each event of the queue to the node that it is for.

use crate::event::{Delivery, Event, Work};
use crate::invariants::Invariants;
use crate::meter::Meter;
use crate::network::Network;
use crate::nodes::context::Context;
use crate::nodes::director::DirectorNode;
use crate::nodes::gateway::GatewayNode;
use crate::nodes::host::HostNode;
use crate::nodes::player::{Player, player_at};
use crate::nodes::zone::ZoneTiming;
use crate::setup::{Setup, TICKET_KEY};
use crate::store::Store;
use crate::traffic::Traffic;
use rand::RngExt;
use std::collections::BTreeMap;
use std::mem;
use std::ops::{Index, IndexMut};
use throng_director::timing::POLL_EVERY;
use throng_director::{Definition, Issuer};
use throng_domain::{
    Assignment, Duration, GatewayId, HostId, LevelPart, NodeId, REFRESH_INTERVAL, Role, WorldTime,
    ZoneGrid, ZoneId,
};
use throng_movement::LevelData;
use throng_worlds::Worlds;
use throng_zone::Router;

/// The time at which a new cluster is handed to its scenario.
const START: WorldTime = WorldTime::from_unix_secs(1_800_000_000);
/// How long a new cluster has run before that, so that its servers have found each other.
const WARM_UP: Duration = Duration::from_secs(2);

/// A simulated cluster and its players. Indexing it gives a [`Player`].
pub struct Cluster {
    pub(crate) setup: Setup,
    /// What the next director is started with.
    pub definition: Definition,
    pub(crate) issuer: Issuer,
    pub(crate) network: Network,
    pub(crate) gateways: BTreeMap<GatewayId, GatewayNode>,
    pub(crate) hosts: BTreeMap<HostId, HostNode>,
    pub director: DirectorNode,
    pub players: Vec<Player>,
    pub store: Store,
    pub(crate) invariants: Invariants,
    pub meter: Meter,
    pub zone_timing: ZoneTiming,
    /// Summed over all gateways.
    pub gateway_metrics: throng_gateway::Metrics,
    /// Summed over all hosts.
    pub zone_metrics: throng_zone::Metrics,
}

/// Borrows a cluster's [`Context`]. A method would borrow its nodes as well.
macro_rules! context {
    ($cluster:ident) => {
        &mut Context {
            setup: &$cluster.setup,
            world: &$cluster.definition.world,
            network: &mut $cluster.network,
            store: &mut $cluster.store,
            players: &mut $cluster.players,
            invariants: &mut $cluster.invariants,
            meter: &mut $cluster.meter,
            zone_timing: &mut $cluster.zone_timing,
        }
    };
}

/// Starting and stopping servers.
impl Cluster {
    /// Starts a director, two hosts and two gateways, and runs until they have found each other.
    pub fn new(setup: Setup) -> Self {
        let mut definition =
            Definition::new(setup.level_data.clone(), setup.layout, &setup.modes).unwrap();
        for (name, level) in &setup.levels {
            definition
                .add_level(name, level.clone(), &setup.modes)
                .unwrap();
        }
        let mut network = Network::new(&setup, START - WARM_UP);
        let mut cluster = Self {
            issuer: Issuer::new(TICKET_KEY.into(), setup.layout, network.rng.random()),
            definition,
            network,
            gateways: BTreeMap::new(),
            hosts: BTreeMap::new(),
            director: DirectorNode::default(),
            players: Vec::new(),
            store: Store::default(),
            invariants: Invariants::new(setup.allows_rival_sessions),
            meter: Meter::new(setup.is_benchmark),
            zone_timing: ZoneTiming::default(),
            gateway_metrics: throng_gateway::Metrics::register(&setup.registry),
            zone_metrics: throng_zone::Metrics::register(&setup.registry),
            setup,
        };
        let hosts = [cluster.start_host(), cluster.start_host()];
        cluster.start_gateway();
        cluster.start_gateway();
        // The zones within three squares of the origin alternate between the hosts along x.
        let unit_grid = ZoneGrid { size_m: 1.0 };
        for zone in unit_grid.around(ZoneId::default(), 3.0) {
            let host = hosts[(zone.x & 1) as usize];
            cluster.store.assignments.push(Assignment {
                zone,
                host,
                resting_rounds: 0,
            });
        }
        cluster
            .network
            .queue
            .schedule(Duration::ZERO, Event::RefreshDirector);
        cluster.run(WARM_UP.as_secs_f64());
        cluster
    }

    /// Starts a cluster with the default setup, on the flat level as `change` leaves it.
    pub fn with_level(change: impl FnOnce(&mut LevelData)) -> Self {
        let mut setup = Setup::default();
        change(&mut setup.level_data);
        Self::new(setup)
    }

    pub fn start_host(&mut self) -> HostId {
        let id = HostId(self.network.add_server().0);
        let router = Router::new(
            id,
            self.worlds_for_new_host(),
            self.setup.layout,
            self.zone_metrics.clone(),
        );
        self.hosts
            .insert(id, HostNode::new(id, router, self.zone_metrics.clone()));
        id
    }

    /// A host loads the levels that a director names, before it serves.
    fn worlds_for_new_host(&self) -> Worlds {
        let now = self.network.now();
        let director = self.director.running.as_ref();
        let registry = director.map_or(&self.store.registry, |it| it.game.registry());
        let mut worlds = Worlds::default();
        worlds.merge(self.definition.first_entries());
        worlds.merge(registry.levels().map(|(_, it, _)| it.clone()).collect());
        for level in &self.definition.levels {
            worlds.add_version(level.world.clone());
        }
        while let Some(job) = worlds.take_load_job(now) {
            let part = |part: LevelPart| self.store.level_parts.get(&part.hash);
            match part(job.version.settings).zip(part(job.version.geometry)) {
                Some((settings, geometry)) => {
                    let world = job.run(settings, geometry.to_vec(), &self.setup.modes);
                    worlds.add_version(world.unwrap().into());
                }
                None => worlds.load_failed(now, job.version.hash),
            }
        }
        worlds.follow_levels(now);
        worlds
    }

    /// The gateway listens on the lowest port that is free.
    pub fn start_gateway(&mut self) -> GatewayId {
        let id = GatewayId(self.network.add_server().0);
        let gateway = GatewayNode::start(context!(self), id, self.gateway_metrics.clone());
        self.gateways.insert(id, gateway);
        id
    }

    /// The host hands its characters off, and then exits.
    pub fn drain_host(&mut self, id: HostId) {
        self.hosts.get_mut(&id).unwrap().drain(context!(self));
    }

    /// The gateway sends its clients elsewhere, and then exits.
    pub fn drain_gateway(&mut self, id: GatewayId) {
        self.gateways.get_mut(&id).unwrap().drain(context!(self));
    }

    /// Ends a process. Its peers see their streams reset.
    pub fn kill(&mut self, server: impl Into<NodeId>) {
        let server = server.into();
        self.gateways.remove(&GatewayId(server.0));
        self.hosts.remove(&HostId(server.0));
        self.network.remove_server(server);
    }

    /// Gives `zone` several actors, spread over the hosts, and drops all other assignments.
    pub fn split_zone(&mut self, zone: ZoneId, actors: u32) {
        self.store.assignments.clear();
        for (actor, &host) in (0..actors).zip(self.hosts.keys().cycle()) {
            self.store.assignments.push(Assignment {
                zone: zone.with_actor(actor),
                host,
                resting_rounds: 0,
            });
        }
    }
}

/// Running the event queue.
impl Cluster {
    /// The true time, from which each server's clock may differ.
    pub fn now_us(&self) -> u64 {
        self.network.now().as_micros()
    }

    /// What has been sent since the last call.
    pub fn take_traffic(&mut self) -> Traffic {
        mem::take(&mut self.network.traffic).join(mem::take(&mut self.store.traffic))
    }

    pub fn run(&mut self, seconds: f64) {
        self.run_with_frames(seconds, |_, _| ());
    }

    /// Runs until `holds`, which must come true within `seconds`.
    #[track_caller]
    pub fn run_until(&mut self, seconds: f64, holds: impl Fn(&Self) -> bool) {
        let deadline_us = self.now_us() + (seconds * 1e6) as u64;
        while !holds(self) {
            assert!(
                self.now_us() < deadline_us,
                "the condition did not hold within {seconds} s"
            );
            self.run(0.001);
        }
    }

    /// Runs, and after each frame calls `after_frame` with its player and [`Self::now_us`].
    pub fn run_with_frames(&mut self, seconds: f64, mut after_frame: impl FnMut(&mut Player, u64)) {
        let deadline = self.network.now() + Duration::from_micros((seconds * 1e6).round() as u64);
        while let Some(event) = self.network.queue.next_until(deadline) {
            match event {
                Event::Frame(index) => {
                    let player = &mut self.players[index];
                    player.run_frame(&mut self.network);
                    after_frame(player, self.network.now().as_micros());
                }
                Event::ToPlayer(datagram) => {
                    self.players[player_at(datagram.to)].receive(&mut self.network, datagram);
                }
                Event::ToServer(delivery) => self.deliver(delivery),
                Event::Wake(server) => {
                    for delivery in self.network.wake(server) {
                        self.deliver(delivery);
                    }
                }
                Event::RefreshDirector => self.refresh_director(),
            }
        }
    }

    /// Work for a server that has died is dropped.
    pub(crate) fn deliver(&mut self, delivery: Delivery) {
        let Some(Delivery { to, from, work }) = self.network.let_through(delivery) else {
            return;
        };
        let from = from.unwrap_or(to);
        if self.gateways.contains_key(&GatewayId(to.0)) {
            self.meter.role = Role::Gateway;
            self.deliver_to_gateway(GatewayId(to.0), from, work);
        } else if self.hosts.contains_key(&HostId(to.0)) {
            self.meter.role = Role::ZoneHost;
            self.deliver_to_host(HostId(to.0), from, work);
        } else if let Some(director) = &mut self.director.running
            && to == director.id.into()
        {
            self.meter.role = Role::Director;
            self.meter.time_routing(|| match work {
                Work::Director(stream, message) => {
                    director.receive(&mut self.network, GatewayId(from.0), stream, message);
                }
                Work::CheckStreams => director.check_streams(&mut self.network),
                _ => {}
            });
        }
    }

    fn deliver_to_gateway(&mut self, id: GatewayId, from: NodeId, work: Work) {
        let gateway = self.gateways.get_mut(&id).unwrap();
        match work {
            Work::Gateway(work) => {
                gateway.handle(context!(self), from, work);
                if gateway.has_exited {
                    self.kill(id);
                }
            }
            Work::CheckStreams => gateway.check_streams(context!(self)),
            Work::Refresh => {
                self.network.schedule(REFRESH_INTERVAL, id, Work::Refresh);
                gateway.check_streams(context!(self));
                gateway.refresh(context!(self));
                self.open_streams(id);
            }
            Work::Host(_) | Work::Director(..) => unreachable!("a gateway has no other role"),
        }
    }

    fn deliver_to_host(&mut self, id: HostId, from: NodeId, work: Work) {
        let host = self.hosts.get_mut(&id).unwrap();
        match work {
            Work::Host(work) => host.handle(context!(self), from, work),
            Work::CheckStreams => host.check_streams(&mut self.network),
            Work::Refresh => {
                self.network.schedule(REFRESH_INTERVAL, id, Work::Refresh);
                host.check_streams(&mut self.network);
                if host.router.is_drained(self.network.clock(id)) {
                    self.kill(id);
                } else {
                    host.refresh(context!(self));
                }
            }
            Work::Gateway(_) | Work::Director(..) => unreachable!("a host has no other role"),
        }
    }

    /// Opens the streams that a gateway lacks, to the director and to each listed host that
    /// answers.
    fn open_streams(&mut self, id: GatewayId) {
        let gateway = self.gateways.get_mut(&id).unwrap();
        let network = &mut self.network;
        if let Some(director) = &mut self.director.running
            && network.stream(id, director.id).is_none()
        {
            network.open_stream(id, director.id);
            gateway.wake(network);
            gateway.logic.director_connected(director.id);
            director.with_game(network, |game, now| game.stream_opened(now, id));
        }
        for host_id in gateway.listed_hosts.clone() {
            if let Some(host) = self.hosts.get_mut(&host_id)
                && network.stream(id, host_id).is_none()
                && !network.is_silent(id, host_id)
            {
                network.open_stream(id, host_id);
                host.router.gateway_connected(network.clock(host_id), id);
                gateway.wake(network);
                gateway.logic.host_connected(network.clock(id), host_id);
            }
        }
    }

    fn refresh_director(&mut self) {
        self.network
            .queue
            .schedule(POLL_EVERY, Event::RefreshDirector);
        if !self.director.is_down {
            self.meter.role = Role::Director;
            self.meter.time_routing(|| {
                self.director.refresh(
                    &mut self.network,
                    &mut self.store,
                    &self.definition,
                    &self.setup,
                );
            });
            self.issuer.follow(&self.director.topology);
        } else if let Some(crashed) = self.director.running.take() {
            self.kill(crashed.id);
        }
    }
}

impl Index<usize> for Cluster {
    type Output = Player;

    fn index(&self, player: usize) -> &Player {
        &self.players[player]
    }
}

impl IndexMut<usize> for Cluster {
    fn index_mut(&mut self, player: usize) -> &mut Player {
        &mut self.players[player]
    }
}
