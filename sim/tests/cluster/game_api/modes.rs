//! These scenarios give characters modes, abilities and facings through the game API.

use std::f64::consts::FRAC_PI_2;
use throng_client::{Bounds, Event, Input, Ladder, Mode, Vec3};
use throng_movement::{Ability, LevelData};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use throng_sim::{
    CHEST, Cluster, Setup, abilities, at, block, change, door, effect, link, login, npc, ray,
    to_vec3, v,
};
use tonic::Code;

const SPRINT: u8 = Input::spare(0);
const WALK_M_S: f64 = 6.0;
const SPRINT_M_S: f64 = 1.5 * WALK_M_S;

pub(crate) fn add_sprint(level: &mut LevelData) {
    let mut sprint = Ability::default();
    sprint.speed_scale = SPRINT_M_S / WALK_M_S;
    level.rules.abilities.insert("sprint".into(), sprint);
}

/// A plateau 8 m high begins at x = 20, with a ladder up its side.
fn add_plateau(level: &mut LevelData) {
    level.geometry.meshes[0].push_box(Bounds {
        min: v(20.0, 0.0, 0.0),
        max: v(300.0, 8.0, 100.0),
    });
    level.ladders.push(Ladder {
        bounds: Bounds {
            min: v(19.5, 0.0, 49.0),
            max: v(20.0, 8.1, 51.0),
        },
        yaw_rad: FRAC_PI_2,
        speed_m_s: 3.0,
    });
}

fn set_mode(cluster: &mut Cluster, character: u64, mode: &str) {
    let mut effect = effect(character, Kind::Mode(mode.into()));
    effect.lead_s = 0.25;
    cluster.apply_effect(effect).unwrap();
}

fn grant(cluster: &mut Cluster, character: u64, names: &[&str]) {
    let granting = Change {
        abilities: abilities(names),
        ..change(character)
    };
    cluster.update(granting).unwrap();
}

/// As the authority has it.
fn speed_m_s(cluster: &mut Cluster, character: u64) -> f64 {
    to_vec3(cluster.find(character).unwrap().velocity).length()
}

#[test]
fn a_player_flies_over_a_border_climbs_and_sprints_on_a_bad_link_with_no_correction() {
    for seed in 0..10 {
        let mut setup = Setup {
            seed,
            ..Setup::default()
        };
        add_sprint(&mut setup.level_data);
        add_plateau(&mut setup.level_data);
        let mut cluster = Cluster::new(setup);
        let player = cluster.join_as(&IssueTicketRequest {
            abilities: abilities(&[]),
            ..login(1, at(-10.0, 0.02, 50.0))
        });
        cluster[player].link = link(100, 10, 0.02);
        cluster.run(1.0);

        cluster[player].input = Input::towards(v(1.0, 0.3, 0.0));
        set_mode(&mut cluster, 1, "flying");
        cluster.run_until(6.0, |cluster| cluster[player].feet().x > 8.0);
        let flyer = cluster.find(1).unwrap();
        assert_eq!(flyer.mode, "flying");
        assert!(to_vec3(flyer.position).y > 3.0);
        assert_eq!(cluster[player].count(&Event::HandedOff), 1);

        cluster[player].input = Input::towards(Vec3::X).with(SPRINT, true);
        set_mode(&mut cluster, 1, "walking");
        let mode = |cluster: &Cluster| cluster[player].client.owner().unwrap().mode;
        cluster.run_until(4.0, |cluster| mode(cluster) == Mode::Climbing);
        cluster.run(0.5);
        assert_eq!(cluster.find(1).unwrap().mode, "climbing");
        cluster.run_until(5.0, |cluster| cluster[player].feet().x > 26.0);
        assert!((cluster[player].feet().y - 8.0).abs() < 0.05);
        assert!((speed_m_s(&mut cluster, 1) - WALK_M_S).abs() < 0.02);

        for (names, flags, expected_m_s) in [(&["sprint"][..], SPRINT, SPRINT_M_S), (&[], 0, 6.0)] {
            grant(&mut cluster, 1, names);
            cluster.run(2.0);
            assert!((speed_m_s(&mut cluster, 1) - expected_m_s).abs() < 0.02);
            assert_eq!(cluster[player].client.granted_abilities(), flags);
        }
        assert_eq!(cluster[player].corrections(), [], "seed {seed}");
    }
}

