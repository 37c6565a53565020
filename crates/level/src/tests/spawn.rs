//! These tests cover the choice of a spawn point, and the check of given ones.

use super::{FLOOR_OBJ, assert_warns, boxes_obj, read, read_all};
use throng_collision::Vec3;

const GROUND: [[f64; 3]; 2] = [[-10.0, -3.0, -10.0], [10.0, 0.0, 10.0]];

fn spawn_among(boxes: &[[[f64; 3]; 2]]) -> Vec3 {
    let import = read("a.obj", boxes_obj("Level", boxes)).unwrap();
    assert_eq!(import.report.warnings, [""; 0]);
    import.level_data.spawn_points[0]
}

#[track_caller]
fn assert_stands_at(feet: Vec3, ground_y: f64) {
    assert!((0.0..0.03).contains(&(feet.y - ground_y)), "{feet}");
}

#[test]
fn open_ground_starts_in_its_middle_and_kills_well_below() {
    let feet = spawn_among(&[GROUND]);
    assert_stands_at(feet, 0.0);
    assert_eq!([feet.x, feet.z], [0.0; 2]);
    assert_eq!(
        read("a.obj", FLOOR_OBJ).unwrap().level_data.kill_height_m,
        -20.0
    );
}

#[test]
fn a_room_starts_on_its_floor_and_not_its_roof() {
    assert_stands_at(
        spawn_among(&[GROUND, [[-10.0, 3.0, -10.0], [10.0, 3.5, 10.0]]]),
        0.0,
    );
}

#[test]
fn a_ceiling_that_is_too_low_leaves_the_roof() {
    assert_stands_at(
        spawn_among(&[GROUND, [[-10.0, 1.5, -10.0], [10.0, 2.0, 10.0]]]),
        2.0,
    );
}

#[test]
fn a_block_in_the_middle_is_neither_entered_nor_climbed() {
    let feet = spawn_among(&[GROUND, [[-3.0, 0.0, -3.0], [3.0, 4.0, 3.0]]]);
    assert_stands_at(feet, 0.0);
    assert!(feet.x.abs().max(feet.z.abs()) > 3.3, "{feet}");
}

#[test]
fn small_islands_far_from_the_middle_are_found() {
    let islands = [-9000.0, 9000.0].map(|x| [[x - 2.0, 4.0, -2.0], [x + 2.0, 5.0, 2.0]]);
    assert_stands_at(spawn_among(&islands), 5.0);
}

#[test]
fn a_floor_that_faces_down_will_do() {
    assert_stands_at(
        read("a.obj", FLOOR_OBJ.replace("1 2 3 4", "4 3 2 1"))
            .unwrap()
            .level_data
            .spawn_points[0],
        0.0,
    );
}

#[test]
fn dry_ground_is_preferred() {
    let world = b"version = 1\nmodels = [{ file = 'a.obj' }]\nwater = [{ min = [-9, -1, -9], max = [2, 3, 9] }]";
    let import = read_all(&[("world.toml", world), ("a.obj", FLOOR_OBJ.as_bytes())]).unwrap();
    assert!(import.level_data.spawn_points[0].x > 2.0);
}

#[test]
fn a_given_point_over_nothing_gets_a_warning() {
    let world = b"version = 1\nspawn_points = [[0, 0, 0], [1, 9, 1], [50, 1, 0]]\nmodels = [{ file = 'a.obj' }]";
    let import = read_all(&[("world.toml", world), ("a.obj", FLOOR_OBJ.as_bytes())]).unwrap();
    assert_warns(&import, &["[50.00, 1.00, 0.00]", "no walkable ground"]);
    assert_eq!(import.report.warnings.len(), 1);
}
