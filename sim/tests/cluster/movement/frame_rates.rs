//! These scenarios vary the frame rate, add hitches, and check how moves become packets.

use std::cell::Cell;
use std::rc::Rc;
use throng_client::{Disconnect, Event, Input, Mode, Options, Reason, Vec3};
use throng_sim::{Cluster, Direction, SECOND_US, Setup, link, v};

/// Counts the moves and the packets of ten seconds at 240 frames a second, to the nearest ten.
fn traffic(direction: Vec3, choose: fn(&mut Options)) -> [u64; 2] {
    let mut cluster =
        Cluster::with_level(|level| level.rules.network.throttle_at_bytes_per_s = 10_000);
    let player = cluster.join_with(1, v(10.0, 0.0, 50.0), choose);
    let packets = Rc::new(Cell::new(0));
    cluster[player].fps = 240;
    cluster[player].input = Input::towards(direction);
    cluster.run(1.0);
    let counted = packets.clone();
    let moves = cluster[player].client.moves();
    cluster[player].filter = Box::new(move |direction, _| {
        counted.set(counted.get() + u64::from(direction == Direction::Up));
        true
    });
    cluster.run(10.0);
    assert_eq!(cluster[player].corrections(), []);
    [cluster[player].client.moves() - moves, packets.get()].map(|count| (count + 5) / 10 * 10)
}

#[test]
fn frames_are_combined_and_packets_keep_their_interval_at_any_frame_rate() {
    assert_eq!(traffic(Vec3::X, |_| ()), [300, 300]);
    assert_eq!(traffic(Vec3::ZERO, |_| ()), [100, 100]);
    assert_eq!(
        traffic(Vec3::X, |options| options.combine_moves = false),
        [2400, 300]
    );
    assert_eq!(
        traffic(Vec3::X, |options| options.link_bytes_per_s = Some(10_000)),
        [200, 200]
    );
}

#[test]
fn dropped_packets_are_made_up_by_old_moves_but_long_bursts_are_not() {
    for (burst_us, is_corrected) in [(0, false), (500_000, true)] {
        let mut cluster = Cluster::new(Setup::default());
        let player = cluster.join_with(1, v(10.0, 0.0, 50.0), |options| {
            options.dropped_move_share = 0.2;
            options.dropped_move_burst_us = burst_us;
        });
        cluster.run_with_frames(20.0, |player, now_us| {
            player.input = Input::towards(Vec3::X.rotate_y((now_us / 300_000) as f64))
        });
        assert_eq!(!cluster[player].corrections().is_empty(), is_corrected);
    }
}

#[test]
fn a_flush_sends_the_held_move_at_once() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(10.0, 0.0, 50.0));
    let mut sent = Vec::new();
    cluster.run_with_frames(0.5, |player, _| {
        let mut count = 0;
        for _ in 0..2 {
            player.client.flush(0, &mut |_, _| count += 1);
        }
        sent.push(count);
    });
    assert!(sent.iter().all(|&count| count <= 1));
    assert!(sent.contains(&1));
    assert!(cluster[player].client.is_playing());
}

#[test]
fn a_low_frame_rate_and_hitches_cost_no_penalty_and_no_lasting_delay() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(-300.0, 0.0, 50.0));
    cluster[player].fps = 10;
    cluster[player].input = Input::towards(Vec3::X);
    cluster[player].link = link(100, 0, 0.0);
    cluster.run(60.0);
    assert!(cluster[player].corrections().is_empty());
    assert!(cluster[player].feet().x > 58.0);
    cluster[player].fps = 60;
    for frozen_s in [0.5, 3.0, 8.0] {
        cluster[player].frozen_until_us = cluster.now_us() + (frozen_s * 1e6) as u64;
        cluster.run(frozen_s + 1.0);
        let player = &mut cluster[player];
        assert!(player.answered_in_us < 180_000);
        assert!(player.feet().distance(player.authority_feet()) < 1.0);
        assert_eq!(
            player.corrections(),
            [Reason::ForcedUpdate],
            "after {frozen_s} s"
        );
        player.events.clear();
        cluster.run(2.0);
    }
    assert_eq!(cluster.zone_metrics.moves.get("over_budget"), 0);
}

#[test]
fn a_character_whose_link_is_cut_lands_stops_and_is_removed() {
    for jumps in [false, true] {
        let mut cluster = Cluster::new(Setup::default());
        let [runner, watcher] = [1, 2].map(|character| cluster.join(character, v(20.0, 0.0, 50.0)));
        cluster[runner].input = Input::towards(Vec3::X);
        cluster.run(1.0);
        cluster[runner].input.flags = if jumps { Input::JUMP } else { 0 };
        cluster.run(0.2);
        cluster[runner].filter = Box::new(|_, _| false);
        let cut_at_us = cluster.now_us();
        let cut_x = cluster[runner].authority_feet().x;
        cluster.run(if jumps { 0.66 + 0.5 } else { 0.5 });
        let (_, state) = cluster[runner].authority.as_ref().unwrap();
        assert_eq!(state.mode, Mode::Walking);
        assert_eq!(state.velocity, Vec3::ZERO);
        assert!(state.feet.x - cut_x < if jumps { 5.2 } else { 0.7 });
        cluster.run_until(11.0, |cluster| {
            cluster[watcher].count(&Event::Disappeared { character: 1 }) == 1
        });
        assert!(cluster.now_us() - cut_at_us > 99 * SECOND_US / 10);
        assert_eq!(cluster[runner].disconnect(), Some(&Disconnect::TimedOut));
    }
}

#[test]
fn a_move_after_long_idling_and_every_wrap_is_seen_at_once() {
    let mut cluster = Cluster::new(Setup::default());
    let [idler, watcher] = [1, 2].map(|character| cluster.join(character, v(20.0, 0.0, 50.0)));
    // Idles up to 40,000 and 70,000 ticks. Move numbers, the owner's clock and snapshot numbers
    // start just under their wraps.
    for idle_s in [2000.0, 1500.0] {
        for player in [idler, watcher] {
            cluster[player].fps = 10;
        }
        cluster.run(idle_s);
        cluster[idler].fps = 60;
        cluster.run(0.2);
        let seen_x =
            |cluster: &Cluster| cluster[watcher].client.proxy(1).unwrap().received_feet().x;
        let start_x = seen_x(&cluster);
        cluster[idler].input = Input::towards(Vec3::X);
        // This allows for a send interval, a tick, and the gateway's polling interval.
        cluster.run_until(0.11, |cluster| seen_x(cluster) > start_x);
        cluster[idler].input = Input::default();
    }
    assert_eq!(cluster.zone_metrics.corrections.total(), 0);
}
