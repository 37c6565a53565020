//! These scenarios ask for paths, and send NPCs to destinations.

use super::*;
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::{FindPathRequest, Launch, Route, Wander, object};
use throng_sim::{door, effect, v};
use tonic::Code;

fn into_the_room() -> FindPathRequest {
    FindPathRequest {
        routes: vec![Route {
            from: at(0.0, 0.0, 50.0),
            to: at(20.0, 0.0, 50.0),
        }],
        ..FindPathRequest::default()
    }
}

#[test]
fn a_path_follows_a_door_at_once_and_only_in_its_own_world() {
    let mut cluster = Cluster::with_level(add_room);
    cluster.create_world(5, "").unwrap();
    cluster.set_objects([(1, door(10.0, 50.0))]);
    let closed = cluster.find_paths(&into_the_room()).unwrap().remove(0);
    assert_eq!(
        (closed.is_complete, &*closed.reason),
        (false, "closed_door")
    );
    // The door's face is at 9.8 m.
    assert!((9.3..9.7).contains(&closed.length_m), "{closed:?}");
    let elsewhere = FindPathRequest {
        world: 5,
        ..into_the_room()
    };
    assert!(cluster.find_paths(&elsewhere).unwrap()[0].is_complete);

    cluster.set_objects([(1, object::Kind::IsOpen(true))]);
    let open = cluster.find_paths(&into_the_room()).unwrap().remove(0);
    assert_eq!((open.is_complete, &*open.reason), (true, ""));
    assert_eq!((open.points.len(), open.length_m), (2, 20.0));
}

#[test]
fn bad_routes_and_steerings_are_refused_by_the_name_of_their_field() {
    let mut cluster = Cluster::with_level(|_| ());
    let mut refusal = |change: fn(&mut FindPathRequest)| {
        let mut request = into_the_room();
        change(&mut request);
        let status = cluster.find_paths(&request).unwrap_err();
        (status.code(), status.message().to_owned())
    };
    type Change = fn(&mut FindPathRequest);
    let requests: [(Change, &str); 5] = [
        (|it| it.routes[0].to = None, "routes[0].to is missing"),
        (|it| it.routes[0].from = at(f64::NAN, 0.0, 0.0), "from is"),
        (|it| it.profile = "ogre".into(), "profile"),
        (|it| it.routes = it.routes.repeat(1001), "1001 items"),
        (
            |it| {
                it.routes[0].to = at(2010.0, 0.0, 50.0);
                it.routes = it.routes.repeat(100);
            },
            "201000 metres",
        ),
    ];
    for (change, cause) in requests {
        let (code, message) = refusal(change);
        assert!(
            code == Code::InvalidArgument && message.contains(cause),
            "{message}"
        );
    }
    assert_eq!(refusal(|it| it.world = 9).0, Code::NotFound);

    cluster.spawn(vec![npc(9, at(5.0, 0.0, 5.0))]).unwrap();
    fn wander(radius_m: f64) -> Option<Wander> {
        Some(Wander {
            radius_m,
            ..Wander::default()
        })
    }
    type Edit = fn(&mut Steering);
    let steerings: [(Edit, &str); 8] = [
        (|it| it.destination = at(1e9, 0.0, 0.0), "destination is"),
        (|it| it.wander = wander(5.0), "destination goes without"),
        (|it| it.sense_radius_m = 51.0, "must be from 0 to 50"),
        (|it| it.leash_m = -1.0, "leash_m is -1"),
        (|it| it.leash_m = 10.0, "leash_m ends a chase"),
        (|it| it.chases_noticed = true, "needs sense_radius_m"),
        (
            |it| (it.destination, it.wander) = (None, wander(0.0)),
            "wander.radius_m is 0",
        ),
        (
            |it| (it.destination, it.wander, it.leash_m) = (None, wander(9.0), 8.0),
            "leash_m must be at least",
        ),
    ];
    for (edit, cause) in steerings {
        let mut steering = go_to(9, 1.0, 1.0);
        edit(&mut steering);
        let status = cluster.steer(steering).unwrap_err();
        assert!(status.message().contains(cause), "{status:?}");
    }
}

#[test]
fn an_npc_goes_round_to_the_doorway_over_two_hosts_and_a_killed_one() {
    let mut cluster = Cluster::with_level(add_room);
    let mut events = cluster.watch_events(&NEWS);
    send(&mut cluster, [-20.0, 80.0], go_to(9, 12.0, 58.0));
    cluster.run(2.0);
    cluster.kill(cluster.busiest_host());
    cluster.start_host();
    cluster.run(10.0);
    let events = cluster.take_events(&mut events);
    assert_eq!(gist(&events), [(EventKind::Arrived, "", 0)]);
    assert!(to_vec3(events[0].position).distance(v(12.0, 0.0, 58.0)) <= 0.5);
}

