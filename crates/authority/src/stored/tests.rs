//! The stored form of a record, under the same settings and under others.

use super::Pair;
use crate::record::{Done, Record};
use crate::*;
use std::sync::Arc;
use throng_collision::{Geometry, Mesh};
use throng_movement::{
    Ability, LevelData, Bounds, CustomMode, CustomModes, Effect, Influence, InfluenceKind, Input,
    Mode, Platform, Source, State, Tunables, Vec3, World,
};
use throng_protocol::{Appearance, Reason, ScheduledEffect, Visibility};
use throng_rpc::stored;

/// The key of the dash or clip of the ability on flag 0.
const FIRST_ABILITY_KEY: u32 = u32::MAX - 5;

struct Inert(&'static str);

impl CustomMode for Inert {
    fn name(&self) -> &str {
        self.0
    }

    fn begins(&self, _: &State, _: Input) -> bool {
        false
    }

    fn velocity(&self, _: &State, _: Input, _: &Tunables, _: f64, _: &mut u64) -> Option<Vec3> {
        None
    }
}

/// Each of the `names` is that of a profile, a clip, an ability and a custom mode. Platforms stand at `platforms_x`.
fn world(names: &[&'static str], platforms_x: &[f64]) -> World {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: Vec3::new(-2.0, -1.0, -2.0),
        max: Vec3::new(2.0, 0.0, 2.0),
    });
    let platform = |&x: &f64| Platform {
        mesh: mesh.clone(),
        waypoints: vec![Vec3::X * x],
        ..Platform::default()
    };
    let mut level_data = LevelData {
        spawn_points: vec![Vec3::Y],
        kill_height_m: -20.0,
        platforms: platforms_x.iter().map(platform).collect(),
        geometry: Geometry {
            meshes: vec![mesh.clone()],
            terrains: vec![],
        },
        ..LevelData::default()
    };
    let mut modes = CustomModes::new();
    for (flag, &name) in (0..).zip(names) {
        let mut ability = Ability::default();
        ability.flag = flag;
        level_data.rules.abilities.insert(name.into(), ability);
        level_data
            .rules
            .profiles
            .insert(name.into(), Tunables::default());
        level_data
            .rules
            .clips
            .insert(name.into(), vec![Vec3::ZERO; 2]);
        level_data.custom_modes.push(name.into());
        modes.push(Arc::new(Inert(name)));
    }
    World::load_with(&level_data.bake(), &modes).unwrap()
}

fn encoded(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.encode(&mut bytes);
    bytes
}

fn birth(world: &World, profile: u8) -> Vec<u8> {
    Arrival {
        profile,
        appearance: Appearance {
            is_npc: true,
            ..Appearance::default()
        },
        ..Arrival::default()
    }
    .store(world)
}

fn saved(character: &Character) -> Vec<u8> {
    let mut bytes = Vec::new();
    character.save(&mut bytes);
    bytes
}

fn npc(world: &World) -> Record {
    Record::decode(
        &saved(&Character::attach(world, 1, 1, &[], &birth(world, 0), 0).unwrap()),
        world,
    )
    .unwrap()
}

fn schedule(record: &mut Record, effects: &[Effect]) {
    record.effects = (1..)
        .zip(effects)
        .map(|(at_us, &effect)| ScheduledEffect { at_us, effect })
        .collect();
    record.effect_deadlines_us = (100..).take(effects.len()).collect();
}

/// An NPC that uses the profile, clip, ability and mode of the name at `index` in every way that it can.
fn user_of(world: &World, index: u8) -> Record {
    let key = FIRST_ABILITY_KEY + u32::from(index);
    let influence = Influence {
        key,
        duration_us: 9,
        kind: InfluenceKind::Clip(index),
    };
    let mut record = npc(world);
    record.state.profile = index + 1;
    record.state.mode = Mode::Custom(index);
    record.state.cooldowns_us[usize::from(index)] = 5;
    record.state.influences.push(throng_movement::ActiveInfluence {
        influence,
        elapsed_us: 2,
    });
    let mode = Effect::SetMode(Mode::Custom(index));
    schedule(
        &mut record,
        &[
            Effect::SetProfile(index + 1),
            mode,
            Effect::Begin(influence),
            Effect::Cancel(key),
        ],
    );
    record
}

