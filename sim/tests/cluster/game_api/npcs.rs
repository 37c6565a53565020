//! These scenarios spawn and steer NPCs through the game API.

use throng_client::{Event, Input, Vec3};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::{self as api, EventKind, Steering};
use throng_sim::{Cluster, Setup, at, effect, npc, to_vec3, v};
use tonic::Code;

#[test]
fn an_npc_walks_its_waypoints_across_borders_at_its_speed_and_says_when_it_has_arrived() {
    let mut cluster = Cluster::new(Setup::default());
    let watcher = cluster.join(1, v(5.0, 0.0, 5.0));
    let mut events = cluster.watch_events(&[]);
    cluster.spawn(vec![npc(9, at(-10.0, 0.0, 10.0))]).unwrap();
    let waypoints = [at(10.0, 0.0, 10.0), at(10.0, 0.0, -10.0)]
        .map(Option::unwrap)
        .into();
    cluster
        .steer(Steering {
            character_id: 9,
            waypoints,
            speed_m_s: 4.0,
            ..Default::default()
        })
        .unwrap();
    cluster.run(13.0);
    let [joined, arrived] = &cluster.take_events(&mut events)[..] else {
        panic!("it joins and arrives")
    };
    assert_eq!(
        [joined, arrived].map(|event| (event.kind(), event.is_npc)),
        [(EventKind::Joined, true), (EventKind::Arrived, true)]
    );
    // The path is 40 m, less half a metre at each end of the second leg.
    assert!(
        (9.6..10.6).contains(&((arrived.time_us - joined.time_us) as f64 / 1e6)),
        "{arrived:?} after {joined:?}"
    );
    let feet = to_vec3(cluster.find(9).unwrap().position);
    assert!(feet.distance(v(10.0, 0.0, -10.0)) < 0.5);
    assert!(
        cluster[watcher]
            .client
            .proxy(9)
            .unwrap()
            .feet()
            .distance(feet)
            < 0.05
    );
    assert_eq!(cluster[watcher].count(&Event::Appeared { character: 9 }), 1);
    assert_eq!(cluster.gateway_metrics.handoffs.get(), 2);

    assert!(to_vec3(cluster.remove(9, "").unwrap().position).distance(feet) < 0.01);
    cluster.run(0.3);
    assert_eq!(cluster.find(9).unwrap_err().code(), Code::NotFound);
    assert_eq!(cluster[watcher].client.proxies().len(), 0);
    assert_eq!(
        cluster
            .take_events(&mut events)
            .iter()
            .map(|event| &*event.reason)
            .collect::<Vec<_>>(),
        ["removed"]
    );
    cluster.spawn(vec![npc(9, at(20.0, 0.0, 20.0))]).unwrap();
    assert!(to_vec3(cluster.find(9).unwrap().position).distance(v(20.0, 0.0, 20.0)) < 0.1);
}

#[test]
fn a_chaser_catches_up_over_a_border_each_time_that_its_prey_stops() {
    let mut cluster = Cluster::new(Setup::default());
    let prey = cluster.join(1, v(10.0, 0.0, 50.0));
    let mut events = cluster.watch_events(&[EventKind::Arrived]);
    cluster.spawn(vec![npc(9, at(-20.0, 0.0, 50.0))]).unwrap();
    cluster
        .steer(Steering {
            character_id: 9,
            chase_character_id: 1,
            ..Default::default()
        })
        .unwrap();
    for (seconds, direction) in [(7.0, Vec3::ZERO), (12.0, Vec3::Z), (3.0, Vec3::ZERO)] {
        cluster[prey].input = Input::towards(direction);
        cluster.run(seconds);
    }
    assert_eq!(
        cluster
            .take_events(&mut events)
            .iter()
            .map(|event| event.target_id)
            .collect::<Vec<_>>(),
        [1, 1]
    );
    assert!(to_vec3(cluster.find(9).unwrap().position).distance(cluster[prey].feet()) <= 1.5);
}