#[test]
fn what_cannot_be_given_is_refused_with_what_can() {
    let mut cluster = Cluster::with_level(add_sprint);
    cluster.join(1, v(50.0, 0.0, 50.0));
    let unknown_ability = Change {
        abilities: abilities(&["warp"]),
        ..change(1)
    };
    let too_far = Change {
        view_range_m: Some(2001.0),
        ..change(1)
    };
    let short_flight = Effect {
        duration_s: 5.0,
        ..effect(1, Kind::Mode("flying".into()))
    };
    let unknown_mode = effect(1, Kind::Mode("warp".into()));
    let walking_spectator = IssueTicketRequest {
        is_spectator: true,
        mode: "walking".into(),
        ..login(2, None)
    };
    for (result, hint) in [
        (cluster.ticket(&walking_spectator).map(drop), "spectator"),
        (cluster.apply_effect(unknown_mode), "flying"),
        (cluster.apply_effect(short_flight), "duration_s"),
        (cluster.update(unknown_ability), "sprint"),
        (cluster.update(too_far), "2000"),
    ] {
        let refusal = result.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert!(refusal.message().contains(hint), "{refusal}");
    }
}

#[test]
fn a_later_mode_and_a_cancel_withdraw_what_was_to_start_after_them() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].link = link(100, 0, 0.0);
    cluster[player].input = Input::towards(Vec3::X);
    for (kind, key, lead_s, duration_s) in [
        (Kind::Mode("flying".into()), "", 1.5, 0.0),
        (Kind::Root(true), "net", 1.0, 60.0),
        (Kind::SpeedScale(0.5), "mud", 1.0, 60.0),
        (Kind::Mode("walking".into()), "", 0.25, 0.0),
        (Kind::Cancel(true), "net", 0.25, 0.0),
    ] {
        let effect = Effect {
            key: key.into(),
            lead_s,
            duration_s,
            ..effect(1, kind)
        };
        cluster.apply_effect(effect).unwrap();
    }
    cluster.run(3.0);
    assert_eq!(cluster.find(1).unwrap().mode, "walking");
    assert!((speed_m_s(&mut cluster, 1) - 0.5 * WALK_M_S).abs() < 0.02);
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn a_flyer_that_is_launched_flies_on() {
    let mut cluster = Cluster::new(Setup::default());
    let dragon = Npc {
        mode: "flying".into(),
        ..npc(9, at(50.0, 20.0, 50.0))
    };
    cluster.spawn(vec![dragon]).unwrap();
    let launch = Launch {
        velocity: at(8.0, 0.0, 0.0),
        ..Default::default()
    };
    cluster
        .apply_effect(effect(9, Kind::Launch(launch)))
        .unwrap();
    cluster.run(3.0);
    let found = cluster.find(9).unwrap();
    let feet = to_vec3(found.position);
    assert!(
        found.mode == "flying" && feet.x > 51.0 && feet.y == 20.0,
        "{found:?}"
    );
}

#[test]
fn the_mode_none_holds_a_player_until_another_is_set() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].link = link(100, 0, 0.0);
    cluster[player].input = Input::towards(Vec3::X);
    set_mode(&mut cluster, 1, "none");
    cluster.run(0.5);
    let held = cluster[player].feet();
    cluster.run(2.0);
    assert_eq!(cluster[player].feet(), held);
    set_mode(&mut cluster, 1, "walking");
    cluster.run(1.5);
    assert!((speed_m_s(&mut cluster, 1) - WALK_M_S).abs() < 0.02);
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn a_spectator_flies_through_walls_and_is_not_seen_found_hit_or_noticed_by_triggers() {
    let mut cluster = Cluster::with_level(add_plateau);
    let trigger = object::Kind::Trigger(block(at(15.0, 1.0, 40.0), at(4.0, 4.0, 4.0)));
    cluster.set_objects([(1, door(10.0, 40.0)), (2, trigger)]);
    let watcher = cluster.join(1, v(5.0, 0.0, 45.0));
    let spectator = cluster.join_as(&IssueTicketRequest {
        is_spectator: true,
        ..login(2, at(5.0, 0.5, 40.0))
    });
    let chest = cluster[spectator].feet() + CHEST;
    let hit = cluster.cast(ray(chest - Vec3::X * 3.0, chest), None);
    assert_eq!(hit.unwrap().character_id, 0);
    let around = Choice::Sphere(Sphere {
        centre: at(5.0, 0.0, 40.0),
        radius_m: 20.0,
    });
    assert_eq!(cluster.query(around).unwrap().len(), 1);

    let mut events = cluster.watch_events(&[]);
    cluster[spectator].input = Input::towards(Vec3::X);
    cluster.run_until(8.0, |cluster| cluster[spectator].authority_feet().x > 30.0);
    assert!(cluster[spectator].feet().y < 1.0);
    assert!(cluster.find(2).unwrap().is_spectator);
    assert_eq!(cluster.take_events(&mut events), []);
    assert_eq!(cluster[spectator].corrections(), []);
    assert!(cluster[spectator].client.proxy(1).is_some());
    assert_eq!(cluster[watcher].count(&Event::Appeared { character: 2 }), 0);
}

