//! These tests cover ledges, ramps, walls and corners.

use super::*;

fn ledge(height_m: f64) -> Mesh {
    ground_with_boxes(&[(v(0.34, 0.0, -50.0), v(100.0, height_m, 50.0))])
}

#[test]
fn steps_up_to_the_step_height_are_climbed_at_any_speed_and_frame_rate() {
    let stairs: Vec<_> = (0..10)
        .map(f64::from)
        .map(|i| {
            (
                v(0.34 + 0.28 * i, 0.0, -50.0),
                v(100.0, 0.18 * (i + 1.0), 50.0),
            )
        })
        .collect();
    let cases = [
        (ground_with_boxes(&stairs), 1.8),
        (ledge(0.44), 0.44),
        (ledge(0.46), 0.0),
        (ledge(0.47), 0.0),
    ];
    for (mesh, end_y) in cases {
        let world = world_of(mesh);
        for (fps, strength) in [30, 60, 144, 360]
            .into_iter()
            .flat_map(|fps| [(fps, 0.05), (fps, 1.0)])
        {
            let mut runner = Runner::standing(&world, Vec3::ZERO);
            runner.fps = fps;
            let path = runner.hold(Vec3::X * strength, 14.0);
            assert!(always_walks(&path), "{fps} fps at {strength}");
            assert_near(runner.state.feet.y, end_y + HOVER_M, 0.003);
            assert_near(highest_m(&path), end_y + HOVER_M, 0.003);
        }
    }
}

#[test]
fn a_low_step_height_is_not_beaten_by_hovering() {
    let mut level_data = level_data(ledge(0.25));
    level_data.rules.movement.step_height_m = 0.15;
    let world = load(&level_data);
    assert_near(
        highest_m(&Runner::standing(&world, Vec3::NEG_X).hold(Vec3::X, 3.0)),
        HOVER_M,
        0.003,
    );
}

#[test]
fn small_drops_are_followed_and_large_ones_fallen() {
    for (height_m, stays_walking) in [(0.44, true), (1.0, false)] {
        let world = world_of(ledge(height_m));
        let mut runner = Runner::standing(&world, v(3.0, height_m, 0.0));
        assert_eq!(always_walks(&runner.hold(Vec3::NEG_X, 2.0)), stays_walking);
        assert_near(runner.state.feet.y, HOVER_M, 0.003);
    }
}

#[test]
fn an_edge_holds_an_overhanging_capsule_unless_perching_forbids_it() {
    for (threshold_m, height_m, holds) in [(0.0, 3.0, true), (0.2, 3.0, false), (0.2, 0.8, true)] {
        let mut level_data = level_data(ledge(height_m));
        level_data.rules.movement.perch_threshold_m = threshold_m;
        let world = load(&level_data);
        let mut runner = Runner::dropped(&world, v(0.34 - 0.25, height_m, 0.0));
        runner.hold(Vec3::ZERO, 3.0);
        // 0.25 m out, the lower cap hangs 0.34 - sqrt(0.34² - 0.25²) below the edge.
        assert_near(
            runner.state.feet.y,
            if holds { height_m - 0.1096 } else { 0.0 } + HOVER_M,
            0.003,
        );
    }
}

#[test]
fn a_ramp_keeps_horizontal_speed() {
    let world = world_of(ground_with_ramp(30.0));
    let path = Runner::standing(&world, Vec3::ZERO).hold(Vec3::X, 3.0);
    let in_a_second = path[179].feet - path[119].feet;
    assert!(always_walks(&path));
    assert_near(in_a_second.x, 6.0, 1e-6);
    assert_near(in_a_second.y, 3.464, 1e-3);
}

#[test]
fn only_walkable_slopes_are_climbed() {
    for degrees in [44.0, 45.0, 46.0, 55.0, 80.0] {
        let world = world_of(ground_with_ramp(degrees));
        for (approach, jumps) in [(0.0, false), (0.0, true), (45.0, false), (45.0, true)] {
            let input = Input::towards(heading(approach)).with(Input::JUMP, jumps);
            let top_m = highest_m(&Runner::standing(&world, Vec3::ZERO).hold_input(input, 10.0));
            let limit_m = if jumps { 0.45 + 0.9 } else { 0.03 };
            assert!(
                if degrees < 44.5 {
                    top_m > 20.0
                } else {
                    top_m < limit_m
                },
                "{top_m} m up {degrees}°"
            );
        }
    }
}

#[test]
fn pushing_into_a_wall_settles_where_steering_balances_acceleration() {
    let world = world_of(ground_with_boxes(&[(
        v(-100.0, 0.0, 1.0),
        v(100.0, 5.0, 2.0),
    )]));
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.hold(heading(60.0), 5.0);
    assert_near(runner.state.velocity.x, 2.56, 0.001);
    assert_near(runner.state.feet.z, 1.0 - 0.34, 1e-6);
}

#[test]
fn grazing_a_thin_wall_slides_along_it_at_full_speed() {
    let world = world_of(ground_with_boxes(&[(v(0.0, 0.0, 0.0), v(10.0, 5.0, 0.1))]));
    for degrees in [0.5, 1.0, 2.0, 5.0] {
        let mut runner = Runner::standing(&world, v(0.5, 0.0, -0.345));
        let path = runner.hold(heading(degrees), 1.5);
        assert!(path.iter().all(|state| state.feet.z < -0.339));
        assert_near(runner.state.feet.z, -0.34, 0.001);
        assert_near(runner.state.velocity.x, 6.0, 0.002);
    }
}

#[test]
fn corners_do_not_shake_or_trap() {
    for degrees in [30.0, 90.0, 120.0, 150.0] {
        let mut mesh = flat_ground();
        for end in [180.0 - degrees / 2.0, 180.0 + degrees / 2.0].map(|angle| heading(angle) * 30.0)
        {
            mesh.push_face(&[Vec3::ZERO, end, end + Vec3::Y * 4.0, Vec3::Y * 4.0]);
        }
        let world = world_of(mesh);
        let mut runner = Runner::standing(&world, v(-6.0, 0.0, 0.5));
        let path = runner.hold(Vec3::X, 5.0);
        assert!(
            path[240..]
                .windows(2)
                .all(|pair| pair[0].feet.distance(pair[1].feet) < 1e-6),
            "{degrees}°"
        );
        let corner_x = -0.34 / libm::sin(degrees.to_radians() / 2.0);
        assert_near(runner.state.feet.x, corner_x, 0.001);
        assert_near(
            runner.hold(Vec3::NEG_X, 0.3)[17].feet.x,
            corner_x - 0.9704,
            0.002,
        );
    }
}

#[test]
fn a_gap_too_narrow_for_the_capsule_is_reported() {
    let walls = [
        (v(-2.0, 0.0, -50.0), v(-0.2, 50.0, 50.0)),
        (v(0.2, 0.0, -50.0), v(2.0, 50.0, 50.0)),
    ];
    let world = world_of(ground_with_boxes(&walls));
    let mut runner = Runner::dropped(&world, Vec3::Y);
    assert!(runner.frame(Input::towards(Vec3::X)).stuck);
    assert!(
        runner
            .hold(Vec3::X, 1.0)
            .iter()
            .all(|state| state.feet.x.abs() < 0.2)
    );
}
