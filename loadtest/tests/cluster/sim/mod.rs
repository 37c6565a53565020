//! A cluster in one thread. Everything that happens is an event in one queue, so a seed decides a whole run.

mod agenda;
mod gateways;
mod hosts;
mod players;

pub(crate) use players::{Player, Way};

use agenda::{Agenda, Happening};
use gateways::GatewayNode;
use hosts::HostNode;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;
use throng_collision::{Geometry, Mesh};
use throng_director::{Definition, Issuer, Layout};
use throng_loadtest::LinkProfile;
use throng_movement::{Blueprint, Bounds, CustomModes, Vec3};
use throng_netcode::TicketKey;
use throng_ownership::{NodeId, Placement, Record, ZoneGrid, ZoneId};
use throng_runtime::metrics::Registry;

pub(crate) const SECOND_US: u64 = 1_000_000;
const START_US: u64 = 1_800_000_000 * SECOND_US;
const TICKET_KEY: [u8; 32] = [7; 32];

pub(crate) fn v(x: f64, y: f64, z: f64) -> Vec3 {
    Vec3::new(x, y, z)
}

/// Four kilometres of level ground at height zero.
pub(crate) fn plain() -> Blueprint {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds { min: v(-2000.0, -1.0, -2000.0), max: v(2000.0, 0.0, 2000.0) });
    let geometry = Geometry { meshes: vec![mesh], terrains: vec![] };
    Blueprint { spawn_points: vec![v(50.0, 0.02, 50.0)], kill_height_m: -50.0, geometry, ..Blueprint::default() }
}

pub(crate) fn link(round_trip_ms: u64, jitter_ms: u64, loss: f64) -> LinkProfile {
    LinkProfile { round_trip_us: round_trip_ms * 1000, jitter_us: jitter_ms * 1000, loss }
}

pub(crate) struct Setup {
    pub(crate) seed: u64,
    pub(crate) blueprint: Blueprint,
    pub(crate) modes: CustomModes,
    pub(crate) layout: Layout,
    /// One way, between any two servers.
    pub(crate) server_delay_us: u64,
}

impl Default for Setup {
    fn default() -> Self {
        let layout = Layout { zone_size_m: 100.0, view_radius_m: 50.0, tick_hz: 20 };
        Self { seed: 1, blueprint: plain(), modes: Vec::new(), layout, server_delay_us: 500 }
    }
}

/// Two gateways and two hosts. Zones alternate between the hosts along x, so the border at x = 0 divides them.
pub(crate) struct Cluster {
    agenda: Agenda,
    rng: SmallRng,
    pub(crate) definition: Definition,
    issuer: Issuer,
    server_delay_us: u64,
    placement: Placement,
    gateways: BTreeMap<NodeId, GatewayNode>,
    hosts: BTreeMap<NodeId, HostNode>,
    players: Vec<Player>,
    stored: BTreeMap<u64, Record>,
    /// Summed over all gateways.
    pub(crate) gateway_metrics: throng_gateway::Metrics,
    /// Summed over all hosts.
    pub(crate) zone_metrics: throng_zone::Metrics,
}

impl Cluster {
    pub(crate) fn new(setup: Setup) -> Self {
        let mut rng = SmallRng::seed_from_u64(setup.seed);
        let definition = Definition::new(setup.blueprint.bake(), setup.layout, &setup.modes).unwrap();
        let hosts = vec![1, 2];
        let zones = ZoneGrid { size_m: 1.0 }.around(ZoneId::default(), 10.0);
        let assigned = zones.map(|zone| (zone, hosts[(zone.x & 1) as usize])).collect();
        let mut cluster = Self {
            agenda: Agenda::starting_at(START_US),
            issuer: Issuer::new(TicketKey::from(TICKET_KEY), definition.clone(), rng.random()),
            server_delay_us: setup.server_delay_us,
            placement: Placement { hosts: hosts.clone(), assigned },
            gateways: BTreeMap::new(),
            hosts: BTreeMap::new(),
            players: Vec::new(),
            stored: BTreeMap::new(),
            gateway_metrics: throng_gateway::Metrics::register(&mut Registry::default()),
            zone_metrics: throng_zone::Metrics::register(&mut Registry::default()),
            definition,
            rng,
        };
        hosts.into_iter().for_each(|host| cluster.start_host(host));
        [11, 12].into_iter().for_each(|gateway| cluster.start_gateway(gateway));
        cluster
    }

    /// On the plain, after `change`.
    pub(crate) fn with(change: impl FnOnce(&mut Blueprint)) -> Self {
        let mut setup = Setup::default();
        change(&mut setup.blueprint);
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
                Happening::ToPlayer { player, from, datagram } => self.deliver_to_player(player, from, datagram),
                Happening::AtGateway(gateway, happening) => self.at_gateway(gateway, happening),
                Happening::AtHost(host, happening) => self.at_host(host, happening),
            }
        }
    }

    /// Runs until `holds`, which must come within `seconds`.
    #[track_caller]
    pub(crate) fn run_until(&mut self, seconds: f64, holds: impl Fn(&Self) -> bool) {
        let until_us = self.now_us() + (seconds * 1e6) as u64;
        while !holds(self) {
            assert!(self.now_us() < until_us, "the condition did not hold within {seconds} s");
            self.run(0.001);
        }
    }
}
