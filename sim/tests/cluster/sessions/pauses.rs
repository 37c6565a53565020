//! These scenarios measure how long play pauses when a gateway is lost or left, and check that a
//! silence of the client's own link costs nothing more than that silence.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::cell::Cell;
use std::rc::Rc;
use throng_client::{Event, Input, Vec3};
use throng_loadtest::{Link, LinkProfile};
use throng_rpc::v1::{Message, SendRequest};
use throng_sim::{Cluster, Direction, Roamers, Setup, link, v};

const TICK_S: f64 = 0.05;
/// A gateway sends to hosts, and a host's batch is made, within this much of their cause.
const SLACK_S: f64 = 0.015;
/// The length of a connection request, which no other datagram here has.
const REQUEST_BYTES: usize = 1078;

/// Twelve players that roam at 30 frames a second, six on each gateway.
fn roaming(link: LinkProfile) -> (Cluster, Roamers) {
    let mut cluster = Cluster::new(Setup::default());
    let mut roamers = Roamers::join(&mut cluster, 12, 1);
    for player in &mut cluster.players {
        player.link = link;
        player.fps = 30;
    }
    roamers.roam(&mut cluster, 1.0);
    for player in &mut cluster.players {
        player.longest_snapshot_gap_us = 0;
    }
    (cluster, roamers)
}

/// One player, who walks slowly in the middle of a zone.
fn walking(round_trip_ms: u64) -> Cluster {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[0].link = link(round_trip_ms, 0, 0.0);
    cluster[0].input = Input::towards(Vec3::X * 0.1);
    cluster.run(1.0);
    cluster[0].longest_snapshot_gap_us = 0;
    cluster
}

/// Cuts player 0's link in the `directions` for a while. Returns how often it dialled meanwhile.
fn cut_link(cluster: &mut Cluster, directions: &'static [Direction], seconds: f64) -> u32 {
    let requests = Rc::new(Cell::new(0));
    let counted = requests.clone();
    cluster[0].filter = Box::new(move |direction, datagram| {
        counted.set(counted.get() + u32::from(datagram.len() == REQUEST_BYTES));
        !directions.contains(&direction)
    });
    cluster.run(seconds);
    cluster[0].filter = Box::new(|_, _| true);
    requests.get()
}

fn send_message(cluster: &mut Cluster, payload: u8) {
    let request = SendRequest {
        messages: vec![Message {
            character_ids: vec![1],
            payload: vec![payload].into(),
            ..Default::default()
        }],
        ..Default::default()
    };
    cluster
        .begin_call(|game, now| game.send(now, &request, &[]))
        .unwrap();
}

fn messages(cluster: &Cluster) -> Vec<u8> {
    let payload = |event: &Event| match event {
        Event::Message(payload) => Some(payload[0]),
        _ => None,
    };
    cluster[0].events.iter().filter_map(payload).collect()
}

#[test]
fn a_lost_gateway_pauses_its_players_for_at_most_600_ms() {
    let faults: [fn(&mut Cluster); 3] = [
        |cluster| cluster.kill(cluster.gateway_of(0)),
        |cluster| cluster.unplug(cluster.gateway_of(0)),
        |cluster| cluster.pause(cluster.gateway_of(0), 3.0),
    ];
    for fault in faults {
        for round_trip_ms in [2, 30, 50] {
            let (mut cluster, mut roamers) = roaming(link(round_trip_ms, 0, 0.0));
            fault(&mut cluster);
            roamers.roam(&mut cluster, 5.0);
            assert_eq!(cluster.gateway_metrics.resumes.get(), 6);
            cluster.assert_nobody_noticed(0.6);
        }
    }
}

#[test]
fn a_false_alarm_costs_no_more_than_its_silence() {
    for round_trip_ms in [2, 30, 150] {
        for outage_s in [0.25, 0.4, 0.8] {
            let mut cluster = walking(round_trip_ms);
            send_message(&mut cluster, 1);
            // On a slow link, the client may dial only after the outage.
            let requests = cut_link(&mut cluster, &[Direction::Down], outage_s);
            assert!(requests > 0 || outage_s == 0.25);
            send_message(&mut cluster, 2);
            cluster.run(2.0);
            assert_eq!(cluster.gateway_metrics.resumes.get(), 0);
            assert_eq!(cluster.footprint().0, 1, "the spare connection is closed");
            assert_eq!(messages(&cluster), [1, 2]);
            cluster.assert_nobody_noticed(outage_s + TICK_S + SLACK_S);
        }
    }
}