#[test]
fn an_npc_gives_up_at_a_door_that_closes_and_goes_through_one_that_opens() {
    let mut cluster = Cluster::with_level(add_room);
    let mut events = cluster.watch_events(&NEWS);
    send(&mut cluster, [-20.0, 50.0], go_to(9, 20.0, 50.0));
    cluster.run(1.0);
    cluster.set_objects([(1, door(10.0, 50.0))]);
    cluster.run(6.0);
    let blocked = cluster.take_events(&mut events);
    assert_eq!(gist(&blocked), [(EventKind::Blocked, "closed_door", 0)]);
    assert!(to_vec3(blocked[0].position).distance(v(9.4, 0.0, 50.0)) < 0.4);

    cluster.steer(go_to(9, 20.0, 50.0)).unwrap();
    cluster.run(1.0);
    let again = cluster.take_events(&mut events);
    assert_eq!(gist(&again), gist(&blocked));

    cluster.set_objects([(1, object::Kind::IsOpen(true))]);
    cluster.steer(go_to(9, 20.0, 50.0)).unwrap();
    cluster.run(3.0);
    let arrived = cluster.take_events(&mut events);
    assert_eq!(gist(&arrived), [(EventKind::Arrived, "", 0)]);
}

#[test]
fn an_npc_turns_to_a_door_that_opens_in_a_far_zone() {
    let mut cluster = Cluster::with_level(add_room);
    cluster.set_objects([(1, door(10.0, 50.0))]);
    // With the door closed, the nearest point is outside the room's far corner.
    send(&mut cluster, [-80.0, 50.0], go_to(9, 29.0, 59.0));
    cluster.run(1.0);
    assert!(cluster.newest_state(9).velocity.z > 0.4);
    cluster.set_objects([(1, object::Kind::IsOpen(true))]);
    cluster.run(2.0);
    assert!(cluster.newest_state(9).velocity.z < 0.2);
}

#[test]
fn an_npc_on_a_moving_platform_walks_its_deck_and_gets_off_only_if_the_drop_is_safe() {
    for (deck_m, ending) in [
        (2.0, (EventKind::Arrived, "", 0)),
        (3.8, (EventKind::Arrived, "", 0)),
        (8.0, (EventKind::Blocked, "start_off_mesh", 0)),
    ] {
        let mut cluster = Cluster::with_level(|_| ());
        let deck = throng_rpc::v1::Platform {
            block: Some(throng_sim::block(
                at(30.0, deck_m - 0.1, 50.0),
                at(12.0, 0.2, 12.0),
            )),
            waypoints: Vec::from_iter(at(60.0, deck_m - 0.1, 50.0)),
            speed_m_s: 0.2,
            ..Default::default()
        };
        cluster.set_objects([(1, object::Kind::Platform(deck))]);
        cluster.run(0.5);
        cluster.spawn(vec![npc(9, at(29.0, deck_m, 50.0))]).unwrap();
        let mut events = cluster.watch_events(&NEWS);
        for destination in [at(32.0, deck_m, 52.0), at(30.0, 0.0, 70.0)] {
            let steering = Steering {
                destination,
                ..go_to(9, 0.0, 0.0)
            };
            cluster.steer(steering).unwrap();
            cluster.run(6.0);
        }
        let events = cluster.take_events(&mut events);
        assert_eq!(gist(&events), [(EventKind::Arrived, "", 0), ending]);
    }
}

#[test]
fn an_npc_that_is_rooted_thrown_or_teleported_still_arrives() {
    let mut cluster = Cluster::with_level(add_room);
    let mut events = cluster.watch_events(&NEWS);
    send(&mut cluster, [-30.0, 50.0], go_to(9, 20.0, 50.0));
    let mut root = effect(9, Kind::Root(true));
    root.duration_s = 8.0;
    cluster.apply_effect(root).unwrap();
    cluster.run(9.0);
    let launch = Launch {
        velocity: at(0.0, 8.0, 15.0),
        ..Launch::default()
    };
    cluster
        .apply_effect(effect(9, Kind::Launch(launch)))
        .unwrap();
    cluster.run(3.0);
    cluster.teleport(9, None, at(33.0, 0.0, 50.0)).unwrap();
    cluster.run(12.0);
    let events = cluster.take_events(&mut events);
    assert_eq!(gist(&events), [(EventKind::Arrived, "", 0)]);
    assert!(feet(&mut cluster, 9).distance(v(20.0, 0.0, 50.0)) < 0.6);
}

#[test]
fn an_npc_that_the_real_step_cannot_take_along_its_path_says_that_it_is_stuck() {
    let mut cluster = Cluster::with_level(add_room);
    // The mesh knows nothing of a platform that turns.
    let turnstile = throng_rpc::v1::Platform {
        block: Some(throng_sim::block(at(10.0, 1.5, 50.0), at(1.0, 3.0, 6.0))),
        turn_deg_s: 0.001,
        ..Default::default()
    };
    cluster.set_objects([(1, object::Kind::Platform(turnstile))]);
    let mut events = cluster.watch_events(&NEWS);
    send(&mut cluster, [5.0, 50.0], go_to(9, 20.0, 50.0));
    cluster.run(10.0);
    let events = cluster.take_events(&mut events);
    assert_eq!(gist(&events), [(EventKind::Blocked, "stuck", 0)]);

    // A chaser says so once, and goes on trying.
    let mut events = cluster.watch_events(&NEWS);
    cluster.join(1, v(20.0, 0.0, 50.0));
    cluster.steer(chase(9, 1)).unwrap();
    cluster.run(30.0);
    let away = throng_rpc::v1::MoveTo {
        position: at(10.0, 20.0, 50.0),
        speed_m_s: 10.0,
    };
    cluster.set_objects([(1, object::Kind::MoveTo(away))]);
    cluster.run(7.0);
    let expected = [
        (EventKind::Blocked, "stuck", 1),
        (EventKind::Arrived, "", 1),
    ];
    assert_eq!(gist(&cluster.take_events(&mut events)), expected);
}
