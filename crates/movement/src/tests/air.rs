//! These tests cover jumping, falling and air control.

use super::*;

#[test]
fn a_jump_peaks_at_90_cm() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    assert!(runner.jump(Vec3::ZERO).jumped);
    assert!(!runner.jump(Vec3::ZERO).jumped, "a jump needs ground");
    assert_near(
        highest_m(&runner.hold(Vec3::ZERO, 1.0)) - HOVER_M,
        0.8999,
        1e-4,
    );
}

#[test]
fn a_running_jump_lands_after_its_air_time() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.hold(Vec3::X, 1.0);
    let start_x = runner.state.feet.x;
    runner.fps = 500;
    runner.jump(Vec3::X);
    let frames = 2
        + (0..1000)
            .position(|_| runner.frame(Input::towards(Vec3::X)).landed)
            .unwrap();
    assert_near(frames as f64 / 500.0, 0.8622 + 0.001, 0.001);
    assert_near(runner.state.feet.x - start_x, 5.173 + 0.006, 0.007);
}

#[test]
fn air_control_is_boosted_at_low_speed() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.jump(Vec3::X);
    assert_near(runner.hold(Vec3::X, 50.0 / 60.0)[49].feet.x, 0.4769, 1e-4);
}

#[test]
fn free_fall_follows_gravity_up_to_terminal_speed() {
    let world = world_of(flat_ground());
    let path = Runner::dropped(&world, Vec3::Y * 200.0).hold(Vec3::ZERO, 5.0);
    assert_near(200.0 - path[89].feet.y, 9.8 * 1.5 * 1.5 / 2.0, 1e-9);
    assert_near(path[89].velocity.y, -9.8 * 1.5, 1e-9);
    assert_eq!(path[244].velocity.y, -40.0);
    assert_near(
        200.0 - path[299].feet.y,
        81.63 + 40.0 * (5.0 - 40.0 / 9.8),
        0.01,
    );
}

#[test]
fn a_ceiling_ends_the_rise() {
    let world = world_of(ground_with_boxes(&[(v(-5.0, 2.0, -5.0), v(5.0, 3.0, 5.0))]));
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.jump(Vec3::ZERO);
    let path = runner.hold(Vec3::ZERO, 0.5);
    assert_near(highest_m(&path), 2.0 - 1.76, 1e-9);
    assert!(path[3].velocity.y <= 0.0 && runner.state.mode == Mode::Walking);
}

#[test]
fn a_fall_onto_a_steep_slope_gains_no_height() {
    let world = world_of(ground_with_ramp(50.0));
    let mut runner = Runner::dropped(&world, v(2.0, 3.0, 0.0));
    runner.state.velocity = Vec3::X * 20.0;
    let path = runner.hold(Vec3::ZERO, 2.0);
    assert!(
        path.iter()
            .all(|state| state.velocity.y <= 1e-9 && state.feet.y <= 3.0)
    );
    assert_eq!(runner.state.mode, Mode::Walking);
}

#[test]
fn a_character_wedged_between_steep_faces_rests_and_may_jump() {
    let mut groove = Mesh::default();
    let mut pit = Mesh::default();
    for side in [-2.0, 3.0] {
        groove.push_face(&[
            v(0.0, 0.0, -9.0),
            v(0.0, 0.0, 9.0),
            v(side, 6.0, 9.0),
            v(side, 6.0, -9.0),
        ]);
    }
    let rim = |degrees| heading(degrees) * 4.0 + Vec3::Y * 8.0;
    for from in [0.0, 120.0, 240.0] {
        pit.push_face(&[Vec3::ZERO, rim(from), rim(from + 120.0)]);
    }
    for world in [groove, pit].map(world_of) {
        let mut runner = Runner::dropped(&world, v(0.4, 5.0, 0.1));
        runner.hold(Vec3::ZERO, 3.0);
        let rest = runner.state.feet;
        let path = runner.hold(Vec3::ZERO, 1.0);
        assert!(always_walks(&path) && path.iter().all(|state| state.feet.distance(rest) < 1e-6));
        assert!(runner.jump(Vec3::ZERO).jumped);
        assert_near(
            highest_m(&runner.hold(Vec3::ZERO, 1.0)) - rest.y,
            0.9,
            0.001,
        );
    }
}

#[test]
fn a_jump_from_against_a_step_keeps_its_height() {
    let world = world_of(ground_with_boxes(&[(v(1.0, 0.0, -5.0), v(9.0, 0.25, 5.0))]));
    let mut runner = Runner::standing(&world, v(0.66, 0.0, 0.0));
    runner.state.velocity = Vec3::X * 6.0;
    runner.jump(Vec3::X);
    assert!(highest_m(&runner.hold(Vec3::X, 0.8)) > 0.8);
}
