//! On the store in `tests/fixtures/format-1`. What is expected comes from the calls in its `make.py`.

use super::*;
use crate::{Game, Layout};
use prost::Message;
use throng_authority::Character;
use throng_movement::{
    Block, LevelData, InfluenceKind, Mode, Route, Shape, Source, State, Tunables, Vec3, World,
};
use throng_protocol::Visibility;
use throng_rpc::cluster::{FactKey, Member};
use throng_rpc::stored::{course, effect, influence, vector};
use throng_rpc::v1::CreateWorldRequest;
use throng_store::{MemoryStore, Versioned};
use tonic::Code;

const TOWN: &[u8] = include_bytes!("../../../../tests/fixtures/format-1/town.level");
const ARENA: &[u8] = include_bytes!("../../../../tests/fixtures/format-1/arena.level");
const VALUES: &str = include_str!("../../../../tests/fixtures/format-1/values.txt");
/// World, id and profile.
const NPCS: [(u32, u64, &str); 5] = [
    (0, 1, "dragon"),
    (0, 2, "rat"),
    (0, 3, ""),
    (5, 4, "rat"),
    (6, 5, "dragon"),
];

fn values<M: Message + Default>(kind: &str) -> Vec<M> {
    let decode = |line: &str| {
        M::decode(&hex::decode(line.rsplit(' ').next().unwrap()).unwrap()[..]).unwrap()
    };
    VALUES
        .lines()
        .filter(|line| line.starts_with(kind))
        .map(decode)
        .collect()
}

async fn save(store: &MemoryStore, records: impl IntoIterator<Item = Record>) {
    let checkpoints = Vec::from_iter(records.into_iter().map(|record| Checkpoint {
        record,
        is_playing: false,
    }));
    store.save(&checkpoints, Duration::ZERO).await.unwrap();
}

async fn old_store() -> MemoryStore {
    let store = MemoryStore::default();
    save(&store, values("record")).await;
    store.merge(&values("fact")).await.unwrap();
    store
}

/// The town as world 0, and the arena under each of `names`, after `edit` of each.
fn define(names: &[&str], edit: impl Fn(&mut LevelData)) -> Definition {
    let bake = |baked| {
        let mut level_data = LevelData::from_baked(baked).unwrap();
        edit(&mut level_data);
        level_data.bake()
    };
    let layout = Layout {
        zone_size_m: 256.0,
        view_radius_m: 100.0,
        tick_hz: 20,
    };
    let mut definition = Definition::new(bake(TOWN), layout, &Vec::new()).unwrap();
    for name in names {
        definition
            .add_level(name, bake(ARENA), &Vec::new())
            .unwrap();
    }
    definition
}

fn unchanged() -> Definition {
    define(&["arena"], |_| ())
}

fn add_bear(level_data: &mut LevelData) {
    level_data
        .rules
        .profiles
        .insert("bear".into(), level_data.rules.movement.clone());
}

fn set_everywhere(level_data: &mut LevelData, set: impl Fn(&mut Tunables)) {
    for tunables in level_data
        .rules
        .profiles
        .values_mut()
        .chain([&mut level_data.rules.movement])
    {
        set(tunables);
    }
}

async fn migrated(definition: &Definition) -> MemoryStore {
    let store = old_store().await;
    migrate(&store, definition).await.unwrap();
    store
}

async fn contents(store: &MemoryStore) -> (Vec<Record>, Vec<Fact>) {
    let mut facts = all_facts(store).await.unwrap();
    facts.sort_by_key(Fact::key);
    (store.records(0).await.unwrap().records, facts)
}

async fn character(store: &MemoryStore, world: u32, id: u64) -> stored::Character {
    stored::decode(&store.record(world, id).await.unwrap().unwrap().state).unwrap()
}

async fn state(store: &MemoryStore, world: u32, id: u64, level: &World) -> State {
    Character::peek(
        &store.record(world, id).await.unwrap().unwrap().state,
        level,
    )
    .unwrap()
    .0
}

async fn game(store: &MemoryStore, definition: &Definition) -> Game {
    let mut game = Game::new(1, definition.clone(), [0; 32]);
    game.learn(0, all_facts(store).await.unwrap());
    game
}

