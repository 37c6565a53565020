//! These scenarios give a zone or a gateway more work than it can do.

use throng_client::{DialError, Disconnect, Event, Goodbye, Input, Options, Vec3};
use throng_domain::Layout;
use throng_domain::ZoneId;
use throng_sim::{Cluster, Direction, Setup, v};

/// Joins players who run along z in the zone at the origin, each with few others in sight.
fn crowded(mut setup: Setup, players: u64, view_radius_m: f64) -> Cluster {
    setup.layout = Layout {
        zone_size_m: 1000.0,
        view_radius_m,
        ..setup.layout
    };
    let mut cluster = Cluster::new(setup);
    for character in 1..=players {
        let player = dial(
            &mut cluster,
            character,
            v(character as f64 * 1.9, 0.02, 10.0),
        );
        cluster[player].input = Input::towards(Vec3::Z);
    }
    cluster.run(1.0);
    cluster
}

fn dial(cluster: &mut Cluster, character: u64, feet: Vec3) -> usize {
    let mut options = Options::default();
    options.simulate_proxies = false;
    options.steady_updates = true;
    cluster.dial(character, feet, cluster.definition.world.clone(), &options)
}

#[test]
fn a_zone_fed_a_fifth_too_much_keeps_ticking_sheds_input_thins_views_and_refuses_logins() {
    let mut cluster = crowded(Setup::default(), 200, 80.0);
    let far_updates_in_2_s = |cluster: &mut Cluster| {
        let mut places = Vec::new();
        cluster.run_with_frames(2.0, |player, _| {
            if player.character == 1 {
                places.push(player.client.proxy(37).unwrap().received_feet());
            }
        });
        places.dedup();
        places.len() - 1
    };
    assert!((9..=11).contains(&far_updates_in_2_s(&mut cluster)));
    // 300 packets come in a tick, and the zone can take 250.
    cluster.zone_timing.us_per_clock_read = 50_000 * 64 / 250;
    cluster.run(7.0);
    assert!((2..=4).contains(&far_updates_in_2_s(&mut cluster)));
    let [refused, elsewhere] = [(900, 50.0), (901, -50.0)]
        .map(|(character, x)| dial(&mut cluster, character, v(x, 0.02, 50.0)));
    cluster.run(1.0);
    assert_eq!(
        cluster[refused].disconnect(),
        Some(&Disconnect::Goodbye(Goodbye::Overloaded))
    );
    assert!(cluster[elsewhere].client.is_playing());
    assert!(cluster.zone_timing.longest_tick_gap_us <= 100_000);
    assert!(cluster.zone_metrics.shed.get("input") > 10 * 1000);

    let host = cluster.busiest_host();
    cluster.drain_host(host);
    cluster.run_until(6.0, |cluster| !cluster.hosts().contains(&host));
    cluster.zone_timing.us_per_clock_read = 0;
    cluster.run(2.0);
    cluster.join(900, v(50.0, 0.0, 50.0));
    assert!((0..200).all(|player| cluster[player].client.is_playing()));
}

#[test]
fn joins_leaves_and_handoffs_outlast_a_stalled_zone_and_its_delay_is_soon_normal() {
    let mut setup = Setup::default();
    setup.level_data.rules.network.send_interval_us = 16_666;
    let mut cluster = crowded(setup, 500, 10.0);
    let crosser = cluster.join(900, v(-3.0, 0.0, 500.0));
    cluster.zone_timing.stalled_zone = Some(ZoneId::default());
    cluster[crosser].input = Input::towards(Vec3::X);
    cluster.log_out(0);
    let joiner = dial(&mut cluster, 901, v(500.0, 0.02, 500.0));
    cluster.run(5.0);
    cluster.zone_timing.stalled_zone = None;
    cluster.run(1.0);
    assert!(
        cluster.players[1..]
            .iter()
            .all(|player| player.client.is_playing() && player.answered_in_us < 120_000)
    );
    assert!(cluster.stored_record(0, 1).has_ended);
    assert!(cluster[joiner].count(&Event::Joined) == 1);
    assert!(cluster[crosser].authority_feet().x > 30.0);
    assert!(cluster.zone_metrics.shed.get("command") == 0);
}

#[test]
fn full_gateways_refuse_logins_but_take_in_the_players_of_one_that_dies() {
    let mut cluster = Cluster::new(Setup {
        max_players: 2,
        ..Setup::default()
    });
    for character in 1..=4 {
        cluster.join(character, v(50.0, 0.0, 50.0));
    }
    let fifth = dial(&mut cluster, 5, Vec3::ZERO);
    cluster.run(0.2);
    assert_eq!(
        cluster[fifth].disconnect(),
        Some(&Disconnect::NeverConnected(DialError::Denied))
    );
    cluster.kill(cluster.gateway_of(0));
    cluster.run(15.0);
    assert!((0..4).all(|player| cluster[player].client.is_playing()));
}

#[test]
fn a_client_that_floods_is_limited_and_then_dismissed_and_others_do_not_notice() {
    let mut cluster = Cluster::new(Setup::default());
    let [flooder, other] = [1, 2].map(|character| cluster.join(character, v(50.0, 0.0, 50.0)));
    cluster[flooder].fps = 450;
    cluster[flooder].input = Input::towards(Vec3::X);
    for _ in 0..450 * 8 {
        cluster.run(1.0 / 450.0);
        cluster.with_client(flooder, |client, now_us, transmit| {
            client.flush(now_us, transmit)
        });
    }
    assert_eq!(
        cluster[flooder].disconnect(),
        Some(&Disconnect::Goodbye(Goodbye::Flooding))
    );
    // The flooder got 1,500 packets ahead, of which 150 were let through.
    assert!((1300..=1360).contains(&cluster.gateway_metrics.datagrams_dropped.get("overloaded")));
    assert!(cluster[other].longest_snapshot_gap_us <= 55_000);
    assert!(cluster.stored_record(0, 1).has_ended);
}

#[test]
fn a_client_that_never_acknowledges_a_ticket_is_sent_no_more_of_them() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    // An acknowledgement has 7 bytes, a tag of 16, and a header of 2 to 4.
    cluster[player].filter =
        Box::new(|direction, datagram| direction == Direction::Down || datagram.len() > 27);
    // Each new gateway calls for a new ticket, and the control channel would hold 128.
    for _ in 0..140 {
        let gateway = cluster.start_gateway();
        cluster.run(0.75);
        cluster.drain_gateway(gateway);
        cluster.run(1.5);
    }
    assert!(cluster[player].client.is_playing());
    assert!(cluster[player].count(&Event::Resumed) == 0);
}
