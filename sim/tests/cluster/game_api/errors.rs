//! These scenarios check what the game API refuses or adjusts, and the status that it returns.

use throng_movement::{Bounds, Tunables};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use throng_sim::{Cluster, at, block, effect, npc, to_vec3, v};
use tonic::Code::{self, *};

fn with_walls() -> Cluster {
    Cluster::with_level(|level| {
        let mut giant = Tunables::default();
        giant.radius_m = 1.5;
        giant.half_height_m = 3.0;
        giant.crouched_half_height_m = 2.0;
        level.rules.profiles.insert("giant".into(), giant);
        level.water.push(Bounds {
            min: v(20.0, 0.0, 0.0),
            max: v(50.0, 9.0, 20.0),
        });
        level.geometry.meshes[0].push_box(Bounds {
            min: v(10.0, 0.0, 0.0),
            max: v(10.4, 9.0, 100.0),
        });
        // A stack of plates, with no room between them.
        for height_m in (1..20).map(f64::from) {
            level.geometry.meshes[0].push_box(Bounds {
                min: v(60.0, height_m, 60.0),
                max: v(80.0, height_m + 0.1, 80.0),
            });
        }
    })
}

#[test]
fn bad_input_gets_its_status_and_names_the_field() {
    let mut cluster = with_walls();
    cluster.join(1, v(50.0, 0.0, 50.0));
    cluster.spawn(vec![npc(9, None)]).unwrap();
    let nan = at(0.0, f64::NAN, 0.0);
    let door = |centre, size| {
        Some(object::Kind::Door(Door {
            block: Some(block(centre, size)),
            is_open: false,
        }))
    };
    let attributes = |pairs: usize| {
        (0..pairs)
            .map(|nth| (nth.to_string(), "x".into()))
            .collect()
    };

    let send = |cluster: &mut Cluster, message| {
        let request = SendRequest {
            messages: vec![message],
            ..Default::default()
        };
        cluster
            .call(|game, now| game.send(now, &request, &[]))
            .map(drop)
    };
    let cases: [(_, Code, &str); 26] = [
        (
            cluster.spawn(vec![npc(2, None), npc(3, nan)]),
            InvalidArgument,
            "npcs[1].position ",
        ),
        (cluster.find(2).map(drop), NotFound, "ids.character_ids[0] "),
        (
            cluster.spawn(vec![npc(3, at(40_000.0, 0.0, 0.0))]),
            InvalidArgument,
            "npcs[0].position ",
        ),
        (
            cluster.spawn(vec![npc(3, at(0.0, -60.0, 0.0))]),
            InvalidArgument,
            "npcs[0].position ",
        ),
        (
            cluster.spawn(vec![npc(0, None)]),
            InvalidArgument,
            "npcs[0].character_id ",
        ),
        (
            cluster.spawn(vec![npc(1, None)]),
            AlreadyExists,
            "npcs[0].character_id ",
        ),
        (
            cluster.spawn(vec![npc(3, None); 2]),
            InvalidArgument,
            "npcs[1].character_id ",
        ),
        (
            cluster.spawn(vec![npc(3, None); 1001]),
            InvalidArgument,
            "npcs has 1001 items",
        ),
        (
            cluster.spawn(vec![Npc {
                world: 5,
                ..npc(3, None)
            }]),
            NotFound,
            "npcs[0].world ",
        ),
        (
            cluster.spawn(vec![Npc {
                attributes: attributes(65),
                ..npc(3, None)
            }]),
            InvalidArgument,
            "npcs[0].attributes ",
        ),
        (
            cluster
                .ticket(&IssueTicketRequest {
                    character_id: 9,
                    ..Default::default()
                })
                .map(drop),
            AlreadyExists,
            "character_id ",
        ),
        (
            cluster.steer(Steering {
                character_id: 1,
                ..Default::default()
            }),
            FailedPrecondition,
            "steerings[0].character_id ",
        ),
        (
            cluster.steer(Steering {
                character_id: 9,
                chase_character_id: 4,
                ..Default::default()
            }),
            NotFound,
            "steerings[0].chase_character_id ",
        ),
        (
            cluster.update(Change {
                character_id: 1,
                profile: Some("elf".into()),
                ..Default::default()
            }),
            InvalidArgument,
            "changes[0].profile ",
        ),
        (
            cluster.apply_effect(effect(4, Kind::Root(true))),
            NotFound,
            "effects[0].character_id ",
        ),
        (
            cluster.apply_effect(effect(1, Kind::Root(true))),
            InvalidArgument,
            "effects[0].duration_s ",
        ),
        (
            cluster.apply_effect(effect(1, Kind::SpeedScale(f64::INFINITY))),
            InvalidArgument,
            "effects[0].speed_scale ",
        ),
        (
            cluster.teleport(1, None, at(70.0, 5.0, 70.0)),
            FailedPrecondition,
            "destinations[0].position ",
        ),
        (
            cluster.remove(4, "").map(drop),
            NotFound,
            "character_ids[0] ",
        ),
        (
            cluster
                .query(Choice::Sphere(Sphere {
                    centre: None,
                    radius_m: 1.0,
                }))
                .map(drop),
            InvalidArgument,
            "sphere.centre ",
        ),
        (
            cluster
                .cast(
                    Sweep {
                        from: at(0.0, 0.0, 0.0),
                        to: nan,
                        ..Default::default()
                    },
                    None,
                )
                .map(drop),
            InvalidArgument,
            "sweeps[0].to ",
        ),
        (
            cluster.set_object(0, 1, door(at(0.0, 0.0, 0.0), at(1.0, 0.0, 1.0))),
            InvalidArgument,
            "objects[0].door.block.size ",
        ),
        (
            cluster.set_object(0, 1, Some(object::Kind::IsOpen(true))),
            NotFound,
            "objects[0].object_id ",
        ),
        (cluster.create_world(0, ""), AlreadyExists, "world "),
        (cluster.create_world(1, "moon"), NotFound, "level "),
        (
            send(
                &mut cluster,
                Message {
                    payload: vec![0; 4097].into(),
                    ..Default::default()
                },
            ),
            InvalidArgument,
            "messages[0].payload ",
        ),
    ];
    for (outcome, code, start) in cases {
        let status = outcome.expect_err(start);
        assert!(
            status.code() == code && status.message().starts_with(start),
            "{status:?} for {start}"
        );
    }
}