#[test]
fn every_field_of_a_record_comes_back_with_the_same_bits() {
    let world = world(&["dragon", "rat"], &[]);
    let odd = Vec3::new(-0.0, f64::MIN_POSITIVE / 4.0, 0.1);
    let mut record = npc(&world);
    // The state's fields in their order, so that this fails until a new one is added here.
    let public = (
        odd,
        -odd,
        Mode::Custom(1),
        (odd, -0.0f64),
        u16::MAX,
        u64::MAX,
        Some(0u16),
        true,
        2u8,
    );
    let rest = (
        [3u32, 4, 0, 0, 0, 0],
        5u64,
        u8::MAX,
        6u16,
        u8::MAX,
        7u8,
        8u32,
        Vec::<u8>::new(),
    );
    record.state = postcard::from_bytes(&postcard::to_stdvec(&(public, rest)).unwrap()).unwrap();
    let kinds = [
        InfluenceKind::SpeedScale(-0.0),
        InfluenceKind::Force(odd),
        InfluenceKind::Follow(odd),
        InfluenceKind::Override {
            source: Source::Constant(odd),
            priority: 255,
        },
        InfluenceKind::Add(Source::Radial {
            centre: odd,
            radius_m: -0.0,
            speed_m_s: -2.0,
        }),
        InfluenceKind::Add(Source::MoveTo(odd)),
        InfluenceKind::Add(Source::JumpArc {
            offset: odd,
            height_m: 3.0,
        }),
        InfluenceKind::Clip(1),
    ];
    for (key, kind) in (u32::MAX - 7..=u32::MAX).zip(kinds) {
        let influence = Influence {
            key,
            duration_us: 9,
            kind,
        };
        record.state.influences.push(throng_movement::ActiveInfluence {
            influence,
            elapsed_us: 2,
        });
    }
    let mut effects = vec![
        Effect::Impulse(odd),
        Effect::Force(odd),
        Effect::Launch {
            velocity: odd,
            replaces_horizontal: true,
            replaces_vertical: false,
        },
        Effect::RequestVelocity {
            velocity: odd,
            is_immediate: true,
        },
        Effect::SetProfile(0),
        Effect::Begin(record.state.influences[3].influence),
        Effect::Cancel(0),
    ];
    effects.extend(
        [
            Mode::Walking,
            Mode::Falling,
            Mode::Swimming,
            Mode::Flying,
            Mode::None,
        ]
        .map(Effect::SetMode),
    );
    schedule(&mut record, &effects);
    record.connection = 11;
    record.heard_at_us = 12;
    record.last_move = Some(crate::record::LastMove {
        number: 0,
        clock_us: 13,
    });
    record.budget.restart(14);
    record.budget.fill(&world.rules().network, 15, 16);
    record.forced_us = 17;
    record.hung_us = 18;
    record.verdicts.suspected = Some(Reason::Forced);
    record.verdicts.is_ready = true;
    record.verdicts.ignores_errors = true;
    record.verdicts.corrected_at_us = Some(0);
    record.world_ref.world = 19;
    record.appearance.attributes =
        [("name".into(), "Ember".into()), (String::new(), "é".into())].into();
    record.appearance.visibility = Visibility::Nobody;
    record.appearance.team = 20;
    record.errands.push_back(Done {
        errand: u64::MAX,
        unix_s: 21,
    });
    record.triggers = vec![1, 2048];
    record.conduct.clear_at_us = 22;
    let patrol = Goal::Waypoints {
        points: vec![odd, -odd],
        is_loop: true,
    };
    for goal in [
        patrol,
        Goal::Chase {
            character: 23,
            has_arrived: true,
        },
    ] {
        record.course = Some(Box::new(Course {
            goal,
            arrival_radius_m: 0.5,
            speed_m_s: f64::INFINITY,
        }));
        let restored = Record::restore(&encoded(&record), &world, 1, 1).unwrap();
        // Unlike `==`, the text tells -0.0 from 0.0.
        assert_eq!(format!("{restored:?}"), format!("{record:?}"));
    }
}

