//! What a push does to the characters and the objects in a level's worlds.

use super::{assert_all_are_on, faster, has_waited, hash_of, level_changes, with_box, with_speed};
use crate::game_api::modes::add_sprint;
use crate::navigation::{go_to, send};
use crate::solid_world::{a_crate, position};
use throng_client::{Input, Options, Reason, Vec3};
use throng_movement::{LevelData, Platform, Tunables};
use throng_rpc::v1::{Change, IssueTicketRequest, Npc};
use throng_sim::{
    Cluster, Roamers, Setup, abilities, at, change, door, flat_level, link, login, npc, v,
};

#[test]
fn a_push_of_settings_and_one_of_geometry_correct_nobody_on_any_link() {
    let mut cluster = Cluster::new(Setup {
        skew_us: 20_000,
        ..Setup::default()
    });
    let mut roamers = Roamers::join(&mut cluster, 12, 1);
    for (nth, player) in (0..).zip(&mut cluster.players) {
        player.link = link(10 + 25 * nth, 0, 0.0);
        player.fps = [20, 60, 144][nth as usize % 3];
    }
    roamers.roam(&mut cluster, 3.0);
    let walled = with_box(faster(), v(30.0, 0.0, -50.0), v(31.0, 3.0, 50.0));
    let versions = [faster(), walled, flat_level()];
    for player in &mut cluster.players {
        player.longest_snapshot_gap_us = 0;
    }
    for level in &versions {
        let push = cluster.begin_push("", level.clone(), 600.0).unwrap();
        roamers.roam(&mut cluster, 3.5);
        cluster.finish_push(&push).unwrap();
    }
    roamers.roam(&mut cluster, 7.0);

    cluster.assert_nobody_noticed(0.15);
    assert_all_are_on(&mut cluster, hash_of(&flat_level()));
    for player in &cluster.players {
        assert_eq!(level_changes(player), versions.each_ref().map(hash_of));
        assert!(!has_waited(player));
    }
}

#[test]
fn a_runner_has_the_new_speed_and_meets_the_new_wall() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(-20.0, 0.0, 50.0));
    cluster[player].link = link(100, 0, 0.0);
    cluster[player].input = Input::towards(Vec3::X);
    cluster.push_level(
        "",
        with_box(faster(), v(30.0, 0.0, 0.0), v(31.0, 3.0, 99.0)),
    );
    cluster.run(1.0);
    assert!((cluster.newest_state(1).velocity.x - 9.0).abs() < 1e-6);
    cluster.run(6.0);
    assert!((cluster[player].authority_feet().x - (30.0 - 0.34)).abs() < 0.02);
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn only_those_inside_new_geometry_are_moved_and_they_end_outside_it() {
    let mut cluster = Cluster::new(Setup::default());
    let inside = cluster.join(1, v(20.0, 0.0, 20.0));
    let beside = cluster.join(2, v(23.0, 0.0, 20.0));
    let sealed_in = cluster.join(3, v(-50.0, 0.0, 50.0));
    let away = cluster.join(4, v(21.0, 0.0, 21.0));
    cluster.log_out(away);
    cluster.spawn(vec![npc(5, at(19.0, 0.0, 19.0))]).unwrap();
    let crates = vec![
        a_crate(6, v(21.0, 0.5, 19.0)),
        a_crate(7, v(30.0, 0.5, 20.0)),
    ];
    cluster.spawn_bodies(crates).unwrap();
    cluster.run(4.0);

    let hut = with_box(flat_level(), v(18.0, -0.5, 18.0), v(22.0, 6.0, 22.0));
    cluster.push_level(
        "",
        with_box(hut, v(-70.0, -0.5, 30.0), v(-30.0, 20.0, 70.0)),
    );
    cluster.run(3.0);
    cluster.join(4, Vec3::ZERO);
    for character in [1, 4, 5, 6] {
        let from_centre_m = (position(&mut cluster, character) - v(20.0, 0.0, 20.0)).abs();
        assert!(
            (2.3..6.0).contains(&from_centre_m.x.max(from_centre_m.z)),
            "{character}"
        );
    }
    assert_eq!(cluster[inside].corrections(), [Reason::Level]);
    assert_eq!(cluster[beside].corrections(), []);
    assert!(position(&mut cluster, 7).distance(v(30.0, 0.5, 20.0)) < 0.02);
    assert_eq!(cluster[sealed_in].feet().round(), v(50.0, 0.0, 50.0));
}

