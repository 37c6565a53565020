//! These tests store a character, and load it under the same settings and under others.

use crate::character::Character;
use crate::command::{Change, CharacterCommand};
use crate::data::{AppliedCommand, CharacterData, LastMove, SessionId};
use crate::npc::{Crowd, Facing, Goal, Route, Steering, Surroundings, Wander};
use crate::spawn::SpawnOptions;
use crate::stats::MoveStats;
use crate::tests::pair::{Pair, attach, input_time};
use std::sync::Arc;
use throng_collision::{Geometry, Mesh};
use throng_domain::{CharacterId, CommandId, Duration, LoginId, ObjectId, WorldTime};
use throng_movement::{
    Ability, ActiveInfluence, Bounds, CustomMode, CustomModes, Effect, Influence, InfluenceKind,
    Input, LevelData, Mode, Platform, Source, State, Tunables, Vec3, World,
};
use throng_navigation::{Leg, Traversal};
use throng_protocol::{Animation, Appearance, Reason, ScheduledEffect, Visibility};
use throng_stored as stored;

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

/// A world with a profile, a clip, an ability and a custom mode for each of the `names`. Platforms
/// stand at `platforms_x`.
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

fn encoded(data: &CharacterData) -> Vec<u8> {
    let mut bytes = Vec::new();
    data.encode(&mut bytes);
    bytes
}

fn npc_spawn(world: &World, profile: u8) -> Vec<u8> {
    SpawnOptions {
        profile,
        appearance: Appearance {
            is_npc: true,
            ..Appearance::default()
        },
        ..SpawnOptions::default()
    }
    .store(world)
}

fn saved(character: &Character) -> Vec<u8> {
    let mut bytes = Vec::new();
    character.save(&mut bytes);
    bytes
}

fn npc(world: &World) -> CharacterData {
    let character = attach(world, 1, &[], &npc_spawn(world, 0)).unwrap();
    CharacterData::decode(&saved(&character), world).unwrap()
}

fn restore(data: &CharacterData, world: &World) -> CharacterData {
    CharacterData::renumbered(&encoded(data), world, CharacterId(1))
}

fn schedule(data: &mut CharacterData, effects: &[Effect]) {
    data.effects = (1..)
        .zip(effects)
        .map(|(at_us, &effect)| ScheduledEffect { at_us, effect })
        .collect();
    data.effect_deadlines = (100..)
        .take(effects.len())
        .map(Duration::from_micros)
        .collect();
}

/// An NPC that makes every possible use of the profile, clip, ability and mode at `index`.
fn user_of(world: &World, index: u8) -> CharacterData {
    let key = FIRST_ABILITY_KEY + u32::from(index);
    let influence = Influence {
        key,
        duration_us: 9,
        kind: InfluenceKind::Clip(index),
    };
    let mut data = npc(world);
    data.state.profile = index + 1;
    data.state.mode = Mode::Custom(index);
    data.state.cooldowns_us[usize::from(index)] = 5;
    data.state.influences.push(ActiveInfluence {
        influence,
        elapsed_us: 2,
    });
    let mode = Effect::SetMode(Mode::Custom(index));
    schedule(
        &mut data,
        &[
            Effect::SetProfile(index + 1),
            mode,
            Effect::Begin(influence),
            Effect::Cancel(key),
        ],
    );
    data
}

