//! A cluster in one thread. Everything that happens is an event in one queue, so a seed decides a whole run.

mod agenda;
mod director;
mod gateways;
mod hosts;
mod judge;
mod meter;
mod network;
mod players;
mod store;

pub(crate) use director::Begun;
pub(crate) use players::{Player, Way};

use agenda::{Agenda, Happening, Work};
use director::Director;
use gateways::GatewayNode;
use hosts::HostNode;
use judge::Judge;
use meter::Meter;
use network::{Network, REFRESH_US};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;
use store::Store;
use throng_collision::{Geometry, Mesh};
use throng_director::{Definition, Issuer, Layout};
use throng_loadtest::LinkProfile;
use throng_movement::{LevelData, Bounds, CustomModes, Vec3};
use throng_netcode::TicketKey;
use throng_ownership::{NodeId, ZoneGrid, ZoneId};
use throng_rpc::cluster::Assignment;
use throng_runtime::metrics::MetricRegistry;

pub(crate) const SECOND_US: u64 = 1_000_000;
const START_US: u64 = 1_800_000_000 * SECOND_US;
const TICKET_KEY: [u8; 32] = [7; 32];

pub(crate) fn v(x: f64, y: f64, z: f64) -> Vec3 {
    Vec3::new(x, y, z)
}

/// Four kilometres of level ground at height zero.
pub(crate) fn plain() -> LevelData {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: v(-2000.0, -1.0, -2000.0),
        max: v(2000.0, 0.0, 2000.0),
    });
    let geometry = Geometry {
        meshes: vec![mesh],
        terrains: vec![],
    };
    LevelData {
        spawn_points: vec![v(50.0, 0.02, 50.0)],
        kill_height_m: -50.0,
        geometry,
        ..LevelData::default()
    }
}

pub(crate) fn link(round_trip_ms: u64, jitter_ms: u64, loss: f64) -> LinkProfile {
    LinkProfile {
        round_trip_us: round_trip_ms * 1000,
        jitter_us: jitter_ms * 1000,
        loss,
    }
}

/// A defect put in on purpose, to show that the simulator can fail.
#[derive(Clone, Copy)]
pub(crate) enum Sabotage {
    /// Hosts take every lease for endless.
    Fencing,
    /// Attaches lose the moves that came after their record.
    Resending,
    /// A claim comes without the events that led to its record.
    Claiming,
    /// Hosts answer queries only from their last few ticks.
    Locating,
}

pub(crate) struct Setup {
    pub(crate) seed: u64,
    pub(crate) level_data: LevelData,
    /// More levels, by name.
    pub(crate) levels: Vec<(&'static str, LevelData)>,
    pub(crate) modes: CustomModes,
    pub(crate) layout: Layout,
    /// One way, between any two servers.
    pub(crate) server_delay_us: u64,
    pub(crate) server_jitter_us: u64,
    /// One route in three is this much slower than the others.
    pub(crate) slow_route_us: u64,
    /// Each server's clock is off by up to this much.
    pub(crate) skew_us: i64,
    pub(crate) max_players: usize,
    /// Otherwise zones alternate between the first two hosts along x, so the border at x = 0 divides them.
    pub(crate) places_zones: bool,
    pub(crate) allows_rival_sessions: bool,
    pub(crate) sabotage: Option<Sabotage>,
    pub(crate) registry: MetricRegistry,
    pub(crate) traced_share: f64,
    /// For a benchmark: it measures CPU time instead of checking invariants, which takes quadratic time.
    pub(crate) is_metered: bool,
}

impl Default for Setup {
    fn default() -> Self {
        let layout = Layout {
            zone_size_m: 100.0,
            view_radius_m: 50.0,
            tick_hz: 20,
        };
        Self {
            seed: 1,
            level_data: plain(),
            levels: Vec::new(),
            modes: Vec::new(),
            layout,
            server_delay_us: 500,
            server_jitter_us: 0,
            slow_route_us: 0,
            skew_us: 0,
            max_players: 10_000,
            places_zones: false,
            allows_rival_sessions: false,
            sabotage: None,
            registry: MetricRegistry::default(),
            traced_share: 0.0,
            is_metered: false,
        }
    }
}

/// It starts with two gateways and two hosts.
pub(crate) struct Cluster {
    setup: Setup,
    agenda: Agenda,
    rng: SmallRng,
    pub(crate) definition: Definition,
    issuer: Issuer,
    network: Network,
    gateways: BTreeMap<NodeId, GatewayNode>,
    hosts: BTreeMap<NodeId, HostNode>,
    pub(crate) players: Vec<Player>,
    pub(crate) store: Store,
    pub(crate) director: Director,
    pub(crate) judge: Judge,
    pub(crate) meter: Meter,
    /// It does not tick, on any host.
    pub(crate) stalled_zone: Option<ZoneId>,
    /// What ticks cost: a zone reads the clock once for every 64 events, and once at its end.
    pub(crate) us_per_clock_read: u64,
    pub(crate) longest_tick_gap_us: u64,
    /// Summed over all gateways.
    pub(crate) gateway_metrics: throng_gateway::Metrics,
    /// Summed over all hosts.
    pub(crate) zone_metrics: throng_zone::Metrics,
}

impl Cluster {
    pub(crate) fn new(setup: Setup) -> Self {
        let mut rng = SmallRng::seed_from_u64(setup.seed);
        let mut definition =
            Definition::new(setup.level_data.bake(), setup.layout, &setup.modes).unwrap();
        setup.levels.iter().for_each(|(name, level)| {
            definition
                .add_level(name, level.bake(), &setup.modes)
                .unwrap()
        });
        let mut cluster = Self {
            agenda: Agenda::starting_at(START_US - 2 * SECOND_US),
            issuer: Issuer::new(
                TicketKey::from(TICKET_KEY),
                definition.clone(),
                rng.random(),
            ),
            network: Network::default(),
            gateways: BTreeMap::new(),
            hosts: BTreeMap::new(),
            players: Vec::new(),
            store: Store::default(),
            director: Director::default(),
            judge: Judge::default(),
            meter: Meter::new(setup.is_metered),
            stalled_zone: None,
            us_per_clock_read: 0,
            longest_tick_gap_us: 0,
            gateway_metrics: throng_gateway::Metrics::register(&setup.registry),
            zone_metrics: throng_zone::Metrics::register(&setup.registry),
            setup,
            definition,
            rng,
        };
        cluster.judge.allows_rival_sessions = cluster.setup.allows_rival_sessions;
        let hosts = [(); 2].map(|()| cluster.start_host());
        [(); 2]
            .into_iter()
            .for_each(|()| _ = cluster.start_gateway());
        let assign = |zone: ZoneId| Assignment {
            zone: Some(zone),
            host: hosts[(zone.x & 1) as usize],
            resting_rounds: 0,
        };
        cluster.store.assignments.zones = ZoneGrid { size_m: 1.0 }
            .around(ZoneId::default(), 3.0)
            .map(assign)
            .collect();
        cluster.agenda.after(0, Happening::AtDirector);
        cluster.run(2.0);
        cluster
    }

