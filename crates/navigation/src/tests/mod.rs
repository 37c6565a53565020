//! The tests' levels are made of boxes, so that the right lengths follow from arithmetic.

mod crowds;
mod features;
mod geometry;
mod tiles;

use crate::{Failure, Navigator, Path, PathQuery};
use throng_collision::{Geometry, Mesh};
use throng_movement::{Block, Bounds, LevelData, Object, Shape, Vec3, World};

fn v(x: f64, y: f64, z: f64) -> Vec3 {
    Vec3::new(x, y, z)
}

fn between(min: [f64; 3], max: [f64; 3]) -> Bounds {
    Bounds {
        min: min.into(),
        max: max.into(),
    }
}

/// A floor at height zero, from 1 to 33 m along x and z. It lies in one tile.
fn yard() -> Bounds {
    between([1.0, -1.0, 1.0], [33.0, 0.0, 33.0])
}

/// A wall across the yard at x = 16, with a gap of `width_m` around z = 17.
fn wall_with_gap(width_m: f64) -> [Bounds; 2] {
    [
        between([15.8, 0.0, 0.0], [16.2, 3.0, 17.0 - width_m / 2.0]),
        between([15.8, 0.0, 17.0 + width_m / 2.0], [16.2, 3.0, 34.0]),
    ]
}

fn level_of(boxes: &[Bounds]) -> LevelData {
    let mut mesh = Mesh::default();
    for &bounds in boxes {
        mesh.push_box(bounds);
    }
    LevelData {
        spawn_points: vec![Vec3::ZERO],
        kill_height_m: -100.0,
        geometry: Geometry {
            meshes: vec![mesh],
            terrains: Vec::new(),
        },
        ..LevelData::default()
    }
}

fn load(level: &LevelData) -> World {
    World::load(&level.bake()).unwrap()
}

fn set_door(world: &mut World, centre: Vec3, size: Vec3, is_open: bool) {
    let block = Block {
        centre,
        size,
        yaw_rad: 0.0,
    };
    let mut door = Object::default();
    door.change(0, 0, Some(Shape::Door { block, is_open }));
    world.set_object(1, door);
}

fn path(world: &World, from: Vec3, to: Vec3) -> Path {
    Navigator::default().find_path(world, 0, &PathQuery::new(0, from, to))
}

#[track_caller]
fn assert_length(path: &Path, length_m: f64, slack_m: f64) {
    assert_eq!(path.failure, None, "{path:?}");
    let error_m = (path.length_m() - length_m).abs();
    assert!(error_m <= slack_m, "{length_m} m is not {path:?}");
}

#[track_caller]
fn assert_fails_near(path: &Path, failure: Failure, end: Vec3) {
    assert_eq!(path.failure, Some(failure), "{path:?}");
    assert!(path.end().distance(end) < 1.0, "{path:?}");
}
