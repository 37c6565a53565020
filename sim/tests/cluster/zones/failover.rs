//! These scenarios lose one server at a time, and check what players notice.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use throng_authority::CharacterCommand;
use throng_client::{CustomMode, Event, Input, Reason, State, Tunables, Vec3};
use throng_domain::HostId;
use throng_sim::{Cluster, Direction, Roamers, Setup, v};

/// Twelve players roam while `fault` happens, and for ten seconds more.
fn after(fault: impl FnOnce(&mut Cluster)) -> Cluster {
    let mut cluster = Cluster::new(Setup {
        balances_zones: true,
        ..Setup::default()
    });
    cluster.zone_timing.us_per_clock_read = 100;
    let mut roamers = Roamers::join(&mut cluster, 12, 1);
    fault(&mut cluster);
    roamers.roam(&mut cluster, 10.0);
    cluster
}

#[test]
fn a_killed_host_is_replaced_at_once() {
    let mut cluster = after(|cluster| cluster.kill(cluster.busiest_host()));
    assert!(cluster.gateway_metrics.failovers.get() >= 6);
    cluster.assert_nobody_noticed(0.15);
}

#[test]
fn a_paused_host_is_replaced_and_shows_nothing_stale_when_it_wakes() {
    let mut cluster = after(|cluster| cluster.pause(cluster.busiest_host(), 2.5));
    assert!(
        cluster
            .hosts()
            .into_iter()
            .all(|host| cluster.characters_on(host) > 0),
        "it is given zones again"
    );
    cluster.assert_nobody_noticed(0.5);
}

#[test]
fn the_players_of_a_killed_gateway_resume_on_another_even_with_the_store_down() {
    let mut cluster = after(|cluster| {
        cluster.store.is_down = true;
        cluster.kill(cluster.gateway_of(0));
    });
    assert_eq!(
        cluster
            .players
            .iter()
            .map(|player| player.count(&Event::Resumed))
            .sum::<usize>(),
        6
    );
    cluster.assert_nobody_noticed(0.6);
}

#[test]
fn a_gateway_that_stalls_blames_no_client() {
    for stall_s in [0.2, 0.25, 0.3, 0.35, 0.4, 0.6, 0.9, 1.05, 1.2, 5.0] {
        after(|cluster| cluster.pause(cluster.gateway_of(0), stall_s)).assert_nobody_noticed(0.6);
    }
}

#[test]
fn a_draining_host_hands_its_characters_over_without_a_failover() {
    let mut cluster = after(|cluster| cluster.drain_host(cluster.busiest_host()));
    assert_eq!(cluster.hosts().len(), 1);
    assert_eq!(cluster.gateway_metrics.failovers.get(), 0);
    cluster.assert_nobody_noticed(0.15);
}

#[test]
fn the_players_of_a_draining_gateway_connect_to_another_before_they_leave_it() {
    let mut cluster = after(|cluster| cluster.drain_gateway(cluster.gateway_of(0)));
    assert_eq!(cluster.gateways().len(), 1);
    assert_eq!(cluster.gateway_metrics.resumes.get(), 6);
    cluster.assert_nobody_noticed(0.2);
}

#[test]
fn a_new_host_takes_a_share_while_people_play() {
    let mut cluster = after(|cluster| cluster.kill(cluster.busiest_host()));
    let newcomer = cluster.start_host();
    for player in &mut cluster.players {
        player.input = Input::default();
    }
    cluster.run(10.0);
    assert!((1..12).contains(&cluster.characters_on(newcomer)));
    cluster.assert_nobody_noticed(0.15);
}

#[test]
fn an_emptied_store_is_refilled_and_play_needs_no_director() {
    let mut cluster = after(|cluster| {
        cluster.store.lose_everything();
        cluster.director.is_down = true;
    });
    assert_eq!(cluster.store.records.len(), 12);
    cluster.assert_nobody_noticed(0.15);
}

#[test]
fn losing_a_gateway_and_a_host_together_returns_players_to_their_checkpoints() {
    let mut cluster = after(|cluster| {
        let host = cluster.busiest_host();
        cluster.kill(cluster.gateway_of(0));
        cluster.kill(host);
    });
    // A checkpoint is at most a second old, and a player runs at 6 m/s.
    assert!(
        cluster
            .players
            .iter()
            .all(|player| player.client.is_playing() && player.rollback_m() < 12.0)
    );
    cluster.assert_agreement();
}