    fn new_server(&mut self) -> NodeId {
        let (id, phase_us) = (self.rng.random(), self.rng.random_range(0..REFRESH_US));
        self.network.skew_us.insert(
            id,
            self.rng
                .random_range(-self.setup.skew_us..=self.setup.skew_us),
        );
        self.later(phase_us, id, Work::Refresh);
        id
    }

    pub(crate) fn hosts(&self) -> Vec<NodeId> {
        self.hosts.keys().copied().collect()
    }

    pub(crate) fn gateways(&self) -> Vec<NodeId> {
        self.gateways.keys().copied().collect()
    }

    pub(crate) fn busiest_host(&self) -> NodeId {
        self.hosts()
            .into_iter()
            .max_by_key(|&host| self.characters_on(host))
            .unwrap()
    }

    pub(crate) fn gateway_of(&self, player: usize) -> NodeId {
        self.gateway_at(self[player].client.gateways()[0]).unwrap()
    }

    /// On the plain, after `change`.
    pub(crate) fn with(change: impl FnOnce(&mut LevelData)) -> Self {
        let mut setup = Setup::default();
        change(&mut setup.level_data);
        Self::new(setup)
    }

    pub(crate) fn now_us(&self) -> u64 {
        self.agenda.now_us()
    }

    pub(crate) fn run(&mut self, seconds: f64) {
        self.watch(seconds, |_, _| ());
    }

    /// Runs, and calls `after_frame` with each player that has just had a frame, and the time.
    pub(crate) fn watch(&mut self, seconds: f64, mut after_frame: impl FnMut(&mut Player, u64)) {
        let until_us = self.now_us() + (seconds * 1e6).round() as u64;
        while let Some(happening) = self.agenda.next_until(until_us) {
            match happening {
                Happening::Frame(player) => {
                    self.frame(player);
                    after_frame(&mut self.players[player], self.agenda.now_us());
                }
                Happening::ToPlayer { to, from, datagram } => {
                    self.deliver_to_player(to, from, datagram)
                }
                Happening::AtServer(errand) => self.run_errand(errand),
                Happening::Wake(server) => self.wake(server),
                Happening::AtDirector => self.refresh_director(),
            }
        }
    }

    /// Runs until `holds`, which must come within `seconds`.
    #[track_caller]
    pub(crate) fn run_until(&mut self, seconds: f64, holds: impl Fn(&Self) -> bool) {
        let until_us = self.now_us() + (seconds * 1e6) as u64;
        while !holds(self) {
            assert!(
                self.now_us() < until_us,
                "the condition did not hold within {seconds} s"
            );
            self.run(0.001);
        }
    }
}
