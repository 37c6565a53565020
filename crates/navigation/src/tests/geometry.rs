//! These tests check which ground is walkable, and how long the ways over it are.

use super::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use throng_movement::{Capsule, Tunables, cast};

fn placed(centre: Vec3, yaw_rad: f64) -> glam::DAffine3 {
    glam::DAffine3::from_rotation_translation(glam::DQuat::from_rotation_y(yaw_rad), centre)
}

#[test]
fn open_ground_has_a_straight_line_over_any_number_of_tiles() {
    let world = load(&level_of(&[between([-200.0; 3], [200.0, 0.0, 200.0])]));
    let path = path(&world, v(-60.0, 1.0, -45.0), v(60.0, -1.0, 45.0));
    let points = Vec::from_iter(path.points());
    assert_eq!(points.len(), 2);
    assert!(points[0].distance(v(-60.0, 0.0, -45.0)) < 0.02);
    assert_length(&path, 150.0, 1e-6);
}

#[test]
fn a_path_goes_round_the_nearer_end_of_a_wall() {
    let wall = between([16.0, 0.0, 8.0], [17.0, 3.0, 30.0]);
    let path = path(
        &load(&level_of(&[yard(), wall])),
        v(10.0, 0.0, 16.0),
        v(23.0, 0.0, 16.0),
    );
    // Two sides of 10 m and the wall's width, and a little for the capsule at each corner.
    assert_length(&path, 21.0 + 0.65, 0.35);
}

/// Why no path leads through a gap in a wall that is turned by `yaw_rad` and moved by `shift`.
fn failure_at_gap(width_m: f64, yaw_rad: f64, shift: Vec3) -> Option<Failure> {
    let pose = placed(v(17.0, 0.0, 17.0) + shift, yaw_rad);
    let mut level = level_of(&[between([13.0, -1.0, 13.0], [21.0, 0.0, 21.0])]);
    for side in [-1.0, 1.0] {
        let half = Bounds::around([
            v(-0.15, 0.0, side * width_m / 2.0),
            v(0.15, 3.0, side * 9.0),
        ]);
        let corners = half.corners().map(|corner| pose.transform_point3(corner));
        level.geometry.meshes[0].push_block(corners);
    }
    let [from, to] = [-2.0, 2.0].map(|x| pose.transform_point3(v(x, 0.0, 1.0)));
    path(&load(&level), from, to).failure
}

#[test]
fn a_doorway_of_a_metre_is_open_at_any_angle_and_one_narrower_than_the_capsule_is_not() {
    let mut rng = SmallRng::seed_from_u64(1);
    for degrees in (0..180).step_by(5) {
        let yaw_rad = f64::from(degrees).to_radians();
        let shift = v(rng.random(), 0.0, rng.random());
        let failures = [1.0, 0.6].map(|width_m| failure_at_gap(width_m, yaw_rad, shift));
        assert_eq!(failures, [None, Some(Failure::TooNarrow)], "{degrees}°");
    }
}

#[test]
fn each_profile_has_a_mesh_for_its_own_size() {
    let lintel = between([15.8, 2.0, 0.0], [16.2, 3.0, 34.0]);
    let [left, right] = wall_with_gap(1.5);
    let mut level = level_of(&[yard(), left, right, lintel]);
    for (name, radius_m, half_height_m) in [("tall", 0.34, 1.1), ("wide", 0.8, 0.88)] {
        let mut tunables = Tunables::default();
        tunables.radius_m = radius_m;
        tunables.half_height_m = half_height_m;
        level.rules.profiles.insert(name.into(), tunables);
    }
    let world = load(&level);
    let navigator = Navigator::default();
    let [usual, tall, wide] = [0, 1, 2].map(|profile| {
        let query = PathQuery::new(profile, v(10.0, 0.0, 17.0), v(22.0, 0.0, 17.0));
        navigator.find_path(&world, 0, &query)
    });
    assert_length(&usual, 12.0, 0.01);
    assert_fails_near(&tall, Failure::TooNarrow, v(15.4, 0.0, 17.0));
    assert_fails_near(&wide, Failure::TooNarrow, v(15.3, 0.0, 17.0));
}