async fn assert_profiles_and_levels(store: &MemoryStore, definition: &Definition) {
    for (world, id, profile) in NPCS {
        let number = state(store, world, id, &definition.world).await.profile;
        assert_eq!(
            Some(number),
            definition.world.rules().profile_index(profile),
            "NPC {id}"
        );
    }
    let mut game = game(store, definition).await;
    let birth = game.facts().birth(2).unwrap();
    assert_eq!(
        stored::decode::<stored::Arrival>(&birth.arrival)
            .unwrap()
            .profile,
        "rat"
    );
    assert_eq!(
        [5, 6].map(|world| game.level(world).unwrap().name),
        ["arena", ""]
    );
}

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
    for old in values::<Record>("record") {
        let new = store
            .record(old.zone().world, old.character)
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
        let (old_state, _) = postcard::take_from_bytes::<State>(&old.state[1..]).unwrap();
        assert_eq!(state.hash(), old_state.hash());

        let login = old.epoch().login;
        let mut saved = Vec::new();
        Character::attach(&definition.world, old.character, login, &new.state, &[], 0)
            .unwrap()
            .save(&mut saved);
        let saved: stored::Character = stored::decode(&saved).unwrap();
        let before: stored::Character = stored::decode(&new.state).unwrap();
        assert_eq!(before.login, login);
        assert_eq!(
            before.connection,
            u64::from(old.epoch().resume) << 32 | u64::from(old.epoch().gateway)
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
async fn characters_keep_their_places_looks_steering_and_effects() {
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
    let (dragon, appearance) =
        Character::peek(&store.record(0, 1).await.unwrap().unwrap().state, level).unwrap();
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
    let goal = Some(course::Goal::Waypoints(patrol));
    let expected = stored::Course {
        goal,
        arrival_radius_m: Some(0.5),
        speed_m_s: Some(0.5),
    };
    assert_eq!(character(&store, 0, 2).await.course, Some(expected));
    let goal = Some(course::Goal::Chase(stored::Chase {
        character: 1,
        has_arrived: true,
    }));
    let expected = stored::Course {
        goal,
        arrival_radius_m: Some(1.5),
        speed_m_s: Some(f64::INFINITY),
    };
    assert_eq!(character(&store, 0, 3).await.course, Some(expected));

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
    assert_eq!((affected.triggers, affected.errands.len()), (vec![4], 11));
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
    let mut old: format1::Record = format1::decode(&values::<Record>("record")[1].state)
        .unwrap()
        .unwrap();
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
        let key = FactKey::object(world, id);
        let fact = game.facts().get(key).unwrap();
        let object = throng_worlds::object_in(fact);
        assert_eq!(object.shape_at(u64::MAX), Some(&shape));
        let old = values::<Fact>("fact")
            .into_iter()
            .find(|old| old.key() == key)
            .unwrap();
        let (Some(Body::Fixture(old)), Some(Body::Fixture(new))) = (&old.body, &fact.body) else {
            panic!("{key:?}")
        };
        assert_eq!(object.encode(), old.object);
        assert_eq!(new.for_clients, old.for_clients);
    }
    assert_eq!(game.facts().removal(7, 0), Some("slain"));
    assert_eq!(game.level(7).err().unwrap().code(), Code::NotFound);
}

#[tokio::test]
async fn profiles_and_worlds_are_right_after_a_later_change_of_the_settings() {
    let store = migrated(&unchanged()).await;
    assert_profiles_and_levels(&store, &unchanged()).await;
    let later = define(&["annex", "arena"], |level_data| {
        add_bear(level_data);
        level_data.rules.movement.gravity_m_s2 = 1.234;
        level_data.kill_height_m -= 1.0;
    });
    migrate(&store, &later).await.unwrap();
    assert_profiles_and_levels(&store, &later).await;
}

#[tokio::test]
async fn profiles_and_worlds_are_right_when_the_settings_change_with_the_upgrade() {
    let edits: [fn(&mut LevelData); 5] = [
        add_bear,
        |level_data| {
            add_bear(level_data);
            level_data
                .rules
                .profiles
                .insert("ant".into(), Tunables::default());
            level_data
                .rules
                .clips
                .insert("bend".into(), vec![Vec3::ZERO; 2]);
        },
        |level_data| {
            add_bear(level_data);
            set_everywhere(level_data, |tunables| tunables.gravity_m_s2 = 1.234);
        },
        |level_data| {
            add_bear(level_data);
            set_everywhere(level_data, |tunables| tunables.walk_speed_m_s = 7.25);
        },
        // As when an importer reads a level's files differently.
        |level_data| level_data.kill_height_m -= 1.0,
    ];
    for edit in edits {
        let definition = define(&["arena"], edit);
        let store = migrated(&definition).await;
        assert_profiles_and_levels(&store, &definition).await;
        let clip = state(&store, 0, 8, &definition.world)
            .await
            .influences()
            .last()
            .unwrap()
            .0
            .kind;
        assert_eq!(
            clip,
            InfluenceKind::Clip(definition.world.rules().clip_index("roll").unwrap())
        );
    }
}

#[tokio::test]
async fn a_world_without_a_level_says_so_and_takes_one_from_create_world() {
    let ambiguous = define(&["annex", "arena"], |level_data| {
        level_data.kill_height_m -= 1.0
    });
    let cases = [
        (ambiguous.clone(), ambiguous, "could not identify"),
        (unchanged(), define(&["annex"], |_| ()), "\"arena\""),
    ];
    for (at_upgrade, later, cause) in cases {
        let mut game = game(&migrated(&at_upgrade).await, &later).await;
        let refusal = game.level(5).err().unwrap();
        assert!(
            refusal.code() == Code::FailedPrecondition && refusal.message().contains(cause),
            "{refusal}"
        );

        let request = CreateWorldRequest {
            world: 5,
            level: "annex".into(),
            ..Default::default()
        };
        let (call, _) = game.create_world(0, &request).unwrap();
        game.learn(0, call.facts);
        assert_eq!(game.level(5).unwrap().name, "annex");
        assert_eq!(
            (
                game.facts().birth(4).unwrap().world,
                game.facts().objects(5).count()
            ),
            (5, 1)
        );
        assert_eq!(
            game.create_world(0, &request).err().unwrap().code(),
            Code::AlreadyExists
        );
    }
}

#[tokio::test]
async fn a_migration_that_was_interrupted_anywhere_ends_the_same() {
    let definition = define(&["arena"], add_bear);
    let whole = contents(&migrated(&definition).await).await;
    for done in 0..=whole.0.len() + whole.1.len() {
        let store = old_store().await;
        save(&store, whole.0.iter().take(done).cloned()).await;
        store
            .merge(&whole.1[..done.saturating_sub(whole.0.len())])
            .await
            .unwrap();
        migrate(&store, &definition).await.unwrap();
        assert_eq!(contents(&store).await, whole, "after {done} values");
        assert_eq!(store.format().await.unwrap(), Some(2));
    }
}

#[tokio::test]
async fn two_directors_migrate_at_once() {
    let definition = unchanged();
    let store = old_store().await;
    tokio::try_join!(migrate(&store, &definition), migrate(&store, &definition)).unwrap();
    assert_eq!(
        contents(&store).await,
        contents(&migrated(&definition).await).await
    );
}

#[tokio::test]
async fn a_corrupt_record_is_left_as_it_is_and_stops_nothing() {
    let store = old_store().await;
    let corrupt = Record {
        character: 999,
        state: vec![1, 2, 3].into(),
        ..Record::default()
    };
    save(&store, [corrupt.clone()]).await;
    migrate(&store, &unchanged()).await.unwrap();
    assert_eq!(store.record(0, 999).await.unwrap(), Some(corrupt));
    assert_profiles_and_levels(&store, &unchanged()).await;
}

#[tokio::test]
async fn nothing_is_touched_while_old_services_run_or_in_a_store_of_a_later_format() {
    let before = contents(&old_store().await).await;
    let in_use = old_store().await;
    in_use
        .join(&Member::default(), Duration::from_secs(3600))
        .await
        .unwrap();
    let later = old_store().await;
    later.mark_format(3).await.unwrap();
    for (store, cause) in [(in_use, "stop them all"), (later, "it has format 3")] {
        let error = migrate(&store, &unchanged()).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(contents(&store).await, before);
    }
}
