//! These scenarios check what a cast hits, and the world and time in which a rewind looks.

use throng_client::{Input, Vec3};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{Door, EventKind, Rewind, Sphere, Sweep, hit, object};
use throng_sim::{CHEST, Cluster, Setup, at, block, npc, ray, to_vec3, v};
use tonic::Code;

#[test]
fn a_rewind_without_a_world_looks_in_that_of_the_shooter() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(5, "").unwrap();
    let shooter = cluster.join(1, v(10.0, 0.0, 50.0));
    let in_world_5 = throng_rpc::v1::Npc {
        world: 5,
        ..npc(15, at(30.0, 0.0, 50.0))
    };
    cluster
        .spawn(vec![npc(10, at(20.0, 0.0, 50.0)), in_world_5])
        .unwrap();
    let mut events = cluster.watch_events(&[EventKind::Action]);
    for (world, expected) in [(5, 15), (0, 10)] {
        cluster
            .teleport(1, Some(world), at(10.0, 0.0, 50.0))
            .unwrap();
        cluster.run(1.0);
        cluster[shooter].client.act(b"bang").unwrap();
        cluster.run(0.1);
        let event = cluster.take_events(&mut events).remove(0);
        let rewind = Rewind {
            character_id: 1,
            view_time_us: event.action.unwrap().view_time_us,
        };
        let eye = v(10.0, 0.9, 50.0);
        assert_eq!(
            cluster
                .cast(ray(eye, eye + Vec3::X), Some(rewind))
                .unwrap()
                .character_id,
            expected
        );
        let sphere = Choice::Sphere(Sphere {
            centre: at(10.0, 0.0, 50.0),
            radius_m: 40.0,
        });
        let found: Vec<_> = cluster
            .query_rewound(sphere, Some(rewind))
            .unwrap()
            .iter()
            .map(|found| found.character_id)
            .collect();
        assert_eq!(found, vec![expected]);
        assert_eq!(event.world, world);
    }
}

#[test]
fn a_view_time_outside_the_last_second_is_refused() {
    let mut cluster = Cluster::new(Setup::default());
    let codes = [-1_000_001, -999_000, 200_000].map(|offset_us| {
        let rewind = Rewind {
            character_id: 1,
            view_time_us: cluster.now_us().saturating_add_signed(offset_us),
        };
        cluster
            .cast(ray(CHEST, Vec3::X), Some(rewind))
            .err()
            .map(|status| status.code())
    });
    assert_eq!(
        codes,
        [Some(Code::OutOfRange), None, Some(Code::OutOfRange)]
    );
}

#[test]
fn a_sweep_stops_at_the_first_of_character_door_and_level_as_they_were() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(-10.0, 0.0, 50.0));
    cluster.spawn(vec![npc(9, at(20.0, 0.0, 50.0))]).unwrap();
    let door = Door {
        block: Some(block(at(10.0, 1.0, 50.0), at(1.0, 2.0, 2.0))),
        is_open: false,
    };
    cluster
        .set_object(0, 4, Some(object::Kind::Door(door)))
        .unwrap();
    cluster[player].input = Input::default();
    cluster.run(0.8);
    let from = v(-30.0, 0.9, 50.0);
    let before = Rewind {
        character_id: 1,
        view_time_us: cluster.now_us() - 600_000,
    };
    let ball = Sweep {
        radius_m: 0.5,
        ..ray(from, from + Vec3::X)
    };
    let cases = [
        (
            ball.clone(),
            None,
            (hit::Kind::Character, 1, 0),
            20.0 - 0.34 - 0.5,
        ),
        (
            Sweep {
                ignores_characters: true,
                ..ball.clone()
            },
            None,
            (hit::Kind::Object, 0, 4),
            40.0 - 0.5 - 0.5,
        ),
        (
            ball,
            Some(before),
            (hit::Kind::Character, 9, 0),
            50.0 - 0.34 - 0.5,
        ),
        (
            ray(from, from + v(0.0, -3.0, 4.0)),
            None,
            (hit::Kind::Level, 0, 0),
            1.5,
        ),
        (
            ray(from, from + Vec3::Z),
            None,
            (hit::Kind::Nothing, 0, 0),
            80.0,
        ),
    ];
    for (sweep, rewind, what, distance_m) in cases {
        let hit = cluster.cast(sweep, rewind).unwrap();
        assert!(
            (hit.kind(), hit.character_id, hit.object_id) == what,
            "{hit:?}"
        );
        assert!((hit.distance_m - distance_m).abs() < 0.003, "{hit:?}");
        assert!((to_vec3(hit.position).distance(from) - distance_m).abs() < 0.003);
    }
}
