//! Random faults, decided by a seed. `THRONG_SEEDS=0..10000` chooses the seeds.
//!
//! An even seed has one fault at a time, and no player may be corrected. An odd one has many at once, and the cluster
//! must recover. In both, nobody may be disconnected and nothing may be left over.

use crate::sim::{Cluster, Sabotage, Setup, link};
use crate::troupe::Troupe;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use throng_client::{Disconnect, Goodbye};
use throng_ownership::NodeId;

const CHARACTERS: u64 = 5;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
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
    /// This and the next silence a client, which costs it a correction.
    ChangeAddress,
    FreezeClient,
}

use Fault::*;
pub(crate) const FAULTS: [Fault; 18] = [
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
];

pub(crate) struct Run {
    pub(crate) cluster: Cluster,
    troupe: Troupe,
    /// It is called about twenty times a second.
    pub(crate) backend: Box<dyn FnMut(&mut Cluster)>,
    /// Those that may happen one at a time, and then those that may not.
    pub(crate) faults: [Vec<Fault>; 2],
    rng: SmallRng,
    pub(crate) is_harsh: bool,
    story: Vec<String>,
}

impl Run {
    fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let (mut rng, is_harsh) = (SmallRng::seed_from_u64(!seed), seed % 2 == 1);
        let mut cluster = Cluster::new(Setup {
            seed,
            server_delay_us: rng.random_range(100..5000),
            server_jitter_us: rng.random_range(0..if is_harsh { 50_000 } else { 5000 }),
            slow_route_us: rng.random_range(0..if is_harsh { 40_000 } else { 20_000 }),
            skew_us: if is_harsh { 2_000_000 } else { 100_000 },
            places_zones: true,
            allows_rival_sessions: is_harsh,
            sabotage,
            ..Setup::default()
        });
        cluster.us_per_clock_read = 100;
        let troupe = Troupe::join(&mut cluster, CHARACTERS, seed);
        for player in &mut cluster.players {
            let loss = rng.random_range(0.0..if is_harsh { 0.15 } else { 0.03 });
            player.link = link(rng.random_range(2..150), rng.random_range(0..30), loss);
        }
        let faults = [FAULTS[..16].to_vec(), FAULTS[16..].to_vec()];
        Self {
            cluster,
            troupe,
            backend: Box::new(|_| ()),
            faults,
            rng,
            is_harsh,
            story: Vec::new(),
        }
    }

    fn pick(&mut self, servers: Vec<NodeId>) -> NodeId {
        servers.choose(&mut self.rng).copied().unwrap_or_default()
    }

    fn inflict(&mut self, fault: Fault, seconds: f64) {
        let (host, other_host) = (
            self.pick(self.cluster.hosts()),
            self.pick(self.cluster.hosts()),
        );
        let (gateway, cluster) = (self.pick(self.cluster.gateways()), &mut self.cluster);
        let player = self.rng.random_range(0..cluster.players.len());
        let at_s = cluster.now_us() % 1_000_000_000 / 1000;
        self.story
            .push(format!("{at_s} ms: {fault:?} for {seconds:.2} s (host {host}, gateway {gateway}, player {player})"));
        match fault {
            KillHost => cluster.kill(host),
            UnplugHost => cluster.unplug(host),
            PauseHost => cluster.pause(host, seconds),
            DrainHost if host != 0 => cluster.drain_host(host),
            AddHost | DrainHost => _ = cluster.start_host(),
            KillGateway => cluster.kill(gateway),
            UnplugGateway => cluster.unplug(gateway),
            PauseGateway => cluster.pause(gateway, seconds),
            DrainGateway if gateway != 0 => cluster.drain_gateway(gateway),
            DrainGateway => _ = cluster.start_gateway(),
            CutHostFromHost => cluster.partition(host, other_host),
            CutHostFromGateway => cluster.partition(host, gateway),
            StopStore => cluster.store.is_down = true,
            EmptyStore => cluster.store = Default::default(),
            StopDirector => cluster.director.is_down = true,
            LogIn if cluster.can_issue_tickets() => {
                _ = self
                    .troupe
                    .log_in(cluster, self.rng.random_range(1..=CHARACTERS))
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

    /// Ends what lasts, and replaces what is dead.
    fn mend(&mut self) {
        let cluster = &mut self.cluster;
        cluster.heal_partitions();
        (cluster.store.is_down, cluster.director.is_down) = (false, false);
        (cluster.hosts().len()..2).for_each(|_| _ = cluster.start_host());
        (cluster.gateways().len()..2).for_each(|_| _ = cluster.start_gateway());
    }

    pub(crate) fn roam(&mut self, seconds: f64) {
        let turns = (seconds * 20.0).ceil();
        for _ in 0..turns as u32 {
            (self.backend)(&mut self.cluster);
            self.troupe.roam(&mut self.cluster, seconds / turns);
        }
    }

    pub(crate) fn play(&mut self) {
        self.roam(1.0);
        if self.is_harsh {
            for _ in 0..8 {
                let (fault, seconds) = (
                    *self.faults.concat().choose(&mut self.rng).unwrap(),
                    self.rng.random_range(0.0..0.5),
                );
                self.inflict(fault, 5.0 * seconds);
                self.roam(seconds);
            }
            for _ in 0..12 {
                self.mend();
                self.roam(1.0);
            }
        } else {
            for _ in 0..3 {
                let (fault, seconds) = (
                    *self.faults[0].choose(&mut self.rng).unwrap(),
                    self.rng.random_range(0.1..5.0),
                );
                self.inflict(fault, seconds);
                self.roam(seconds);
                for _ in 0..3 {
                    self.mend();
                    self.roam(1.5);
                }
            }
        }
    }

    fn judge(&mut self) {
        let cluster = &mut self.cluster;
        for (index, player) in cluster.players.iter().enumerate() {
            let has_rival = cluster
                .players
                .iter()
                .filter(|other| other.character == player.character)
                .count()
                > 1;
            let is_expected = match player.disconnect() {
                None => player.client.is_playing(),
                Some(Disconnect::LoggedOut) => true,
                // One that missed its goodbye is told so when it resumes, or finds the later login over as well.
                Some(Disconnect::Goodbye(Goodbye::Replaced) | Disconnect::Closed) if has_rival => {
                    true
                }
                Some(_) => self.is_harsh && player.client.owner().is_none(),
            };
            assert!(
                is_expected,
                "player {index} was disconnected: {:?}",
                player.disconnect()
            );
            assert!(
                self.is_harsh || player.corrections().is_empty(),
                "player {index} was corrected: {:?}",
                player.corrections()
            );
        }
        cluster
            .players
            .iter_mut()
            .for_each(|player| player.link.loss = 0.0);
        cluster.assert_agreement();
        (0..cluster.players.len()).for_each(|player| cluster.log_out(player));
        cluster.run(37.0);
        assert_eq!(
            [
                cluster.leftovers() as u64,
                cluster.zone_metrics.panics.get()
            ],
            [0, 0],
            "leftovers and panics"
        );
    }
}

/// What went wrong with each seed that fails.
fn failures(seeds: Range<u64>, sabotage: Option<Sabotage>) -> impl Iterator<Item = String> {
    failures_of(seeds, sabotage, |run| {
        run.play();
        run.judge();
    })
}

pub(crate) fn failures_of(
    seeds: Range<u64>,
    sabotage: Option<Sabotage>,
    test: fn(&mut Run),
) -> impl Iterator<Item = String> {
    seeds.filter_map(move |seed| {
        let mut run = Run::new(seed, sabotage);
        let outcome = catch_unwind(AssertUnwindSafe(|| test(&mut run)));
        let cause = outcome
            .err()?
            .downcast::<String>()
            .map_or_else(|_| "a panic".into(), |cause| *cause);
        Some(format!(
            "THRONG_SEEDS={seed}..{} fails: {cause}\n  {}",
            seed + 1,
            run.story.join("\n  ")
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

#[test]
fn every_seed_keeps_the_invariants_and_recovers() {
    assert_every_seed_passes("0..300", |run| {
        run.play();
        run.judge();
    });
}

#[test]
fn a_seed_repeats_its_run() {
    let [first, second] = [(); 2].map(|()| {
        let mut run = Run::new(7, None);
        run.play();
        run.cluster
            .players
            .into_iter()
            .map(|player| (player.client.owner().cloned(), player.events))
            .collect::<Vec<_>>()
    });
    assert!(first == second);
}

#[test]
fn broken_fencing_is_caught() {
    assert!(
        failures(0..100, Some(Sabotage::Fencing))
            .any(|failure| failure.contains("a stale owner published"))
    );
}

#[test]
fn moves_that_are_not_sent_again_are_caught() {
    assert!(
        failures(0..100, Some(Sabotage::Resending))
            .any(|failure| failure.contains("was corrected"))
    );
}