#[test]
fn raised_ground_lifts_those_on_it_and_a_lowered_one_lets_them_fall() {
    let ground_at = |height_m: f32| {
        let mut level = flat_level();
        level.geometry.meshes.clear();
        level.geometry.terrains.push(throng_collision::Terrain {
            origin: v(-100.0, 0.0, -100.0),
            cell_m: [200.0; 2],
            samples_along_z: 2,
            heights_m: vec![height_m; 4],
        });
        level
    };
    let mut cluster = Cluster::with_level(|level| *level = ground_at(0.0));
    cluster.join(1, v(20.0, 0.0, 20.0));
    let away = cluster.join(2, v(25.0, 0.0, 20.0));
    cluster.log_out(away);
    cluster.spawn(vec![npc(3, at(30.0, 0.0, 20.0))]).unwrap();
    cluster
        .spawn_bodies(vec![a_crate(4, v(35.0, 0.5, 20.0))])
        .unwrap();
    cluster.run(4.0);
    for height_m in [12.0, 7.0] {
        cluster.push_level("", ground_at(height_m));
        if height_m == 12.0 {
            cluster.join(2, Vec3::ZERO);
        }
        cluster.run(4.0);
        let y = f64::from(height_m);
        for (id, x, y) in [(1, 20.0, y), (2, 25.0, y), (3, 30.0, y), (4, 35.0, y + 0.5)] {
            let found = position(&mut cluster, id);
            assert!(found.distance(v(x, y, 20.0)) < 0.2, "{id} is at {found}");
        }
    }
}

/// A horse and a sprint. `shifted` gives both other numbers.
fn with_names(is_shifted: bool) -> LevelData {
    let mut level = flat_level();
    add_sprint(&mut level);
    let mut profile = Tunables::default();
    profile.walk_speed_m_s = 12.0;
    level.rules.profiles.insert("horse".into(), profile.clone());
    if is_shifted {
        profile.walk_speed_m_s = 1.0;
        level.rules.profiles.insert("ant".into(), profile);
        level.rules.abilities.get_mut("sprint").unwrap().flag = 4;
    }
    level
}

#[test]
fn profiles_and_abilities_keep_their_names_in_characters_tickets_and_commands() {
    let mut cluster = Cluster::with_level(|level| *level = with_names(false));
    let rider = |id| IssueTicketRequest {
        profile: "horse".into(),
        abilities: abilities(&["sprint"]),
        ..login(id, at(10.0 * id as f64, 0.0, 0.0))
    };
    let first = cluster.join_as(&rider(1));
    let ticket = cluster.ticket(&rider(2)).unwrap();
    let changed = cluster.join(3, v(30.0, 0.0, 0.0));
    let horse = Npc {
        profile: "horse".into(),
        ..npc(4, at(40.0, 0.0, 0.0))
    };
    cluster.spawn(vec![horse]).unwrap();
    // This takes effect after the push.
    let mounting = Change {
        profile: Some("horse".into()),
        abilities: abilities(&["sprint"]),
        lead_s: 3.0,
        ..change(3)
    };
    cluster.update(mounting).unwrap();
    cluster[first].input = Input::towards(Vec3::Z);

    cluster.push_level("", with_names(true));
    let old_level = cluster.definition.world.clone();
    let late = cluster.dial_with(2, &ticket, old_level, &Options::default());
    cluster.run(4.0);
    for player in [first, late, changed] {
        cluster[player].input = Input::towards(Vec3::Z);
        cluster.run(1.5);
        let client = &cluster[player].client;
        assert!(
            (client.owner().unwrap().velocity.z - 12.0).abs() < 1e-6,
            "{player}"
        );
        assert_eq!(client.granted_abilities(), Input::spare(4));
        assert_eq!(cluster[player].corrections(), []);
    }
    assert_eq!(cluster.find(4).unwrap().profile, "horse");
}

