//! These scenarios check how far characters are drawn, and that rewind finds them there.

use super::*;
use crate::solid_world::{a_crate, add_profile, helm, ship};
use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;
use throng_client::{ContactRule, DrawnPose, Input, InstanceShape, Mode};
use throng_rpc::v1::{Change, Rewind, Sweep};
use throng_sim::{CHEST, SMOOTHING_MODES, change, v};

#[test]
fn one_who_runs_through_an_army_sees_nobody_jump_or_blink() {
    let mut cluster = Cluster::new(setup(8192));
    march(&mut cluster, SOLDIERS, 32.0);
    let player = watch(&mut cluster, 1, v(-30.0, 0.0, -2.0));
    cluster[player].link = link(100, 10, 0.02);
    cluster[player].input = Input::towards(v(1.0, 0.0, 0.2));
    let mut last = BTreeMap::<u64, DrawnPose>::new();
    let mut changes_of_kind = 0;
    let mut longest_step_m: f64 = 0.0;
    cluster.run_with_frames(10.0, |player, _| {
        assert_eq!(player.client.proxies().len(), SOLDIERS);
        for pose in player.client.proxy_poses() {
            if let Some(before) = last.insert(pose.character, pose) {
                changes_of_kind += usize::from(before.is_far != pose.is_far);
                longest_step_m = longest_step_m.max(before.feet.distance(pose.feet));
            }
            assert_eq!(u64::from(pose.team), 1 + pose.character % 2);
        }
    });
    let player = &cluster[player];
    assert!(player.count(&Event::HandedOff) >= 2);
    assert!(changes_of_kind > 300, "{changes_of_kind}");
    // In a frame, a march makes 0.05 m and a far proxy's error closes by 0.2 m at most. A near one
    // that has turned about unseen closes by a sixth of about 1 m.
    assert!(longest_step_m < 0.4, "{longest_step_m} m");
    assert_eq!(disappeared(player), [0; 0]);
    assert_eq!(appearances(player), SOLDIERS);
}

#[test]
fn rewind_finds_far_characters_where_each_smoothing_mode_draws_them() {
    let mut cluster = Cluster::new(setup(8192));
    march(&mut cluster, SOLDIERS, 32.0);
    for (character, mode) in (1..).zip(SMOOTHING_MODES) {
        let feet = v(-30.0, 0.0, 0.0);
        let player = watch_with(&mut cluster, character, feet, |options| {
            options.smoothing.mode = mode
        });
        let client = &cluster[player].client;
        let far = client.proxy_poses().filter(|pose| pose.is_far);
        let drawn = BTreeMap::from_iter(far.map(|pose| (pose.character, pose.feet)));
        let rewind = Some(Rewind {
            character_id: character,
            view_time_us: client.view_time_us().unwrap(),
        });
        cluster.run(0.1);
        let character_ids = drawn.keys().copied().collect();
        let found = cluster.query_rewound(Choice::Ids(CharacterIds { character_ids }), rewind);
        let errors_m = Vec::from_iter(
            found
                .unwrap()
                .iter()
                .map(|it| to_vec3(it.position).distance(drawn[&it.character_id])),
        );
        assert!(errors_m.len() >= SOLDIERS - 256);
        // A capsule's radius is 0.34 m. Each turns every 11 s, and is a guess for under a second then.
        let within_capsule = errors_m.iter().filter(|&&error_m| error_m < 0.34).count();
        assert!(
            within_capsule * 100 >= errors_m.len() * 90,
            "{mode:?}: {within_capsule}"
        );
        assert!(p99(errors_m) < 2.0, "{mode:?}");

        let shot_from_above = |feet: Vec3| Sweep {
            from: Some((feet + Vec3::Y * 9.0).to_array().into()),
            to: Some((feet + CHEST / 2.0).to_array().into()),
            ..Sweep::default()
        };
        let hits = drawn.iter().take(20).filter(|&(&target, &feet)| {
            let hit = cluster.cast(shot_from_above(feet), rewind).unwrap();
            hit.character_id == target
        });
        assert!(hits.count() >= 16, "{mode:?}");
    }
}

#[test]
fn a_far_character_has_its_facing_profile_team_and_animation_and_keeps_them_when_near() {
    let mut setup = setup(8192);
    add_profile(&mut setup.level_data, "knight", ContactRule::Pass);
    let mut cluster = Cluster::new(setup);
    stand(&mut cluster, SOLDIERS, 0.05);
    let knight = Npc {
        profile: "knight".into(),
        team: 70_000,
        yaw_deg: Some(90.0),
        attributes: [("name".into(), "Ulf".into())].into(),
        ..npc(7, at(60.0, 0.02, 0.0))
    };
    cluster.spawn(vec![knight]).unwrap();
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    let wave = Change {
        animation: Some(12),
        ..change(7)
    };
    let waved_at_us = cluster.now_us();
    cluster.update(wave).unwrap();
    let look = |cluster: &Cluster, is_far: bool| {
        let client = &cluster[player].client;
        let pose = client.pose_of(7).unwrap();
        assert_eq!((pose.is_far, pose.profile, pose.team), (is_far, 1, 70_000));
        assert!((pose.yaw_rad - FRAC_PI_2).abs() < 0.02);
        assert!(pose.feet.distance(v(60.0, 0.02, 0.0)) < 0.2);
        let waved_s = (client.view_time_us().unwrap() - waved_at_us) as f64 / 1e6;
        assert_eq!(pose.animation, 12);
        assert!((pose.animation_time_s - waved_s).abs() < 0.01);
        let instance = client
            .instances(v(50.0, 0.0, 0.0))
            .find(|it| it.character == 7)
            .unwrap();
        assert!((instance.position[0] - 10.0).abs() < 0.2);
        assert!((instance.rotation[1] - 0.5f32.sqrt()).abs() < 0.01);
        client.proxy(7).unwrap().attributes().get("name").cloned()
    };
    cluster.run(1.0);
    assert_eq!(look(&cluster, true), None);
    for (way, is_far) in [(Vec3::X, false), (Vec3::NEG_X, true)] {
        cluster[player].input = Input::towards(way);
        cluster.run(9.0);
        assert_eq!(look(&cluster, is_far).as_deref(), Some("Ulf"));
    }
    let character = 7;
    let events = [
        Event::Appeared { character },
        Event::AnimationChanged { character },
        Event::AttributesChanged { character },
    ];
    assert_eq!(events.map(|it| cluster[player].count(&it)), [1; 3]);
}

