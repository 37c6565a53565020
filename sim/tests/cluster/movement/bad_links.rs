//! These scenarios give clients bad links and bad clocks.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use throng_client::{Input, Options, Reason, Vec3};
use throng_loadtest::{Area, LinkProfile, Roamer};
use throng_sim::{Cluster, Direction, Setup, v};

#[test]
fn joining_a_crowd_fits_small_datagrams_and_shows_the_nearest_within_two_seconds() {
    let mut cluster = Cluster::new(Setup::default());
    let world = cluster.definition.world.clone();
    let mut options = Options::default();
    options.simulate_proxies = false;
    // A spiral across the border, on which each character is farther from its centre than the last.
    let centre = v(0.0, 0.02, 50.0);
    for character in 1..=500 {
        let (sin, cos) = (character as f64).sin_cos();
        let radius_m = 2.0 + 0.08 * character as f64;
        let player = cluster.dial(
            character,
            centre + v(cos, 0.0, sin) * radius_m,
            world.clone(),
            &options,
        );
        cluster[player].fps = 10;
    }
    cluster.run(0.5);

    let newcomer = cluster.dial(1000, centre, world, &options);
    let longest = Rc::new(Cell::new(0));
    let recorded = longest.clone();
    cluster[newcomer].filter = Box::new(move |direction, datagram| {
        if direction == Direction::Down {
            recorded.set(recorded.get().max(datagram.len()));
        }
        assert!(datagram.len() <= 1200);
        true
    });
    cluster.run(2.0);
    let seen: BTreeSet<_> = cluster[newcomer]
        .client
        .proxies()
        .map(|(character, _)| character)
        .collect();
    assert_eq!(seen, (1..=256).collect());
    assert!(
        longest.get() > 1150,
        "snapshots must have been full, but the longest had {} bytes",
        longest.get()
    );
}

#[test]
fn delay_jitter_and_loss_cause_almost_no_corrections() {
    let mut cluster = Cluster::new(Setup {
        level_data: throng_level::builtin(256, 1),
        ..Setup::default()
    });
    let world = cluster.definition.world.clone();
    let area = Area {
        min: [-30.0; 2],
        max: [30.0; 2],
    };
    let mut roamers: Vec<_> = (0..20).map(|seed| Roamer::new(area, seed)).collect();
    for (character, roamer) in (1..).zip(&mut roamers) {
        let player = cluster.dial(
            character,
            roamer.find_spawn(&world).unwrap(),
            world.clone(),
            &Options::default(),
        );
        cluster[player].link = LinkProfile {
            round_trip_us: 150_000,
            jitter_us: 30_000,
            loss: 0.05,
        };
    }
    cluster.run_with_frames(30.0, |player, now_us| {
        if let Some(owner) = player.client.owner() {
            player.input = roamers[player.character as usize - 1].steer(now_us, &world, owner);
        }
    });
    assert!((0..20).all(|player| cluster[player].client.is_playing()));
    let moves = cluster.zone_metrics.moves.total();
    let corrections = cluster.zone_metrics.corrections.total();
    assert!(
        moves > 20 * 28 * 30 && corrections * 1000 < moves,
        "{corrections} corrections in {moves} moves"
    );
    assert!(cluster.zone_metrics.handoffs.get("another_host") > 10);
}

#[test]
fn a_clock_that_runs_a_fifth_fast_is_corrected_and_gains_only_the_budget() {
    let mut cluster = Cluster::new(Setup::default());
    let [honest, cheat] = [1, 2].map(|character| cluster.join(character, v(-90.0, 0.0, 50.0)));
    cluster[cheat].clock_rate = 1.2;
    for player in [honest, cheat] {
        cluster[player].input = Input::towards(Vec3::X);
    }
    // Both cross two borders, neither of which may refill the budget.
    cluster.run(40.0);
    let gain_m = cluster[cheat].authority_feet().x - cluster[honest].authority_feet().x;
    // The budget allows a burst of 0.5 s and 1% of drift, at 6 m/s, against the 48 m that its clock
    // claims.
    assert!(
        (6.0 * 0.5..=6.0 * (0.5 + 0.4)).contains(&gain_m),
        "it gained {gain_m} m"
    );
    let reasons = cluster[cheat].corrections();
    assert!(!reasons.is_empty(), "{reasons:?}");
    assert!(
        reasons.iter().all(|&reason| reason == Reason::Budget),
        "{reasons:?}"
    );
    assert_eq!(cluster[honest].corrections(), []);
}
