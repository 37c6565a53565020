//! These scenarios have NPCs find their own way.

mod crowds;
mod hunting;
mod paths;
mod real_step;

use throng_movement::{Bounds, LevelData, Vec3};
use throng_rpc::v1::{Event, EventKind, Steering};
use throng_sim::{Cluster, at, npc, to_vec3};

pub(crate) fn between(min: [f64; 3], max: [f64; 3]) -> Bounds {
    Bounds {
        min: min.into(),
        max: max.into(),
    }
}

/// Adds walls 3 m high, each given by its least and greatest x and z.
pub(crate) fn add_walls(level: &mut LevelData, walls: &[[f64; 4]]) {
    for &[min_x, min_z, max_x, max_z] in walls {
        let wall = between([min_x, 0.0, min_z], [max_x, 3.0, max_z]);
        level.geometry.meshes[0].push_box(wall);
    }
}

/// A room from 10 to 30 m along x and from 40 to 60 along z. Its doorway, at x = 10 and z = 50, fits
/// the simulator's `door`.
fn add_room(level: &mut LevelData) {
    let walls = [
        [9.8, 40.0, 10.2, 48.0],
        [9.8, 52.0, 10.2, 60.0],
        [29.8, 40.0, 30.2, 60.0],
        [9.8, 39.8, 30.2, 40.2],
        [9.8, 59.8, 30.2, 60.2],
    ];
    add_walls(level, &walls);
}

pub(crate) fn go_to(character_id: u64, x: f64, z: f64) -> Steering {
    Steering {
        character_id,
        destination: at(x, 0.0, z),
        ..Steering::default()
    }
}

pub(crate) fn chase(character_id: u64, target: u64) -> Steering {
    Steering {
        character_id,
        chase_character_id: target,
        ..Steering::default()
    }
}

/// Spawns an NPC at `[x, z]`, and steers it.
pub(crate) fn send(cluster: &mut Cluster, [x, z]: [f64; 2], steering: Steering) {
    let spawn = npc(steering.character_id, at(x, 0.0, z));
    cluster.spawn(vec![spawn]).unwrap();
    cluster.steer(steering).unwrap();
}

pub(crate) const NEWS: [EventKind; 4] = [
    EventKind::Arrived,
    EventKind::Blocked,
    EventKind::Leashed,
    EventKind::Noticed,
];

/// The kind, the reason and the target of each event.
fn gist(events: &[Event]) -> Vec<(EventKind, &str, u64)> {
    let gists = events
        .iter()
        .map(|it| (it.kind(), &*it.reason, it.target_id));
    gists.collect()
}

fn feet(cluster: &mut Cluster, character: u64) -> Vec3 {
    to_vec3(cluster.find(character).unwrap().position)
}