#[test]
fn far_bodies_passengers_and_sailors_are_drawn_as_what_they_are() {
    let mut cluster = Cluster::new(setup(8192));
    stand(&mut cluster, SOLDIERS, 0.05);
    cluster.set_objects([(1, ship(60.0, -20.0, 0.0))]);
    cluster.run(1.0);
    let [horse, rider, sailor, cargo] = [7, 8, 9, 10];
    let places = [
        at(-60.0, 0.02, -20.0),
        at(-60.0, 0.02, -19.0),
        at(60.0, 3.05, -20.0),
    ];
    let npcs = [horse, rider, sailor].into_iter().zip(places);
    cluster
        .spawn(npcs.map(|(id, place)| npc(id, place)).collect())
        .unwrap();
    cluster
        .spawn_bodies(vec![a_crate(cargo, v(0.0, 0.5, 70.0))])
        .unwrap();
    cluster.seat(rider, horse, at(0.0, 1.5, 0.0)).unwrap();
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    cluster.set_objects([(1, helm(4.0, 0.0))]);
    let gallop = Steering {
        character_id: horse,
        waypoints: vec![at(-60.0, 0.02, 60.0).unwrap()],
        ..Steering::default()
    };
    cluster.steer(gallop).unwrap();
    cluster.run(2.0);
    for _ in 0..20 {
        cluster.run(0.25);
        let [horse, rider, sailor, cargo] =
            [horse, rider, sailor, cargo].map(|id| cluster[player].client.pose_of(id).unwrap());
        assert!([horse, rider, sailor, cargo].iter().all(|pose| pose.is_far));
        assert!(rider.feet.distance(horse.feet + Vec3::Y * 1.5) < 1e-6);
        assert_eq!(rider.carrier, Some(horse.character));
        assert!(cargo.body.unwrap().centre.distance(v(0.0, 0.5, 70.0)) < 0.2);
        assert_eq!(sailor.velocity, Vec3::ZERO);
        // It is drawn 80 ms late, at 4 m/s.
        let truth = to_vec3(cluster.find(sailor.character).unwrap().position);
        assert!(sailor.feet.distance(truth) < 0.8, "{} {truth}", sailor.feet);
    }
    let mut instances = cluster[player].client.instances(Vec3::ZERO);
    let cargo = instances.find(|it| it.character == cargo).unwrap();
    assert_eq!((cargo.shape, cargo.scale), (InstanceShape::Box, [1.0; 3]));
}

#[test]
fn far_characters_keep_to_a_slope_uphill_and_downhill() {
    const SLOPE: f64 = 0.3;
    let mut setup = setup(8192);
    for vertex in &mut setup.level_data.geometry.meshes[0].vertices {
        vertex[1] += SLOPE as f32 * vertex[0] - 10.0;
    }
    setup.level_data.kill_height_m = -1000.0;
    setup.level_data.spawn_points = vec![Vec3::ZERO];
    let mut cluster = Cluster::new(setup);
    march(&mut cluster, SOLDIERS, 32.0);
    watch(&mut cluster, 1, v(0.0, -9.9, 0.0));
    let mut errors_m = Vec::new();
    cluster.run_with_frames(3.0, |player, _| {
        let far = player.client.proxy_poses().filter(|pose| pose.is_far);
        errors_m.extend(far.map(|pose| (pose.feet.y - (SLOPE * pose.feet.x - 10.0)).abs()));
    });
    // Drawn level, they would leave the ground at up to 0.9 m/s.
    let mean_m = errors_m.iter().sum::<f64>() / errors_m.len() as f64;
    assert!(mean_m < 0.125, "{mean_m} m");
}

#[test]
fn far_characters_that_drop_into_another_zone_land_on_the_ground_and_stand() {
    let mut cluster = Cluster::new(setup(8192));
    stand(&mut cluster, SOLDIERS, 0.05);
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    let dropped = [0.1, 0.1, 0.1, 0.1, 0.1, 13.0, 18.0, 23.0, 28.0, 48.0]
        .into_iter()
        .zip(7..);
    let npcs = dropped.clone().map(|(_, id)| npc(id, at(-4.0, 0.02, 60.0)));
    cluster.spawn(npcs.collect()).unwrap();
    cluster.run(2.0);
    let stay_above_ground = |player: &mut Player, _| {
        assert!(
            player
                .client
                .proxies()
                .all(|(_, proxy)| proxy.feet().y > -0.2)
        );
    };
    for (height_m, id) in dropped.clone() {
        cluster.teleport(id, None, at(4.0, height_m, 60.0)).unwrap();
        cluster.run_with_frames(0.3, stay_above_ground);
    }
    cluster.run_with_frames(4.5, stay_above_ground);
    for (_, id) in dropped {
        let pose = cluster[player].client.pose_of(id).unwrap();
        assert_eq!((pose.is_far, pose.mode), (true, Mode::Walking));
        assert!(pose.feet.distance(v(4.0, 0.0, 60.0)) < 0.25);
    }
}
