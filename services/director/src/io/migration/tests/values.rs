//! These tests check that each kind of value means the same after a migration.

use super::fixture::*;
use crate::migration::{convert, format1};
use throng_authority::Character;
use throng_domain::registry::{EntryBody, RegistryKey};
use throng_domain::{CharacterId, LoginId, ObjectId, Record, WorldId, WorldTime};
use throng_movement::{Block, InfluenceKind, LevelData, Mode, Route, Shape, Source, Vec3, World};
use throng_protocol::Visibility;
use throng_store::Store;
use throng_stored::{self as stored, effect, influence, steering, vector};
use tonic::Code;

#[test]
fn a_baked_level_of_format_1_opens_and_bakes_to_the_same_bytes() {
    let town = World::load(TOWN).unwrap();
    assert_eq!(town.rules().movement.walk_speed_m_s, 5.0);
    assert_eq!(town.rules().profiles["dragon"].half_height_m, 2.0);
    assert_eq!(
        town.platform_pose(0, 0).unwrap().pivot,
        Vec3::new(-50.0, 5.0, -50.0)
    );
    assert_eq!(town.bounds().max, Vec3::new(100.0, 0.0, 100.0));
    assert_eq!(LevelData::from_baked(TOWN).unwrap().bake(), TOWN);
}

#[tokio::test]
async fn a_migrated_record_has_the_state_that_begins_the_old_one_and_a_zone_saves_it_unchanged() {
    let definition = unchanged();
    let store = migrated(&definition).await;
    for old in old_records() {
        let new = store
            .record(old.zone.world, old.character)
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            Record {
                state: old.state.clone(),
                ..new.clone()
            },
            old
        );
        let (state, _) = Character::peek(&new.state, &definition.world).unwrap();
        let encoded = postcard::to_stdvec(&state).unwrap();
        // Format 1 had no pitch, no granted abilities and no spectators.
        assert!(old.state[1..].starts_with(encoded.strip_suffix(&[0; 3]).unwrap()));

        let login = old.epoch.login;
        let mut saved = Vec::new();
        Character::attach(
            &definition.world,
            old.character,
            login,
            &new.state,
            &[],
            WorldTime::ZERO,
        )
        .unwrap()
        .save(&mut saved);
        let saved: stored::Character = stored::decode(&saved).unwrap();
        let before: stored::Character = stored::decode(&new.state).unwrap();
        assert_eq!(before.login, login.0);
        assert_eq!(
            before.connection,
            u64::from(old.epoch.resume) << 32 | u64::from(old.epoch.gateway.0)
        );
        assert_eq!(
            stored::Character {
                level_hash: before.level_hash,
                ..saved
            },
            before
        );
    }
}

#[tokio::test]
async fn characters_keep_their_places_appearance_steering_and_effects() {
    let definition = unchanged();
    let level = &definition.world;
    let store = migrated(&definition).await;
    for (world, id, place) in [
        (0, 101, [20.0, 0.0, -40.0]),
        (5, 102, [-15.0, 10.0, 25.0]),
        (5, 4, [5.0, 10.0, 6.0]),
    ] {
        assert!(
            state(&store, world, id, level)
                .await
                .feet
                .distance(place.into())
                < 0.05,
            "character {id}"
        );
    }
    let (dragon, appearance) = Character::peek(
        &store
            .record(WorldId(0), CharacterId(1))
            .await
            .unwrap()
            .unwrap()
            .state,
        level,
    )
    .unwrap();
    assert_eq!(dragon.mode, Mode::Walking);
    assert_eq!(
        (
            &*appearance.attributes["name"],
            appearance.visibility,
            appearance.team
        ),
        ("Ember", Visibility::Team, 3)
    );
    assert_eq!(state(&store, 0, 6, level).await.platform, Some(0));

    let patrol = stored::Waypoints {
        coordinates: vec![-10.0, 0.0, 90.0, -10.0, 0.0, 10.0],
        is_loop: true,
    };
    let goal = Some(steering::Goal::Waypoints(patrol));
    let expected = stored::Steering {
        goal,
        arrival_radius_m: Some(0.5),
        speed_m_s: Some(0.5),
        ..Default::default()
    };
    assert_eq!(character(&store, 0, 2).await.steering, Some(expected));
    let goal = Some(steering::Goal::Chase(stored::Chase {
        character: 1,
        has_arrived: true,
        is_blocked: false,
    }));
    let expected = stored::Steering {
        goal,
        arrival_radius_m: Some(1.5),
        speed_m_s: Some(f64::INFINITY),
        ..Default::default()
    };
    assert_eq!(character(&store, 0, 3).await.steering, Some(expected));

    let radial = Source::Radial {
        centre: Vec3::new(90.0, 0.0, 90.0),
        radius_m: 2.0,
        speed_m_s: -3.0,
    };
    let lasting = [
        InfluenceKind::SpeedScale(0.5),
        InfluenceKind::Force(Vec3::NEG_Y),
        InfluenceKind::Override {
            source: radial,
            priority: 9,
        },
        InfluenceKind::Add(Source::MoveTo(Vec3::new(-30.0, 0.0, 31.0))),
        InfluenceKind::Add(Source::JumpArc {
            offset: Vec3::X,
            height_m: 0.25,
        }),
        InfluenceKind::Add(Source::Constant(Vec3::X * 0.001)),
        InfluenceKind::Clip(level.rules().clip_index("roll").unwrap()),
    ];
    let affected = state(&store, 0, 8, level).await;
    assert_eq!(
        Vec::from_iter(affected.influences().map(|(influence, _)| influence.kind)),
        lasting
    );
    let affected = character(&store, 0, 8).await;
    assert_eq!(
        (affected.triggers, affected.applied_commands.len()),
        (vec![4], 11)
    );
    let waiting = Vec::from_iter(
        affected
            .effects
            .into_iter()
            .map(|scheduled| scheduled.effect.unwrap().kind.unwrap()),
    );
    let [
        effect::Kind::Impulse(impulse),
        effect::Kind::Launch(launch),
        effect::Kind::Begin(bow),
        effect::Kind::Cancel(_),
    ] = &waiting[..]
    else {
        panic!("{waiting:?}")
    };
    assert_eq!(*impulse, vector([0.0, -2.0, 0.0]));
    let velocity = Some(vector([0.0, 0.5, 0.0]));
    assert_eq!(
        *launch,
        stored::Launch {
            velocity,
            replaces_horizontal: false,
            replaces_vertical: true
        }
    );
    assert_eq!(
        (bow.duration_us, &bow.kind),
        (2_000_000, &Some(influence::Kind::Clip("bow".into())))
    );
}

