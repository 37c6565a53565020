//! A `Run` plays one seed: it injects random faults into a cluster while players roam.

use crate::game_api::modes::add_sprint;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use throng_movement::{Bounds, Ladder, LevelData};
use throng_sim::{Cluster, PlantedBug, Roamers, Setup, flat_level, link, v};

const CHARACTERS: u64 = 5;

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillHost,
    UnplugHost,
    PauseHost,
    DrainHost,
    AddHost,
    KillGateway,
    UnplugGateway,
    PauseGateway,
    DrainGateway,
    CutHostFromHost,
    CutHostFromGateway,
    StopStore,
    EmptyStore,
    StopDirector,
    LogIn,
    LogOut,
    ChangeAddress,
    FreezeClient,
}

use Fault::*;

/// The faults that no player may notice, if they come one at a time.
const GENTLE_FAULTS: [Fault; 16] = [
    KillHost,
    UnplugHost,
    PauseHost,
    DrainHost,
    AddHost,
    KillGateway,
    UnplugGateway,
    PauseGateway,
    DrainGateway,
    CutHostFromHost,
    CutHostFromGateway,
    StopStore,
    EmptyStore,
    StopDirector,
    LogIn,
    LogOut,
];
/// These silence a client, which costs it a correction, so only harsh runs have them.
const HARSH_FAULTS: [Fault; 2] = [ChangeAddress, FreezeClient];

/// Flat ground, with a ladder 900 m from the roamers that is too long to be climbed in a run.
pub(crate) fn level() -> LevelData {
    let mut level = flat_level();
    add_sprint(&mut level);
    crate::solid_world::add_profile(&mut level, "solid", throng_client::ContactRule::Block);
    level.ladders.push(Ladder {
        bounds: Bounds {
            min: v(900.0, 0.0, -1.0),
            max: v(901.0, 500.0, 1.0),
        },
        yaw_rad: 90f64.to_radians(),
        speed_m_s: 1.0,
    });
    level
}

/// One seed's cluster, its roaming players, and the faults that it has had.
pub(crate) struct Run {
    pub(crate) cluster: Cluster,
    roamers: Roamers,
    /// Stands in for the game's backend, and is called about twenty times a second.
    pub(crate) backend: Box<dyn FnMut(&mut Cluster)>,
    gentle_faults: Vec<Fault>,
    rng: SmallRng,
    /// Many faults overlap, on a worse network. True for odd seeds.
    pub(crate) is_harsh: bool,
    /// The faults so far, for the report of a failure.
    log: Vec<String>,
}

impl Run {
    pub(crate) fn new(seed: u64, planted_bug: Option<PlantedBug>) -> Self {
        let mut rng = SmallRng::seed_from_u64(!seed);
        let is_harsh = seed % 2 == 1;
        let mut setup = Setup {
            seed,
            level_data: level(),
            server_delay_us: rng.random_range(100..5000),
            server_jitter_us: rng.random_range(0..if is_harsh { 50_000 } else { 5000 }),
            slow_route_us: rng.random_range(0..if is_harsh { 40_000 } else { 20_000 }),
            skew_us: if is_harsh { 2_000_000 } else { 100_000 },
            balances_zones: true,
            allows_rival_sessions: is_harsh,
            planted_bug,
            ..Setup::default()
        };
        // Zones then make pages, which players get only in a crowd.
        setup.layout.max_visible = throng_client::MAX_VISIBLE;
        let mut cluster = Cluster::new(setup);
        cluster.zone_timing.us_per_clock_read = 100;
        let roamers = Roamers::join(&mut cluster, CHARACTERS, seed);
        for player in &mut cluster.players {
            let loss = rng.random_range(0.0..if is_harsh { 0.15 } else { 0.03 });
            player.link = link(rng.random_range(2..150), rng.random_range(0..30), loss);
        }

        Self {
            cluster,
            roamers,
            backend: Box::new(|_| ()),
            gentle_faults: GENTLE_FAULTS.to_vec(),
            rng,
            is_harsh,
            log: Vec::new(),
        }
    }

    /// Leaves out the faults that change who is playing.
    pub(crate) fn forbid_logins_and_logouts(&mut self) {
        self.gentle_faults
            .retain(|fault| !matches!(fault, LogIn | LogOut));
    }

    pub(crate) fn forbid_store_and_director_faults(&mut self) {
        self.gentle_faults
            .retain(|fault| !matches!(fault, StopStore | EmptyStore | StopDirector));
    }

    /// Whether a gateway has been cut off from a host that went on running.
    pub(crate) fn has_cut_off_a_gateway(&self) -> bool {
        self.log
            .iter()
            .any(|line| line.contains("CutHostFromGateway"))
    }

    /// Returns id 0, which no server has, if `servers` is empty.
    fn pick<Id: Copy + Default>(&mut self, servers: Vec<Id>) -> Id {
        servers.choose(&mut self.rng).copied().unwrap_or_default()
    }

