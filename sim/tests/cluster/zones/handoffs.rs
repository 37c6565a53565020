//! These scenarios move characters over the border between two hosts, which is at x = 0.

use std::collections::BTreeMap;
use throng_authority::CharacterCommand;
use throng_client::{Event, Input, Reason, Vec3};
use throng_sim::{Cluster, SECOND_US, Setup, v};

/// Runs along x until the owner has passed `x`.
fn run_past(cluster: &mut Cluster, player: usize, x: f64) {
    let sign = (x - cluster[player].feet().x).signum();
    cluster[player].input = Input::towards(Vec3::X * sign);
    cluster.run_until(5.0, |cluster| (cluster[player].feet().x - x) * sign > 0.0);
}

/// Runs from 10 m before `middle_x`, jumps on the frame that passes `jump_m` beyond it, and stops.
/// Returns where the authority had it after each move that ended a tick, from `middle_x`.
fn jump_across(middle_x: f64, jump_m: f64) -> (Cluster, BTreeMap<u32, Vec3>) {
    let mut cluster = Cluster::new(Setup {
        server_delay_us: 100_000,
        ..Setup::default()
    });
    let player = cluster.join(1, v(middle_x - 10.0, 0.0, 50.0));
    let mut path = BTreeMap::new();
    let mut has_jumped = false;
    let mut first_move = None;
    cluster.run_with_frames(6.0, |player, _| {
        let x = player.feet().x - middle_x;
        let jumps = x >= jump_m && !has_jumped;
        has_jumped |= jumps;
        player.input =
            Input::towards(if x < 15.0 { Vec3::X } else { Vec3::ZERO }).with(Input::JUMP, jumps);
        // The client's numbers start just under the wrap.
        let first_move =
            *first_move.get_or_insert((u32::MAX - 100).wrapping_add(player.client.moves() as u32));
        if let Some((Some(number), state)) = &player.authority {
            path.insert(
                number.wrapping_sub(first_move),
                state.feet - Vec3::X * middle_x,
            );
        }
    });
    cluster.log_out(player);
    cluster.run(2.0);
    (cluster, path)
}

#[test]
fn moves_in_flight_during_a_handoff_are_applied_once_and_in_order() {
    // It jumps on the border, and on each frame around the handoff, which comes 2 m beyond it.
    for jump_m in [0.0, 1.8, 1.9, 2.0, 2.1, 2.2, 2.3, 2.5, 3.0] {
        let (two_zones, crossing) = jump_across(0.0, jump_m);
        let (one_zone, reference) = jump_across(50.0, jump_m);
        assert_eq!(
            [&two_zones, &one_zone].map(|run| run[0].count(&Event::HandedOff)),
            [1, 0]
        );
        assert_eq!(two_zones.zone_metrics.handoffs.get("another_host"), 1);
        let moves = &two_zones.zone_metrics.moves;
        assert_eq!(
            [moves.get("simulated"), moves.total()],
            [two_zones[0].client.moves(); 2]
        );
        assert_eq!(two_zones[0].corrections(), []);
        assert_eq!(two_zones[0].count(&Event::Jumped), 1);

        let both: Vec<_> = crossing
            .iter()
            .filter_map(|(number, feet)| Some((feet, reference.get(number)?)))
            .collect();
        assert!(
            both.iter()
                .all(|(feet, expected)| feet.distance(**expected) < 0.01),
            "jumping at {jump_m}"
        );
        assert!(both.iter().any(|(feet, _)| feet.y > 0.5));
        assert!(both.iter().any(|(feet, _)| feet.x > 15.0));
    }
}