#[test]
fn profiles_clips_abilities_and_modes_keep_their_names_when_others_are_added_or_removed() {
    let before = world(&["dragon", "rat"], &[]);
    for (after, index) in [
        (world(&["bear", "dragon", "rat"], &[]), 2),
        (world(&["rat"], &[]), 0),
    ] {
        let restored = Record::restore(&encoded(&user_of(&before, 1)), &after, 1, 1).unwrap();
        assert_eq!(restored, user_of(&after, index));
        let newborn = Character::attach(&after, 1, 1, &[], &birth(&before, 2), 0).unwrap();
        assert_eq!(newborn.state().profile, index + 1);
    }
}

#[test]
fn what_has_been_removed_from_the_settings_falls_back_or_ends() {
    let after = world(&["bear", "dragon"], &[]);
    let restored = Record::restore(
        &encoded(&user_of(&world(&["dragon", "rat"], &[]), 1)),
        &after,
        1,
        1,
    )
    .unwrap();
    let mut expected = npc(&after);
    schedule(
        &mut expected,
        &[Effect::SetProfile(0), Effect::SetMode(Mode::Falling)],
    );
    assert_eq!(restored, expected);
}

#[test]
fn a_removed_profile_returns_with_its_name_unless_the_game_has_given_another() {
    let with_rat = world(&["dragon", "rat"], &[]);
    let without = world(&["bear", "dragon"], &[]);
    let attach = |world: &World, record: &[u8]| {
        Character::attach(world, 1, 1, record, &birth(&with_rat, 2), 0).unwrap()
    };
    for record in [Vec::new(), saved(&attach(&with_rat, &[]))] {
        let mut character = attach(&without, &saved(&attach(&without, &record)));
        assert_eq!(character.state().profile, 0);
        assert_eq!(attach(&with_rat, &saved(&character)).state().profile, 2);

        let change = Order::Change(Change {
            profile: Some(0),
            ..Change::default()
        });
        let moment = Moment {
            session_us: 0,
            world_us: 0,
            answer_us: 0,
        };
        character
            .obey(&without, &change, moment, &mut Tally::default())
            .unwrap();
        character.drive(&without, 100_000, |_| None, &mut Tally::default());
        assert_eq!(attach(&with_rat, &saved(&character)).state().profile, 0);
    }
}

#[test]
fn under_another_level_a_platform_is_found_by_its_place_and_abilities_are_let_go() {
    let mut record = npc(&world(&[], &[10.0, 20.0]));
    record.state.feet = Vec3::new(21.0, 0.02, 0.0);
    record.state.platform = Some(1);
    record.state.held_flags = Input::CROUCH | Input::spare(0);
    for (platforms_x, platform) in [
        (&[10.0, 20.0, 30.0], Some(1)),
        (&[5.0, 10.0, 20.0], Some(2)),
        (&[5.0; 3], None),
    ] {
        let state = Record::restore(&encoded(&record), &world(&[], platforms_x), 1, 1)
            .unwrap()
            .state;
        assert_eq!(
            (state.platform, state.held_flags),
            (platform, Input::CROUCH)
        );
    }
}

#[test]
fn a_field_from_a_later_build_is_passed_over() {
    let pair = Pair::running();
    let mut bytes = saved(&pair.character);
    // Field 1000, a varint, with the value 1.
    bytes.extend([0xc0, 0x3e, 1]);
    assert_eq!(Character::peek(&bytes, &pair.world).unwrap().0, pair.owner);
}

#[test]
fn a_running_players_record_is_small_and_holds_no_name_or_list() {
    let bytes = saved(&Pair::running().character);
    assert!(bytes.len() < 200, "{} bytes", bytes.len());
    let character: stored::Character = stored::decode(&bytes).unwrap();
    let state = character.state.unwrap();
    assert!(state.profile.is_empty() && state.cooldowns.is_empty() && character.effects.is_empty());
}