#[test]
fn a_rider_stays_on_its_platform_when_that_gets_another_number() {
    let platform = |z: f64| {
        let mut mesh = throng_collision::Mesh::default();
        mesh.push_box(throng_movement::Bounds {
            min: v(-3.0, -0.5, -3.0),
            max: v(3.0, 0.0, 3.0),
        });
        Platform {
            mesh,
            waypoints: vec![v(20.0, 5.0, z), v(22.0, 5.0, z)],
            speed_m_s: 1.0,
            ..Platform::default()
        }
    };
    let mut cluster = Cluster::with_level(|level| level.platforms = vec![platform(20.0)]);
    let player = cluster.join(1, v(21.0, 5.0, 20.0));
    assert_eq!(cluster.newest_state(1).platform, Some(0));
    let mut level = flat_level();
    level.platforms = vec![platform(80.0), platform(20.0)];
    cluster.push_level("", level);
    cluster.run(5.0);
    assert_eq!(cluster.newest_state(1).platform, Some(1));
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn an_npc_on_its_way_goes_round_a_new_wall_and_doors_and_stacks_stay() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(10.0, 0.0, 30.0));
    cluster.set_objects([(1, door(15.0, 30.0))]);
    let centres = [0.5, 1.5, 2.5].map(|y| v(20.0, y, 20.0));
    let crates = (20..).zip(centres).map(|(id, centre)| a_crate(id, centre));
    cluster.spawn_bodies(crates.collect()).unwrap();
    cluster.run(4.0);
    send(&mut cluster, [-30.0, 50.0], go_to(10, 30.0, 50.0));
    cluster.push_level(
        "",
        with_box(flat_level(), v(10.0, 0.0, 40.0), v(11.0, 4.0, 60.0)),
    );
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(15.0);
    assert!(position(&mut cluster, 10).distance(v(30.0, 0.0, 50.0)) < 0.6);
    assert!((cluster[player].feet().x - (15.0 - 0.2 - 0.34)).abs() < 0.02);
    assert_eq!(cluster[player].corrections(), []);
    for (id, centre) in (20..).zip(centres) {
        assert!(position(&mut cluster, id).distance(centre) < 0.03);
    }
}

#[test]
fn a_new_level_has_settings_of_its_own_and_only_its_worlds_notice_its_pushes() {
    let mut cluster = Cluster::new(Setup::default());
    let home = cluster.join(1, v(10.0, 0.0, 10.0));
    let guest = cluster.join(2, v(20.0, 0.0, 10.0));
    assert!(cluster.create_world(7, "arena").is_err());
    let first = cluster.push_level("arena", with_names(true));
    cluster.create_world(7, "Arena").unwrap();
    cluster.teleport(2, Some(7), None).unwrap();
    let mounting = Change {
        profile: Some("horse".into()),
        ..change(2)
    };
    cluster.update(mounting).unwrap();
    cluster.run(2.0);
    let second = cluster.push_level("arena", with_speed(with_names(false), 2.0));
    for player in [home, guest] {
        cluster[player].input = Input::towards(Vec3::Z);
    }
    cluster.run(2.0);
    assert_eq!(
        [home, guest].map(|player| cluster[player].client.owner().unwrap().velocity.z.round()),
        [6.0, 12.0]
    );
    assert!(level_changes(&cluster[home]).is_empty());
    assert_eq!(level_changes(&cluster[guest]), [first, second]);
    assert_eq!(cluster[guest].corrections(), [Reason::Teleport]);
}