    fn inject(&mut self, fault: Fault, seconds: f64) {
        let host = self.pick(self.cluster.hosts());
        let other_host = self.pick(self.cluster.hosts());
        let gateway = self.pick(self.cluster.gateways());
        let cluster = &mut self.cluster;
        let player = self.rng.random_range(0..cluster.players.len());
        let at_ms = cluster.now_us() % 1_000_000_000 / 1000;
        let targets = format!("host {host}, gateway {gateway}, player {player}");
        self.log.push(format!(
            "{at_ms} ms: {fault:?} for {seconds:.2} s ({targets})"
        ));
        match fault {
            KillHost => cluster.kill(host),
            UnplugHost => cluster.unplug(host),
            PauseHost => cluster.pause(host, seconds),
            DrainHost if host.0 != 0 => cluster.drain_host(host),
            AddHost | DrainHost => {
                cluster.start_host();
            }
            KillGateway => cluster.kill(gateway),
            UnplugGateway => cluster.unplug(gateway),
            PauseGateway => cluster.pause(gateway, seconds),
            DrainGateway if gateway.0 != 0 => cluster.drain_gateway(gateway),
            DrainGateway => {
                cluster.start_gateway();
            }
            CutHostFromHost => cluster.partition(host, other_host),
            CutHostFromGateway => cluster.partition(host, gateway),
            StopStore => cluster.store.is_down = true,
            EmptyStore if self.rng.random() => cluster.store.restart_empty(),
            EmptyStore => cluster.store.lose_everything(),
            StopDirector => cluster.director.is_down = true,
            LogIn if cluster.can_issue_tickets() => {
                let character = self.rng.random_range(1..=CHARACTERS);
                self.roamers.log_in(cluster, character);
            }
            LogIn => {}
            LogOut => cluster.log_out(player),
            ChangeAddress => {
                let address = &mut cluster[player].address;
                address.set_port(address.port() + 100);
            }
            FreezeClient => {
                cluster[player].frozen_until_us = cluster.now_us() + (seconds * 1e6) as u64
            }
        }
    }

    /// Ends partitions and outages, and replaces dead servers.
    fn repair(&mut self) {
        let cluster = &mut self.cluster;
        cluster.heal_partitions();
        cluster.store.is_down = false;
        cluster.director.is_down = false;
        for _ in cluster.hosts().len()..2 {
            cluster.start_host();
        }
        for _ in cluster.gateways().len()..2 {
            cluster.start_gateway();
        }
    }

    pub(crate) fn roam(&mut self, seconds: f64) {
        let turns = (seconds * 20.0).ceil();
        for _ in 0..turns as u32 {
            (self.backend)(&mut self.cluster);
            self.roamers.roam(&mut self.cluster, seconds / turns);
        }
    }

    /// Injects the faults, and then gives the cluster time to recover.
    pub(crate) fn play(&mut self) {
        self.roam(1.0);
        if self.is_harsh {
            for _ in 0..8 {
                let faults = [&self.gentle_faults[..], &HARSH_FAULTS].concat();
                let fault = *faults.choose(&mut self.rng).unwrap();
                let seconds = self.rng.random_range(0.0..0.5);
                self.inject(fault, 5.0 * seconds);
                self.roam(seconds);
            }
            for _ in 0..12 {
                self.repair();
                self.roam(1.0);
            }
        } else {
            for _ in 0..3 {
                let fault = *self.gentle_faults.choose(&mut self.rng).unwrap();
                let seconds = self.rng.random_range(0.1..5.0);
                self.inject(fault, seconds);
                self.roam(seconds);
                for _ in 0..3 {
                    self.repair();
                    self.roam(1.5);
                }
            }
        }
    }
}

/// Runs `test` with each seed, and reports each failure with the faults that led to it.
pub(crate) fn failures_of(
    seeds: Range<u64>,
    planted_bug: Option<PlantedBug>,
    test: fn(&mut Run),
) -> impl Iterator<Item = String> {
    seeds.filter_map(move |seed| {
        let mut run = Run::new(seed, planted_bug);
        let outcome = catch_unwind(AssertUnwindSafe(|| test(&mut run)));
        let cause = outcome
            .err()?
            .downcast::<String>()
            .map_or_else(|_| "a panic".into(), |cause| *cause);
        Some(format!(
            "THRONG_SEEDS={seed}..{} fails: {cause}\n  {}",
            seed + 1,
            run.log.join("\n  ")
        ))
    })
}

pub(crate) fn assert_every_seed_passes(usual_seeds: &str, test: fn(&mut Run)) {
    let seeds = std::env::var("THRONG_SEEDS").unwrap_or(usual_seeds.into());
    let (first, end) = seeds
        .split_once("..")
        .expect("THRONG_SEEDS is a range, such as 0..10000");
    let failures: Vec<_> = failures_of(first.parse().unwrap()..end.parse().unwrap(), None, test)
        .take(10)
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