#[test]
fn a_handoff_survives_the_loss_of_anything_in_any_phase() {
    let faults: [fn(&mut Cluster, [HostId; 2]); 5] = [
        |cluster, [source, _]| cluster.kill(source),
        |cluster, [_, target]| cluster.kill(target),
        |cluster, [source, target]| cluster.partition(source, target),
        |cluster, _| cluster.kill(cluster.gateway_of(0)),
        |cluster, _| cluster[0].filter = Box::new(|_: Direction, _| false),
    ];
    // With 20 ms between servers, these delays fall before and after the offer, the claim, the
    // attach and the first snapshot.
    for delay_ms in (0..150).step_by(15) {
        for (kind, fault) in faults.iter().enumerate() {
            let mut cluster = Cluster::new(Setup {
                server_delay_us: 20_000,
                ..Setup::default()
            });
            let runner = cluster.join(1, v(-3.0, 0.0, 50.0));
            let source = cluster.busiest_host();
            let target = cluster
                .hosts()
                .into_iter()
                .find(|&host| host != source)
                .unwrap();
            cluster[runner].input = Input::towards(Vec3::X);
            cluster.run_until(3.0, |cluster| cluster.zone_metrics.handoffs.total() == 1);
            cluster.run(f64::from(delay_ms) / 1000.0);
            fault(&mut cluster, [source, target]);
            cluster.run(2.0);
            if kind < 4 {
                cluster.assert_nobody_noticed(1.4);
            } else {
                cluster.run(45.0);
                assert!(cluster.leftovers() == 0);
                assert!(cluster.stored_record(0, 1).has_ended);
            }
        }
    }
}

#[test]
fn a_hundred_players_are_teleported_to_a_zone_that_is_no_neighbour() {
    let mut cluster = Cluster::new(Setup::default());
    Roamers::join(&mut cluster, 100, 1);
    for player in &mut cluster.players {
        player.input = Input::default();
    }
    cluster.run(1.5);
    let target = |character: u64| v(520.0 + character as f64 / 10.0, 0.0215, 50.0);
    for character in 1..=100 {
        cluster.command(
            character,
            &CharacterCommand::Teleport(target(character).into()),
        );
    }
    cluster.assert_agreement();
    for player in &cluster.players {
        assert!(player.feet().distance(target(player.character)) < 0.01);
        assert!(player.corrections() == [Reason::Teleport]);
    }
}

/// A movement mode that panics on a spare input flag, as many times as its counter says.
struct Trap(AtomicU32);

impl CustomMode for Trap {
    fn name(&self) -> &str {
        "trap"
    }

    fn begins(&self, _: &State, input: Input) -> bool {
        let is_sprung = input.has(Input::spare(0))
            && self
                .0
                .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
                .is_ok();
        assert!(!is_sprung, "the trap has sprung");
        false
    }

    fn velocity(&self, _: &State, _: Input, _: &Tunables, _: f64, _: &mut u64) -> Option<Vec3> {
        None
    }
}

#[test]
fn a_panic_in_a_zone_costs_one_character_a_failover() {
    let trap = Arc::new(Trap(AtomicU32::new(0)));
    let mut setup = Setup {
        modes: vec![trap.clone()],
        ..Setup::default()
    };
    setup.level_data.custom_modes = vec!["trap".into()];
    let mut cluster = Cluster::new(setup);
    let [victim, bystander] = [1, 2].map(|character| cluster.join(character, v(50.0, 0.0, 50.0)));
    cluster[victim].input = Input::towards(Vec3::X).with(Input::spare(0), true);
    cluster.run(0.02);
    cluster[victim].input = Input::towards(Vec3::X);
    trap.0.store(1, Relaxed);
    cluster.run(2.0);
    assert_eq!(
        [
            cluster.zone_metrics.panics.get(),
            cluster.gateway_metrics.failovers.get()
        ],
        [1, 1]
    );
    assert!(cluster[bystander].longest_snapshot_gap_us <= 55_000);
    cluster.assert_nobody_noticed(1.0);
}
