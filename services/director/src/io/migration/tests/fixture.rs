//! These helpers load the store of format 1, and read it after a migration.

use crate::definition::Definition;
use crate::game::Game;
use crate::io::migration::passes::{all_entries, migrate};
use prost::Message;
use throng_authority::Character;
use throng_domain::registry::RegistryEntry;
use throng_domain::{
    CharacterId, Checkpoint, DirectorId, Duration, Layout, Record, WorldId, WorldTime,
};
use throng_movement::{LevelData, State, Tunables, World};
use throng_rpc::cluster as wire;
use throng_store::{MemoryStore, Store, Versioned};
use throng_stored as stored;

pub(super) const TOWN: &[u8] =
    include_bytes!("../../../../../../tests/fixtures/format-1/town.level");
const ARENA: &[u8] = include_bytes!("../../../../../../tests/fixtures/format-1/arena.level");
const VALUES: &str = include_str!("../../../../../../tests/fixtures/format-1/values.txt");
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

pub(super) fn old_records() -> Vec<Record> {
    let stored = values::<wire::Record>("record").into_iter();
    stored.map(Record::from).collect()
}

pub(super) fn old_entries() -> Vec<RegistryEntry> {
    let stored = values::<wire::RegistryEntry>("fact").into_iter();
    stored.map(|entry| entry.try_into().unwrap()).collect()
}

pub(super) async fn save(store: &MemoryStore, records: impl IntoIterator<Item = Record>) {
    let checkpoints = Vec::from_iter(records.into_iter().map(|record| Checkpoint {
        record,
        is_playing: false,
    }));
    store.save(&checkpoints, Duration::ZERO).await.unwrap();
}

pub(super) async fn old_store() -> MemoryStore {
    let store = MemoryStore::default();
    save(&store, old_records()).await;
    store.merge(&old_entries()).await.unwrap();
    store
}

/// The town as world 0, and the arena under each of `names`, after `edit` of each.
pub(super) fn define(names: &[&str], edit: impl Fn(&mut LevelData)) -> Definition {
    let edited = |baked| {
        let mut level_data = LevelData::from_baked(baked).unwrap();
        edit(&mut level_data);
        level_data
    };
    let layout = Layout {
        zone_size_m: 256.0,
        view_radius_m: 100.0,
        max_visible: 256,
        tick_hz: 20,
    };
    let mut definition = Definition::new(edited(TOWN), layout, &Vec::new()).unwrap();
    for name in names {
        definition
            .add_level(name, edited(ARENA), &Vec::new())
            .unwrap();
    }
    definition
}

pub(super) fn unchanged() -> Definition {
    define(&["arena"], |_| ())
}

pub(super) fn add_bear(level_data: &mut LevelData) {
    level_data
        .rules
        .profiles
        .insert("bear".into(), level_data.rules.movement.clone());
}

pub(super) fn set_everywhere(level_data: &mut LevelData, set: impl Fn(&mut Tunables)) {
    for tunables in level_data
        .rules
        .profiles
        .values_mut()
        .chain([&mut level_data.rules.movement])
    {
        set(tunables);
    }
}

pub(super) async fn migrated(definition: &Definition) -> MemoryStore {
    let store = old_store().await;
    migrate(&store, definition).await.unwrap();
    store
}

pub(super) async fn contents(store: &MemoryStore) -> (Vec<Record>, Vec<RegistryEntry>) {
    let mut entries = all_entries(store).await.unwrap();
    entries.sort_by_key(|entry| entry.key);
    (store.records(0).await.unwrap().records, entries)
}

pub(super) async fn character(store: &MemoryStore, world: u32, id: u64) -> stored::Character {
    stored::decode(
        &store
            .record(WorldId(world), CharacterId(id))
            .await
            .unwrap()
            .unwrap()
            .state,
    )
    .unwrap()
}

pub(super) async fn state(store: &MemoryStore, world: u32, id: u64, level: &World) -> State {
    Character::peek(
        &store
            .record(WorldId(world), CharacterId(id))
            .await
            .unwrap()
            .unwrap()
            .state,
        level,
    )
    .unwrap()
    .0
}

pub(super) async fn game(store: &MemoryStore, definition: &Definition) -> Game {
    let mut game = Game::new(DirectorId(1), definition, [0; 32]);
    game.learn(WorldTime::ZERO, all_entries(store).await.unwrap());
    game
}

/// The name of the level that a world runs.
pub(super) fn level_name(game: &mut Game, world: u32) -> String {
    game.world(WorldId(world)).unwrap();
    let entry = game.worlds.entry(WorldId(world)).unwrap();
    entry.level.clone().unwrap()
}

pub(super) async fn assert_profiles_and_levels(store: &MemoryStore, definition: &Definition) {
    for (world, id, profile) in NPCS {
        let number = state(store, world, id, &definition.world).await.profile;
        assert_eq!(
            Some(number),
            definition.world.rules().profile_index(profile),
            "NPC {id}"
        );
    }
    let mut game = game(store, definition).await;
    let npc = game.registry().npc(CharacterId(2)).unwrap();
    assert_eq!(
        stored::decode::<stored::Spawn>(&npc.spawn).unwrap().profile,
        "rat"
    );
    assert_eq!(
        [5, 6].map(|world| level_name(&mut game, world)),
        ["arena", ""]
    );
}
