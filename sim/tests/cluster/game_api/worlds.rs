//! These scenarios test doors, platforms, triggers and instances through the game API.

use throng_client::{Event, Input, Reason, Vec3};
use throng_movement::{Bounds, LevelData};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{Door, EventKind, Npc, Platform, Steering};
use throng_sim::{Cluster, Setup, at, block, flat_level, link, npc, to_vec3, v};
use tonic::Code;

/// A door that blocks the way along x, just over the border.
fn door(is_open: bool) -> Option<Kind> {
    Some(Kind::Door(Door {
        block: Some(block(at(5.0, 2.0, 50.0), at(1.0, 4.0, 200.0))),
        is_open,
    }))
}

#[test]
fn a_door_that_shuts_and_opens_in_a_runners_face_is_predicted() {
    for seed in 0..12 {
        let mut cluster = Cluster::new(Setup {
            seed,
            ..Setup::default()
        });
        cluster.set_object(0, 1, door(true)).unwrap();
        let player = cluster.join(1, v(-5.0, 0.0, 50.0));
        cluster[player].link = link(150, 20, 0.0);
        cluster.run(2.0);
        cluster[player].input = Input::towards(Vec3::X);
        cluster.run(0.6 + 0.05 * seed as f64);
        cluster.set_object(0, 1, Some(Kind::IsOpen(false))).unwrap();
        cluster.run(3.0);
        assert!(
            (cluster[player].feet().x - (4.5 - 0.34)).abs() < 0.01,
            "at {}",
            cluster[player].feet()
        );
        cluster
            .set_object(
                0,
                1,
                if seed % 2 == 0 {
                    None
                } else {
                    Some(Kind::IsOpen(true))
                },
            )
            .unwrap();
        cluster.run(2.0);
        assert!(
            cluster[player].feet().x > 10.0 && cluster[player].corrections().is_empty(),
            "{:?}",
            cluster[player].events
        );
        assert_eq!(
            cluster[player].count(&Event::ObjectChanged { object: 1 }),
            3
        );
    }
}