#[test]
fn a_cooldown_of_format_1_gets_its_abilitys_name() {
    let mut old: format1::Record = format1::decode(&old_records()[1].state).unwrap().unwrap();
    old.state.cooldowns_us = [0, 7, 9, 0, 0, 0];
    let cooldowns = convert::record(old, String::new(), unchanged().world.names())
        .state
        .unwrap()
        .cooldowns;
    let named = Vec::from_iter(
        cooldowns
            .iter()
            .map(|cooldown| (&*cooldown.ability, cooldown.remaining_us)),
    );
    assert_eq!(named, [("dash", 7), ("roll", 9)]);
}

#[tokio::test]
async fn objects_removals_and_deletions_are_kept() {
    let definition = unchanged();
    let mut game = game(&migrated(&definition).await, &definition).await;
    let block = |centre: [f64; 3], size: [f64; 3], yaw_deg: f64| Block {
        centre: centre.into(),
        size: size.into(),
        yaw_rad: yaw_deg.to_radians(),
    };
    let waypoints = vec![Vec3::new(60.0, 3.0, 70.0)];
    let route = Route {
        waypoints,
        speed_m_s: 2.0,
        pause_s: 1.0,
        is_loop: true,
        turn_deg_s: 15.0,
        is_one_way: false,
        course: Vec::new(),
    };
    let objects = [
        (
            0,
            1,
            Shape::Door {
                block: block([30.0, 2.0, 0.0], [1.0, 4.0, 6.0], 0.0),
                is_open: false,
            },
        ),
        (
            0,
            2,
            Shape::Door {
                block: block([30.0, 2.0, 10.0], [1.0, 4.0, 6.0], 0.0),
                is_open: true,
            },
        ),
        (
            0,
            3,
            Shape::Platform {
                block: block([60.0, 3.0, 60.0], [4.0, 1.0, 4.0], 90.0),
                route,
                deck: None,
            },
        ),
        (
            0,
            4,
            Shape::Trigger(block([-30.0, 1.0, 30.0], [10.0, 2.0, 10.0], 0.0)),
        ),
        (
            5,
            1,
            Shape::Door {
                block: block([40.0, 12.0, 0.0], [2.0, 4.0, 6.0], 0.0),
                is_open: false,
            },
        ),
    ];
    for (world, id, shape) in objects {
        let key = RegistryKey::Object(WorldId(world), ObjectId(id));
        let entry = game.registry().get(key).unwrap();
        let object = throng_worlds::object_in(entry);
        assert_eq!(object.shape_at(u64::MAX), Some(&shape));
        let old = old_entries()
            .into_iter()
            .find(|old| old.key == key)
            .unwrap();
        let (Some(EntryBody::Object(old)), Some(EntryBody::Object(new))) = (&old.body, &entry.body)
        else {
            panic!("{key:?}")
        };
        // Format 1 had no one-way platforms, courses or decks.
        let is_platform = matches!(shape, Shape::Platform { .. });
        let added: &[u8] = if is_platform { &[0; 3] } else { &[] };
        assert_eq!(object.encode(), [&old.stored, added].concat());
        assert_eq!(new.for_clients, [&old.for_clients, added].concat());
    }
    assert_eq!(
        game.registry().removal(CharacterId(7), LoginId(0)),
        Some("slain")
    );
    assert_eq!(game.world(WorldId(7)).err().unwrap().code(), Code::NotFound);
}