#[test]
fn stairs_join_two_floors_that_lie_over_each_other() {
    let mut boxes = vec![yard(), between([20.0, 2.8, 2.0], [32.0, 3.0, 32.0])];
    for stair in (0..15).map(f64::from) {
        let top_m = 0.2 * (stair + 1.0);
        boxes.push(between([15.5 + 0.3 * stair, 0.0, 9.0], [20.0, top_m, 11.0]));
    }
    let mut level = level_of(&boxes);
    level.navigation.max_drop_m = 0.0;
    let world = load(&level);
    let [below, above] = [0.0, 3.0].map(|y| v(26.0, y, 10.0));
    // Back past the stairs' foot, 10.5 m, and as far again with 3 m of climb on 4.5 of them.
    let length_m = 10.5 + 4.5f64.hypot(3.0) + 6.0;
    assert_length(&path(&world, below, above), length_m, 1.2);
    assert_length(&path(&world, above, below), length_m, 1.2);
    assert_length(&path(&world, below, v(30.0, 0.0, 10.0)), 4.0, 0.01);
}

#[test]
fn a_step_is_climbed_and_a_ledge_is_only_dropped_from_if_it_is_low_enough() {
    let [low, top] = [v(10.0, 0.0, 17.0), v(26.0, 0.0, 17.0)];
    let failures = [0.4, 0.6, 3.9, 4.5].map(|height_m| {
        let ledge = between([20.0, 0.0, 1.0], [33.0, height_m, 33.0]);
        let world = load(&level_of(&[yard(), ledge]));
        let top = top.with_y(height_m);
        let down = path(&world, top, low);
        let drops = down.links().filter(|&(_, kind)| kind == "drop").count();
        (path(&world, low, top).failure, down.failure, drops)
    });
    let none = Some(Failure::Unreachable);
    let expected = [
        (None, None, 0),
        (none, None, 1),
        (none, None, 1),
        (none, none, 0),
    ];
    assert_eq!(failures, expected);
}

#[test]
fn a_point_with_no_ground_is_off_the_mesh() {
    let world = load(&level_of(&[yard()]));
    let inside = v(17.0, 0.0, 17.0);
    let edge = v(32.6, 0.0, 17.0);
    for x in [36.0, 200.0] {
        let beyond = path(&world, inside, v(x, 0.0, 17.0));
        assert_fails_near(&beyond, Failure::OffMesh, edge);
    }
    let in_the_air = v(20.0, 10.0, 17.0);
    let up = path(&world, inside, in_the_air);
    assert_fails_near(&up, Failure::OffMesh, in_the_air.with_y(0.0));
    let down = path(&world, in_the_air, inside);
    assert_fails_near(&down, Failure::StartOffMesh, inside);
    let far = path(&world, inside, v(30_000.0, 0.0, 17.0));
    assert_fails_near(&far, Failure::TooFar, edge);
    let nowhere = path(&world, v(500.0, 0.0, 0.0), inside);
    assert_fails_near(&nowhere, Failure::StartOffMesh, v(500.0, 0.0, 0.0));
}

#[test]
fn no_path_among_random_pillars_passes_through_one_and_each_has_a_way_back() {
    let mut rng = SmallRng::seed_from_u64(2);
    let thin = Capsule {
        radius_m: 0.1,
        half_height_m: 0.5,
    };
    let mut complete = 0;
    for _ in 0..4 {
        let mut level = level_of(&[between([-20.0, -1.0, -20.0], [20.0, 0.0, 20.0])]);
        let mut point = || v(rng.random(), 0.5, rng.random()) * 40.0 - 20.0;
        for _ in 0..150 {
            let pose = placed(point(), point().x);
            let half = point().abs() / 15.0 + 0.05;
            let pillar = Bounds::around([-half, half.with_y(5.0)]);
            let corners = pillar.corners().map(|corner| pose.transform_point3(corner));
            level.geometry.meshes[0].push_block(corners);
        }
        let world = load(&level);
        let navigator = Navigator::default();
        for _ in 0..50 {
            let [a, b] = [point(), point()];
            let [there, back] = [(a, b), (b, a)]
                .map(|(from, to)| navigator.find_path(&world, 0, &PathQuery::new(0, from, to)));
            assert_eq!(there.failure.is_none(), back.failure.is_none(), "{a} {b}");
            complete += usize::from(there.failure.is_none());
            for (from, leg) in there.points().zip(&there.legs) {
                let hit = cast(&world, 0, thin, from + Vec3::Y * 0.5, leg.to - from);
                assert_eq!(hit, None, "{there:?}");
            }
        }
    }
    assert!(complete >= 80, "{complete}");
}