#[test]
fn a_spawn_and_a_teleport_turn_a_character_and_tell_its_client() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join_as(&IssueTicketRequest {
        yaw_deg: Some(90.0),
        ..login(1, at(50.0, 0.02, 50.0))
    });
    let guard = Npc {
        yaw_deg: Some(180.0),
        ..npc(2, at(55.0, 0.0, 50.0))
    };
    cluster.spawn(vec![guard]).unwrap();
    cluster.run(0.5);
    let yaws_deg = |cluster: &mut Cluster| [1, 2].map(|id| cluster.find(id).unwrap().yaw_deg);
    assert_eq!(yaws_deg(&mut cluster), [90.0, 180.0]);

    let destination = |character_id| Destination {
        character_id,
        position: at(-250.0, 0.02, 50.0),
        yaw_deg: Some(-90.0),
        world: None,
    };
    let request = TeleportRequest {
        destinations: vec![destination(1), destination(2)],
        ..Default::default()
    };
    let teleported = cluster.call(|game, now| game.teleport(now, &request));
    teleported.unwrap();
    cluster.run(1.0);
    assert_eq!(yaws_deg(&mut cluster), [270.0; 2]);
    let turns = cluster[player]
        .events
        .iter()
        .filter_map(|event| match event {
            Event::Turned { yaw_rad } => Some(yaw_rad.to_degrees().rem_euclid(360.0).round()),
            _ => None,
        });
    assert_eq!(Vec::from_iter(turns), [90.0, 270.0]);
}

#[test]
fn an_npc_faces_its_target_while_it_walks_past_over_a_border_and_afterwards() {
    let mut cluster = Cluster::new(Setup::default());
    let target = v(0.5, 0.0, 60.0);
    cluster.join(1, target);
    cluster.spawn(vec![npc(9, at(-10.0, 0.0, 50.0))]).unwrap();
    let steering = Steering {
        character_id: 9,
        waypoints: at(10.0, 0.0, 50.0).into_iter().collect(),
        speed_m_s: 3.0,
        face_character_id: 1,
        ..Default::default()
    };
    cluster.steer(steering).unwrap();
    for _ in 0..9 {
        cluster.run(1.0);
        let found = cluster.find(9).unwrap();
        let way = target - to_vec3(found.position);
        let error_deg = (way.x.atan2(way.z).to_degrees() - found.yaw_deg + 540.0) % 360.0 - 180.0;
        assert!(error_deg.abs() < 5.0, "{found:?}");
    }
    assert!(to_vec3(cluster.find(9).unwrap().position).x > 9.0);
}

#[test]
fn npcs_that_fly_or_swim_follow_the_heights_of_their_waypoints() {
    let mut cluster = Cluster::with_level(|level| {
        level.water.push(Bounds {
            min: v(-40.0, 0.0, 0.0),
            max: v(40.0, 30.0, 40.0),
        });
    });
    let bird = Npc {
        mode: "flying".into(),
        ..npc(8, at(-10.0, 5.0, 60.0))
    };
    let fish = npc(9, at(-10.0, 5.0, 20.0));
    cluster.spawn(vec![bird, fish]).unwrap();
    let mut events = cluster.watch_events(&[EventKind::Arrived]);
    let routes = [(8, 60.0, "flying"), (9, 20.0, "swimming")];
    for (character_id, z, _) in routes {
        let waypoints = [at(0.0, 20.0, z), at(10.0, 10.0, z)];
        let steering = Steering {
            character_id,
            waypoints: waypoints.map(Option::unwrap).into(),
            ..Default::default()
        };
        cluster.steer(steering).unwrap();
    }
    let mut highest_m = [0.0f64; 2];
    for _ in 0..200 {
        cluster.run(0.1);
        for (id, highest_m) in (8..).zip(&mut highest_m) {
            *highest_m = highest_m.max(to_vec3(cluster.find(id).unwrap().position).y);
        }
    }
    assert!(
        highest_m.iter().all(|y| (19.0..21.0).contains(y)),
        "{highest_m:?}"
    );
    assert_eq!(cluster.take_events(&mut events).len(), 2);
    for (id, z, mode) in routes {
        let found = cluster.find(id).unwrap();
        assert_eq!(found.mode, mode);
        let miss_m = to_vec3(found.position).distance(v(10.0, 10.0, z));
        assert!(miss_m < 1.0, "{found:?}");
    }
}

#[test]
fn a_fall_out_of_the_world_is_reported_as_one_respawn() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(1998.0, 0.0, 50.0));
    let mut events = cluster.watch_events(&[EventKind::Respawned]);
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(1.0);
    cluster[player].input = Input::default();
    cluster.run(6.0);
    let [respawned] = &cluster.take_events(&mut events)[..] else {
        panic!("it respawns once")
    };
    assert_eq!(respawned.character_id, 1);
    assert!(to_vec3(respawned.position).distance(v(50.0, 0.0, 50.0)) < 0.1);
}