#[test]
fn npcs_that_nobody_sees_keep_their_pace_chase_each_other_and_are_there_for_a_newcomer() {
    let mut cluster = Cluster::new(Setup::default());
    cluster
        .spawn(
            [(7, -50.0), (8, 5.0), (9, -30.0)]
                .map(|(id, x)| npc(id, at(x, 0.0, 50.0)))
                .into(),
        )
        .unwrap();
    let x_of = |cluster: &mut Cluster, id| to_vec3(cluster.find(id).unwrap().position).x;
    let waypoints = Vec::from_iter(at(-100.0, 0.0, 50.0));
    cluster
        .steer(Steering {
            character_id: 7,
            waypoints,
            speed_m_s: 2.0,
            ..Default::default()
        })
        .unwrap();
    cluster.run(2.0);
    let before_m = x_of(&mut cluster, 7);
    cluster.run(8.0);
    assert!((before_m - x_of(&mut cluster, 7) - 16.0).abs() < 0.1);

    cluster
        .steer(Steering {
            character_id: 8,
            chase_character_id: 9,
            ..Default::default()
        })
        .unwrap();
    cluster.run(8.0);
    assert!(x_of(&mut cluster, 8) < -28.0);
    cluster.remove(8, "").unwrap();
    cluster.run(5.0);
    let player = cluster.join(1, v(5.0, 0.0, 50.0));
    cluster.run(0.8);
    assert!(cluster[player].client.proxy(9).is_some());
    assert!(cluster[player].client.proxy(8).is_none());
}

#[test]
fn a_resting_npc_sets_off_without_a_leap_and_an_effect_waits_for_its_lead() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join(1, v(40.0, 0.0, 50.0));
    cluster
        .spawn(vec![
            npc(8, at(50.0, 0.0, 50.0)),
            npc(9, at(50.0, 0.0, 60.0)),
        ])
        .unwrap();
    cluster.run(3.0);
    let waypoints = Vec::from_iter(at(90.0, 0.0, 50.0));
    let began_us = cluster.now_us();
    cluster
        .steer(Steering {
            character_id: 8,
            waypoints,
            ..Default::default()
        })
        .unwrap();
    cluster.run(0.1);
    // The NPC runs at 6 m/s, and may have one move's head start.
    let reach_m = 6.0 * ((cluster.now_us() - began_us) as f64 / 1e6 + 0.125);
    assert!((50.1..50.0 + reach_m).contains(&to_vec3(cluster.find(8).unwrap().position).x));

    let launch = Kind::Launch(api::Launch {
        velocity: at(0.0, 9.8, 0.0),
        ..Default::default()
    });
    cluster
        .apply_effect(api::Effect {
            lead_s: 1.0,
            ..effect(9, launch)
        })
        .unwrap();
    let modes = [0.7, 0.6].map(|seconds| {
        cluster.run(seconds);
        cluster.find(9).unwrap().mode
    });
    assert_eq!(modes, ["walking", "falling"]);
}

#[test]
fn a_launched_npc_reports_its_landing() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.spawn(vec![npc(9, at(50.0, 0.0, 50.0))]).unwrap();
    cluster.run(2.0);
    let mut events = cluster.watch_events(&[EventKind::Landed]);
    cluster
        .apply_effect(effect(
            9,
            Kind::Launch(api::Launch {
                velocity: at(3.0, 9.8, 0.0),
                ..Default::default()
            }),
        ))
        .unwrap();
    cluster.run(3.0);
    let [landed] = &cluster.take_events(&mut events)[..] else {
        panic!("it lands once")
    };
    // Two seconds in the air, and the speed at the start of its last move.
    assert!((8.7..=9.8 + 1e-9).contains(&landed.speed_m_s), "{landed:?}");
    assert!(
        (55.9..56.4).contains(&to_vec3(landed.position).x),
        "{landed:?}"
    );
}

#[test]
fn a_watcher_keeps_up_with_an_npc_that_crosses_to_a_host_with_a_slower_clock() {
    for seed in 0..6 {
        let mut cluster = Cluster::new(Setup {
            seed,
            skew_us: 2_000_000,
            ..Setup::default()
        });
        let watcher = cluster.join(1, v(2.0, 0.0, 2.0));
        cluster.spawn(vec![npc(9, at(5.0, 0.0, 5.0))]).unwrap();
        // It stops for a moment at each corner.
        for (x, z) in [(5.0, -5.0), (-5.0, -5.0), (-5.0, 5.0), (5.0, 5.0)].repeat(2) {
            let steering = Steering {
                character_id: 9,
                waypoints: Vec::from_iter(at(x, 0.0, z)),
                speed_m_s: 4.0,
                ..Default::default()
            };
            cluster.steer(steering).unwrap();
            for _ in 0..6 {
                cluster.run(0.5);
                let seen = cluster[watcher].client.proxy(9).unwrap().received_feet();
                // It goes this far in a second.
                let lag_m = seen.distance(cluster.newest_state(9).feet);
                assert!(lag_m < 4.0, "{lag_m} m behind with seed {seed}");
            }
        }
    }
}