#[test]
fn every_field_of_a_record_comes_back_with_the_same_bits() {
    let world = world(&["dragon", "rat"], &[]);
    let odd = Vec3::new(-0.0, f64::MIN_POSITIVE / 4.0, 0.1);
    let mut data = npc(&world);
    // The state's fields in their order, so that this fails until a new one is added here.
    let public = (
        odd,
        -odd,
        Mode::Custom(1),
        (odd, -0.0f64),
        u16::MAX,
        u64::MAX,
        Some(0u32),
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
        u16::MAX,
        Some(0b1000u8),
        true,
    );
    data.state = postcard::from_bytes(&postcard::to_stdvec(&(public, rest)).unwrap()).unwrap();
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
        data.state.influences.push(ActiveInfluence {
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
        Effect::Begin(data.state.influences[3].influence),
        Effect::Cancel(0),
        Effect::SetAbilities(0),
        Effect::SetAbilities(0b1100),
    ];
    effects.extend(
        [
            Mode::Walking,
            Mode::Falling,
            Mode::Swimming,
            Mode::Flying,
            Mode::Climbing,
            Mode::None,
        ]
        .map(Effect::SetMode),
    );
    schedule(&mut data, &effects);
    data.connection = SessionId(11);
    data.heard_at = WorldTime::from_micros(12);
    data.last_move = Some(LastMove {
        number: 0,
        clock_us: 13,
    });
    data.budget.restart(Duration::from_micros(14));
    data.budget.fill(
        &world.rules().network,
        Duration::from_micros(15),
        Duration::from_micros(16),
    );
    data.forced_time = Duration::from_micros(17);
    data.skipped_air_time = Duration::from_micros(18);
    data.corrections.likely_cause = Some(Reason::Forced);
    data.corrections.owner_has_state = true;
    data.corrections.corrected_at = Some(Duration::ZERO);
    data.world_ref.world = 19;
    data.appearance.attributes =
        [("name".into(), "Ember".into()), (String::new(), "é".into())].into();
    data.appearance.visibility = Visibility::Nobody;
    data.appearance.team = 20;
    data.appearance.party = u64::MAX;
    data.appearance.view_range_m = 2000;
    data.appearance.is_spectator = true;
    data.appearance.abilities = Some(0b100);
    data.appearance.animation = Animation {
        number: 26,
        started_at_us: 27,
    };
    data.corrections.given_yaw = Some(0);
    data.applied_commands.push_back(AppliedCommand {
        id: CommandId(u64::MAX),
        unix_s: 21,
    });
    data.triggers = vec![ObjectId(1), ObjectId(1_000_000)];
    data.suspicion.clear_at = WorldTime::from_micros(22);
    let patrol = Goal::Waypoints {
        points: vec![odd, -odd],
        is_loop: true,
    };
    let chase = Goal::Chase {
        character: CharacterId(23),
        has_arrived: true,
        is_blocked: true,
    };
    for (goal, facing) in [
        (patrol, Facing::Character(CharacterId(24))),
        (chase, Facing::Yaw(0)),
        (Goal::Stand, Facing::Yaw(25)),
        (
            Goal::Destination(Vec3::new(26.0, -0.0, 27.0)),
            Facing::Yaw(0),
        ),
        (Goal::Wander(None), Facing::Yaw(0)),
        (Goal::Wander(Some(Vec3::ZERO)), Facing::Yaw(0)),
        (Goal::Return, Facing::Yaw(0)),
    ] {
        data.steering = Some(Box::new(Steering {
            goal,
            arrival_radius_m: 0.5,
            speed_m_s: f64::INFINITY,
            facing: Some(facing),
            home: Some(Vec3::splat(28.0)),
            wander: Some(Wander {
                radius_m: 29.0,
                speed_m_s: f64::INFINITY,
                pause_s: 30.0,
            }),
            leash_m: 31.0,
            sense_radius_m: 32.0,
            chases_noticed: true,
            noticed: vec![CharacterId(33), CharacterId(34)],
            route: Route {
                from: Vec3::splat(35.0),
                legs: [
                    Traversal::Walk,
                    Traversal::Drop,
                    Traversal::Bank,
                    Traversal::Ladder,
                    Traversal::Jump { arc_m: 36.0 },
                ]
                .map(|traversal| Leg {
                    to: Vec3::splat(37.0),
                    traversal,
                })
                .into(),
            },
        }));
        let restored = restore(&data, &world);
        // Unlike `==`, the text tells -0.0 from 0.0.
        assert_eq!(format!("{restored:?}"), format!("{data:?}"));
    }
}

#[test]
fn profiles_clips_abilities_and_modes_keep_their_names_when_others_are_added_or_removed() {
    let before = world(&["dragon", "rat"], &[]);
    for (after, index) in [
        (world(&["bear", "dragon", "rat"], &[]), 2),
        (world(&["rat"], &[]), 0),
    ] {
        let restored = restore(&user_of(&before, 1), &after);
        assert_eq!(restored, user_of(&after, index));
        let spawned = attach(&after, 1, &[], &npc_spawn(&before, 2)).unwrap();
        assert_eq!(spawned.state().profile, index + 1);
    }
}

#[test]
fn what_has_been_removed_from_the_settings_falls_back_or_ends() {
    let after = world(&["bear", "dragon"], &[]);
    let before = world(&["dragon", "rat"], &[]);
    let restored = restore(&user_of(&before, 1), &after);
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
    let reattach =
        |world: &World, data: &[u8]| attach(world, 1, data, &npc_spawn(&with_rat, 2)).unwrap();
    for data in [Vec::new(), saved(&reattach(&with_rat, &[]))] {
        let mut character = reattach(&without, &saved(&reattach(&without, &data)));
        assert_eq!(character.state().profile, 0);
        assert_eq!(reattach(&with_rat, &saved(&character)).state().profile, 2);

        let change = CharacterCommand::Change(Change {
            profile: Some(0),
            ..Change::default()
        });
        let time = input_time(0, 0);
        character
            .apply_command(&without, &change, time, &mut MoveStats::default())
            .unwrap();
        character.move_npc(
            &without,
            WorldTime::from_micros(100_000),
            Surroundings::nobody(&Crowd::default()),
            &mut MoveStats::default(),
        );
        assert_eq!(reattach(&with_rat, &saved(&character)).state().profile, 0);
    }
}

#[test]
fn at_a_login_under_another_level_a_platform_is_found_by_its_place_and_abilities_are_let_go() {
    let mut data = npc(&world(&[], &[10.0, 20.0]));
    data.state.feet = Vec3::new(21.0, 0.02, 0.0);
    data.state.platform = Some(1);
    data.state.held_flags = Input::CROUCH | Input::spare(0);
    for (platforms_x, platform) in [
        (&[10.0, 20.0, 30.0], Some(1)),
        (&[5.0, 10.0, 20.0], Some(2)),
        (&[5.0; 3], None),
    ] {
        let world = world(&[], platforms_x);
        let later = CharacterData::restore(&encoded(&data), &world, CharacterId(1), LoginId(2));
        let state = later.unwrap().state;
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
