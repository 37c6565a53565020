//! These scenarios change levels while people play. The border at x = 0 is between two hosts.

mod carrying_over;
mod downloads;
mod rollouts;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use throng_client::{Event, Vec3, World};
use throng_collision::Terrain;
use throng_movement::{Bounds, LevelData};
use throng_sim::{Cluster, Player, flat_level, v};

pub(crate) fn hash_of(level: &LevelData) -> u64 {
    World::load(&level.bake()).unwrap().hash()
}

pub(crate) fn with_speed(mut level: LevelData, walk_speed_m_s: f64) -> LevelData {
    level.rules.movement.walk_speed_m_s = walk_speed_m_s;
    level
}

pub(crate) fn with_box(mut level: LevelData, min: Vec3, max: Vec3) -> LevelData {
    level.geometry.meshes[0].push_box(Bounds { min, max });
    level
}

/// Adds far-off terrain that takes about `kilobytes` to download, since its heights are noise.
pub(crate) fn with_noise(mut level: LevelData, kilobytes: usize) -> LevelData {
    let mut rng = SmallRng::seed_from_u64(kilobytes as u64);
    level.geometry.terrains.push(Terrain {
        origin: v(5000.0, 0.0, 5000.0),
        cell_m: [1.0; 2],
        samples_along_z: 300,
        heights_m: (0..300 * kilobytes).map(|_| rng.random()).collect(),
    });
    level
}

fn faster() -> LevelData {
    with_speed(flat_level(), 9.0)
}

fn level_changes(player: &Player) -> Vec<u64> {
    let hash = |event: &Event| match event {
        Event::LevelChanged { level_hash } => Some(*level_hash),
        _ => None,
    };
    player.events.iter().filter_map(hash).collect()
}

pub(crate) fn has_waited(player: &Player) -> bool {
    let mut events = player.events.iter();
    events.any(|event| matches!(event, Event::NeedsLevel { .. }))
}

/// Everyone is on the version `hash` of the main level, and no host holds any other.
#[track_caller]
pub(crate) fn assert_all_are_on(cluster: &mut Cluster, hash: u64) {
    assert_eq!(cluster.stored_hash(""), Some(hash), "the store");
    let listed = cluster.with_game(|game, _| Ok(game.list_worlds())).unwrap();
    assert_eq!(listed.worlds[0].hash, hash, "the director");
    for levels in cluster.hosts_levels() {
        assert_eq!(levels, [hash], "a host");
    }
    for player in cluster.players.iter().filter(|it| it.client.is_playing()) {
        assert_eq!(player.client.world().hash(), hash, "{}", player.character);
    }
}