#[test]
fn a_platform_carries_a_player_and_an_npc_over_a_border_and_drops_them_when_it_is_removed() {
    let mut cluster = Cluster::new(Setup::default());
    let deck = Some(block(at(-10.0, 5.0, 50.0), at(4.0, 1.0, 4.0)));
    let platform = Platform {
        block: deck,
        waypoints: at(10.0, 5.0, 50.0).into_iter().collect(),
        speed_m_s: 4.0,
        pause_s: 4.0,
        ..Default::default()
    };
    cluster
        .set_object(0, 2048, Some(Kind::Platform(platform)))
        .unwrap();
    cluster.run(0.5);
    let player = cluster.join(1, v(-10.0, 5.5, 50.0));
    cluster.spawn(vec![npc(9, at(-9.0, 5.5, 50.0))]).unwrap();
    cluster[player].link = link(150, 20, 0.0);
    cluster.run(9.5);
    let places = |cluster: &mut Cluster| {
        [
            cluster[player].feet(),
            to_vec3(cluster.find(9).unwrap().position),
        ]
        .map(Vec3::round)
    };
    assert_eq!(
        places(&mut cluster),
        [v(10.0, 6.0, 50.0), v(11.0, 6.0, 50.0)]
    );
    cluster.set_object(0, 2048, None).unwrap();
    cluster.run(2.0);
    assert_eq!(
        places(&mut cluster),
        [v(10.0, 0.0, 50.0), v(11.0, 0.0, 50.0)]
    );
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn a_trigger_on_a_border_reports_one_entry_and_one_exit_and_clients_do_not_see_it() {
    let mut cluster = Cluster::new(Setup::default());
    cluster
        .set_object(
            0,
            3,
            Some(Kind::Trigger(block(at(0.0, 1.0, 50.0), at(12.0, 2.0, 2.0)))),
        )
        .unwrap();
    let player = cluster.join(1, v(-10.0, 0.0, 50.0));
    let mut events = cluster.watch_events(&[]);
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(4.0);
    let [entered, exited] = &cluster.take_events(&mut events)[..] else {
        panic!("it enters and exits")
    };
    assert_eq!(
        [entered, exited].map(|event| (event.kind(), event.object_id)),
        [
            (EventKind::EnteredTrigger, 3),
            (EventKind::ExitedTrigger, 3)
        ]
    );
    // Half the box and the capsule's radius, and then up to two moves.
    assert!((-6.34..-5.9).contains(&to_vec3(entered.position).x));
    assert!((6.34..6.8).contains(&to_vec3(exited.position).x));
    assert!(
        cluster[player]
            .client
            .world()
            .objects()
            .all(|(_, object)| object.shape_at(u64::MAX).is_none())
    );
}

#[test]
fn an_npc_that_nobody_sees_sets_off_every_thin_trigger_at_any_pace() {
    for speed_m_s in [1.0, 3.0, 4.0, 6.0] {
        let mut cluster = Cluster::new(Setup::default());
        for id in 1..=12 {
            let thin = block(
                at(20.0 + 1.37 * f64::from(id), 1.0, 50.0),
                at(0.02, 2.0, 2.0),
            );
            cluster
                .set_object(0, id, Some(Kind::Trigger(thin)))
                .unwrap();
        }
        cluster.spawn(vec![npc(9, at(10.0, 0.0, 50.0))]).unwrap();
        let mut events = cluster.watch_events(&[EventKind::EnteredTrigger]);
        let waypoints = Vec::from_iter(at(45.0, 0.0, 50.0));
        cluster
            .steer(Steering {
                character_id: 9,
                waypoints,
                speed_m_s,
                ..Default::default()
            })
            .unwrap();
        cluster.run(35.0 / speed_m_s + 2.0);
        let entered: Vec<_> = cluster
            .take_events(&mut events)
            .iter()
            .map(|event| event.object_id)
            .collect();
        assert_eq!(entered, Vec::from_iter(1..=12), "at {speed_m_s} m/s");
    }
}

/// A level whose floor is 20 m up.
fn tower() -> LevelData {
    let mut tower = LevelData {
        spawn_points: vec![v(0.0, 20.02, 0.0)],
        ..flat_level()
    };
    tower.geometry.meshes[0].push_box(Bounds {
        min: v(-30.0, 19.0, -30.0),
        max: v(30.0, 20.0, 30.0),
    });
    tower
}

#[test]
fn instances_of_one_level_share_neither_characters_nor_objects() {
    let mut cluster = Cluster::new(Setup::default());
    let players = [1, 2].map(|character| cluster.join(character, v(-5.0, 0.0, 50.0)));
    cluster.create_world(7, "").unwrap();
    cluster.set_object(7, 1, door(false)).unwrap();
    cluster
        .spawn(vec![Npc {
            world: 7,
            ..npc(9, at(-5.0, 0.0, 55.0))
        }])
        .unwrap();
    cluster.teleport(2, Some(7), at(-5.0, 0.0, 50.0)).unwrap();
    cluster.run(0.5);
    for player in players {
        cluster[player].input = Input::towards(Vec3::X);
    }
    cluster.run(3.0);
    let seen = players.map(|player| {
        (
            cluster[player].feet().x > 5.0,
            cluster[player].client.proxies().map(|(id, _)| id).collect(),
        )
    });
    assert_eq!(seen, [(true, vec![]), (false, vec![9])]);
    assert_eq!(cluster[1].count(&Event::EnteredWorld { world: 7 }), 1);
    assert_eq!(cluster[1].corrections(), vec![Reason::Teleport]);
}

#[test]
fn a_player_waits_for_another_level_resumes_in_it_and_is_sent_home_when_its_world_is_deleted() {
    let mut cluster = Cluster::new(Setup {
        levels: vec![("tower", tower())],
        ..Setup::default()
    });
    let player = cluster.join_with(1, v(-5.0, 0.0, 50.0), |it| it.fetches_levels = false);
    let level = cluster.definition.levels[1].world.clone();
    cluster.create_world(7, "Tower").unwrap();
    cluster.spawn(vec![npc(9, None)]).unwrap();
    for character in [1, 9] {
        cluster.teleport(character, Some(7), None).unwrap();
    }
    cluster.run(3.0);
    assert_eq!(
        cluster[player].count(&Event::NeedsLevel {
            world: 7,
            level_hash: level.hash()
        }),
        1
    );
    cluster[player].client.add_level(level);
    cluster.run(1.0);
    for gateway in cluster.gateways() {
        cluster.start_gateway();
        cluster.run(1.0);
        cluster.kill(gateway);
        cluster.run(7.0);
    }
    assert_eq!(cluster[player].client.world_id(), 7);
    assert_eq!(cluster[player].feet().y.round(), 20.0);
    assert_eq!(cluster.find(9).unwrap().world, 7);
    assert_eq!(cluster[player].client.proxies().len(), 1);

    cluster.delete_world(7).unwrap();
    cluster.run(1.0);
    assert_eq!(cluster[player].client.world_id(), 0);
    assert_eq!(cluster[player].feet().round(), v(50.0, 0.0, 50.0));
    assert_eq!(
        [
            cluster.find(9).map(drop),
            cluster.teleport(1, Some(7), None)
        ]
        .map(|call| call.unwrap_err().code()),
        [Code::NotFound; 2]
    );
    assert_eq!(cluster[player].disconnect(), None);
    assert_eq!(cluster[player].client.proxies().len(), 0);
}