#[test]
fn an_outage_of_the_uplink_or_of_both_directions_moves_no_session() {
    let cuts: [&[Direction]; 2] = [&[Direction::Up], &[Direction::Up, Direction::Down]];
    for directions in cuts {
        for outage_s in [0.15, 0.4, 0.8] {
            let mut cluster = walking(30);
            cut_link(&mut cluster, directions, outage_s);
            cluster.run(2.0);
            assert_eq!(cluster.gateway_metrics.resumes.get(), 0);
            let lost_s = outage_s * f64::from(directions.contains(&Direction::Down));
            let gap_s = cluster[0].longest_snapshot_gap_us as f64 / 1e6;
            assert!(gap_s <= lost_s + TICK_S + SLACK_S, "{gap_s} s");
            // A client that is itself silent for 0.25 s is corrected, whatever its gateway does.
            assert!(outage_s > 0.25 || cluster[0].corrections().is_empty());
            cluster.assert_agreement();
        }
    }
}

#[test]
fn a_gateway_may_die_at_any_moment_after_a_false_alarm() {
    for later_ms in (0..1600).step_by(50) {
        let mut cluster = walking(30);
        let gateway = cluster.gateway_of(0);
        cluster.pause(gateway, 0.22);
        cluster.run(0.3 + f64::from(later_ms) / 1000.0);
        assert_eq!(cluster.gateway_of(0), gateway);
        cluster.kill(gateway);
        cluster.run(1.0);
        cluster.assert_nobody_noticed(0.6);
    }
}

#[test]
fn a_link_that_is_often_silent_raises_no_more_alarms() {
    let mut cluster = walking(2);
    let dialled = [0.4, 0.4, 0.4, 0.3].map(|outage_s| {
        let requests = cut_link(&mut cluster, &[Direction::Down], outage_s);
        cluster.run(5.0);
        requests > 0
    });
    assert_eq!(dialled, [true, true, true, false]);
}

#[test]
fn players_stay_with_a_gateway_whose_host_is_frozen() {
    let (mut cluster, mut roamers) = roaming(link(80, 25, 0.01));
    cluster.pause(cluster.busiest_host(), 3.0);
    roamers.roam(&mut cluster, 5.0);
    assert_eq!(cluster.gateway_metrics.resumes.get(), 0);
    cluster.assert_nobody_noticed(1.0);
}

#[test]
fn a_player_moves_to_the_gateway_that_is_named_and_misses_one_snapshot_on_any_link() {
    for round_trip_ms in [2, 80, 300] {
        let mut cluster = walking(round_trip_ms);
        let first = cluster.gateway_of(0);
        let added = [cluster.start_gateway(), cluster.start_gateway()];
        cluster.run(2.0);
        assert!(!cluster.move_player(0, first), "it is there already");
        for (nth, gateway) in (0..).zip([added[1], added[0], first, added[0]]) {
            assert!(cluster.move_player(0, gateway));
            for step in 0..20 {
                send_message(&mut cluster, 20 * nth + step);
                cluster.run(0.1);
            }
            assert_eq!(cluster.gateway_of(0), gateway);
        }
        cluster.run(1.0);
        assert_eq!(cluster[0].count(&Event::Resumed), 4);
        assert_eq!(messages(&cluster), Vec::from_iter(0..80));
        cluster.assert_nobody_noticed(2.0 * TICK_S + SLACK_S);
    }
}

#[test]
fn players_that_turn_and_jump_on_a_lossy_link_move_between_gateways_uncorrected() {
    let (mut cluster, mut roamers) = roaming(link(120, 25, 0.03));
    for player in &mut cluster.players {
        player.fps = 60;
    }
    let gateways = cluster.gateways();
    for _ in 0..10 {
        for player in 0..12 {
            let other = gateways[usize::from(cluster.gateway_of(player) == gateways[0])];
            assert!(cluster.move_player(player, other));
        }
        roamers.roam(&mut cluster, 2.0);
    }
    assert_eq!(cluster.gateway_metrics.resumes.get(), 10 * 12);
    cluster.assert_nobody_noticed(0.3);
}

#[test]
fn players_on_the_mobile_link_never_change_gateway() {
    const STEP_S: f64 = 0.05;
    let mobile = Link::named("mobile").unwrap();
    let burst_steps = mobile.burst_us / 50_000;
    let burst_chance = STEP_S * 1e6 / mobile.burst_every_us as f64;
    let (mut cluster, mut roamers) = roaming(mobile.profile);
    let mut rng = SmallRng::seed_from_u64(1);
    let mut bursts_end_at = vec![0; cluster.players.len()];
    for step in 0..(120.0 / STEP_S) as u64 {
        for (player, ends_at) in cluster.players.iter_mut().zip(&mut bursts_end_at) {
            if step > *ends_at + burst_steps && rng.random_bool(burst_chance) {
                *ends_at = step + burst_steps;
            }
            let is_in_burst = step < *ends_at;
            player.link.loss = if is_in_burst {
                1.0
            } else {
                mobile.profile.loss
            };
        }
        roamers.roam(&mut cluster, STEP_S);
    }
    assert_eq!(cluster.gateway_metrics.resumes.get(), 0);
    assert!(
        cluster
            .players
            .iter()
            .all(|player| player.client.is_playing())
    );
}