#[test]
fn a_target_inside_a_wall_moves_to_the_nearer_side() {
    let mut cluster = with_walls();
    cluster.spawn(vec![npc(9, at(9.95, 0.0, 50.0))]).unwrap();
    assert!((9.4..=10.0 - 0.34).contains(&to_vec3(cluster.find(9).unwrap().position).x));
    cluster.teleport(9, None, at(10.5, 0.0, 50.0)).unwrap();
    assert!((10.4 + 0.34..=11.0).contains(&to_vec3(cluster.find(9).unwrap().position).x));
}

#[test]
fn a_teleport_makes_room_for_the_profile_of_the_character() {
    let mut cluster = with_walls();
    cluster
        .spawn(vec![Npc {
            profile: "giant".into(),
            ..npc(9, at(30.0, 0.0, 50.0))
        }])
        .unwrap();
    cluster.teleport(9, None, at(10.8, 0.0, 50.0)).unwrap();
    assert!(to_vec3(cluster.find(9).unwrap().position).x >= 10.4 + 1.5);
}

#[test]
fn a_swimming_npc_keeps_the_speed_that_it_was_given() {
    let mut cluster = with_walls();
    cluster.spawn(vec![npc(9, at(22.0, 3.0, 10.0))]).unwrap();
    let waypoints = Vec::from_iter(at(48.0, 3.0, 10.0));
    cluster
        .steer(Steering {
            character_id: 9,
            waypoints,
            speed_m_s: 2.0,
            ..Default::default()
        })
        .unwrap();
    cluster.run(3.0);
    let swimmer = cluster.find(9).unwrap();
    assert!(swimmer.mode == "swimming", "{swimmer:?}");
    assert!(
        (to_vec3(swimmer.velocity).x - 2.0).abs() < 0.1,
        "{swimmer:?}"
    );
}

#[test]
fn a_repeated_key_does_nothing_twice_and_missing_characters_can_be_skipped() {
    let mut cluster = with_walls();
    let spawn = SpawnRequest {
        npcs: vec![npc(9, None)],
        idempotency_key: "k".into(),
        are_bots: false,
        bodies: Vec::new(),
    };
    let effects = [4, 9]
        .map(|character| effect(character, Kind::Impulse(Vector3::default())))
        .into();
    let nudge = ApplyEffectRequest {
        effects,
        idempotency_key: "k".into(),
        skip_missing: true,
        bots_only: false,
    };
    for _ in 0..3 {
        cluster.call(|game, now| game.spawn(now, &spawn)).unwrap();
        assert_eq!(
            cluster
                .call(|game, now| game.apply_effect(now, &nudge))
                .unwrap()
                .missed,
            [4]
        );
        cluster.run(10.0);
    }
    assert_eq!(cluster.newest_state(9).effects_taken, 1);
}