#[test]
fn swaying_on_a_border_hands_off_at_most_once_and_each_crossing_exactly_once() {
    let mut setup = Setup::default();
    // The usual acceleration cannot cover 0.6 m in a quarter of a second.
    setup.level_data.rules.movement.acceleration_m_s2 = 200.0;
    let mut cluster = Cluster::new(setup);
    let player = cluster.join(1, v(-0.3, 0.0, 50.0));
    let mut reach = [0.0f64; 2];
    cluster.run_with_frames(60.0, |player, now_us| {
        let target_x = if now_us % (SECOND_US / 2) < SECOND_US / 4 {
            0.3
        } else {
            -0.3
        };
        player.input = Input::towards(Vec3::X * (target_x - player.feet().x).signum());
        reach = [reach[0].min(player.feet().x), reach[1].max(player.feet().x)];
    });
    assert!(
        reach[0] <= -0.3 && reach[1] >= 0.3,
        "it swayed over {reach:?}"
    );
    assert!(cluster[player].count(&Event::HandedOff) <= 1);

    run_past(&mut cluster, player, -5.0);
    let before = cluster[player].count(&Event::HandedOff);
    let mut footprints = Vec::new();
    for x in [5.0, -5.0].repeat(50) {
        run_past(&mut cluster, player, x);
        footprints.push(cluster.footprint());
    }
    assert_eq!(cluster[player].count(&Event::HandedOff) - before, 100);
    assert_eq!(cluster[player].corrections(), []);
    // At most two zones run. They hold the character, its published frame, and its ghost.
    assert!(
        footprints
            .iter()
            .all(|&(zones, copies)| zones <= 2 && copies <= 3),
        "{footprints:?}"
    );
    cluster.log_out(player);
    cluster.run(6.0);
    assert_eq!(cluster.footprint(), (0, 0));
}

#[test]
fn watchers_on_both_sides_cannot_tell_a_handoff() {
    let mut cluster = Cluster::new(Setup::default());
    let watchers = [(2, -10.0), (3, 10.0)].map(|(character, x)| {
        cluster.join_with(character, v(x, 0.0, 55.0), |options| {
            options.steady_updates = true
        })
    });
    let runner = cluster.join(1, v(-8.0, 0.0, 50.0));
    for sign in [1.0, -1.0].repeat(10) {
        cluster[runner].input = Input::towards(Vec3::X * sign);
        // Long enough to turn round, and for watchers to see it.
        cluster.run(0.7);
        // For each watcher: where the runner was drawn, where it was last received, and when.
        let mut last = BTreeMap::new();
        cluster.run_with_frames(2.0, |player, now_us| {
            if player.character != 1 {
                let proxy = player.client.proxy(1).expect("it stays in sight");
                let drawn_x = proxy.feet().x * sign;
                let received_x = proxy.received_feet().x * sign;
                let (drawn_before, received_before, received_at_us) = last
                    .entry(player.character)
                    .or_insert((drawn_x, received_x, now_us));
                assert!(
                    (0.0..0.2).contains(&(drawn_x - *drawn_before)),
                    "a step of {} m",
                    drawn_x - *drawn_before
                );
                assert!(
                    received_x >= *received_before && now_us - *received_at_us <= 200_000,
                    "a gap of {} µs",
                    now_us - *received_at_us
                );
                if received_x > *received_before {
                    *received_at_us = now_us;
                }
                *drawn_before = drawn_x;
                *received_before = received_x;
            }
        });
    }
    assert_eq!(cluster[runner].count(&Event::HandedOff), 20);

    cluster[runner].input = Input::default();
    cluster.run(0.5);
    let target = v(500.0, 0.0215, 50.0);
    cluster.command(1, &CharacterCommand::Teleport(target.into()));
    cluster.run(3.0);
    assert!(cluster[runner].feet().distance(target) < 0.01);
    assert!(cluster[runner].client.is_playing());
    assert_eq!(cluster[runner].corrections(), vec![Reason::Teleport]);
    assert_eq!(cluster[runner].client.proxies().len(), 0);
    for watcher in watchers {
        let counts = [
            Event::Appeared { character: 1 },
            Event::Disappeared { character: 1 },
        ];
        assert_eq!(counts.map(|event| cluster[watcher].count(&event)), [1, 1]);
        assert_eq!(cluster[watcher].client.proxies().len(), 1);
    }
}

#[test]
fn a_character_that_changes_zone_keeps_everyone_in_sight() {
    let mut cluster = Cluster::new(Setup::default());
    for (character, x) in (2..).zip([-20.0, -5.0, 5.0, 20.0]) {
        cluster.join(character, v(x, 0.0, 60.0));
    }
    let runner = cluster.join(1, v(-5.0, 0.0, 50.0));
    for x in [6.0, -6.0].repeat(5) {
        run_past(&mut cluster, runner, x);
    }
    let appeared = |character| cluster[runner].count(&Event::Appeared { character });
    assert_eq!([2, 3, 4, 5].map(appeared), [1; 4]);
    assert_eq!(cluster[runner].client.proxies().len(), 4);
}
