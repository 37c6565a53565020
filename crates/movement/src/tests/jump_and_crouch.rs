//! These tests cover crouching, ledges, and multiple and held jumps.

use super::*;

fn crouching(direction: Vec3) -> Input {
    Input::towards(direction).with(Input::CROUCH, true)
}

fn cliff() -> Mesh {
    ground_with_boxes(&[(v(-50.0, 0.0, -50.0), v(2.0, 3.0, 50.0))])
}

#[test]
fn a_crouch_passes_under_a_roof_and_lasts_until_there_is_room() {
    let world = world_of(ground_with_boxes(&[(v(1.0, 0.9, -9.0), v(6.0, 2.0, 9.0))]));
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    assert_near(runner.hold(Vec3::X, 1.0)[59].feet.x, 0.66, 1e-6);
    let end = &runner.hold_input(crouching(Vec3::X), 1.0)[59];
    assert!(
        end.feet.x > 3.0
            && (end.feet.y - HOVER_M).abs() < 1e-9
            && (end.velocity.x - 3.0).abs() < 1e-9
    );
    assert!(!runner.jump(Vec3::X).jumped);
    let stood_at = runner
        .hold(Vec3::X, 2.0)
        .into_iter()
        .find(|state| !state.is_crouched)
        .unwrap();
    assert_near(stood_at.feet.x, 6.34 + 0.05, 0.06);
}

#[test]
fn a_croucher_slides_along_a_ledge_and_a_walker_leaves_it() {
    let world = world_of(cliff());
    let mut runner = Runner::standing(&world, Vec3::Y * 3.0);
    assert!(always_walks(
        &runner.hold_input(crouching(heading(45.0)), 4.0)
    ));
    assert!(
        runner.state.feet.x < 2.34 && runner.state.feet.z > 6.0,
        "at {}",
        runner.state.feet
    );
    assert_eq!(
        (0..60)
            .filter(|_| runner.frame(Input::towards(Vec3::X)).left_ledge)
            .count(),
        1
    );
}

#[test]
fn a_walker_takes_off_at_a_crest_if_the_game_wishes() {
    for (slope_change, stays_down) in [(0.0, true), (0.3, false)] {
        let mut mesh = flat_ground();
        mesh.push_face(&[
            v(2.0, 0.0, -9.0),
            v(2.0, 0.0, 9.0),
            v(6.0, 2.0, 9.0),
            v(6.0, 2.0, -9.0),
        ]);
        mesh.push_face(&square(v(56.0, 2.0, 0.0), 50.0));
        let world = world_with(mesh, |level| {
            level.rules.movement.catch_air_slope_change = slope_change
        });
        assert_eq!(
            always_walks(&Runner::standing(&world, Vec3::ZERO).hold(Vec3::X, 3.0)),
            stays_down
        );
    }
}

#[test]
fn a_second_jump_needs_a_new_press_and_a_held_one_goes_higher() {
    let apex_m = |change: fn(&mut Tunables), is_pressed: fn(u32) -> bool| {
        let world = world_with(flat_ground(), |level| change(&mut level.rules.movement));
        let mut runner = Runner::standing(&world, Vec3::ZERO);
        let mut path = Vec::new();
        for frame in 0..90 {
            runner.frame(Input::default().with(Input::JUMP, is_pressed(frame)));
            path.push(runner.state.clone());
        }
        highest_m(&path) - HOVER_M
    };
    assert_near(
        apex_m(|tunables| tunables.jump_count = 2, |frame| frame < 40),
        0.9,
        0.001,
    );
    assert_near(
        apex_m(|tunables| tunables.jump_count = 2, |frame| frame % 26 == 0),
        1.8,
        0.001,
    );
    // Eleven more frames start at the jump speed.
    assert_near(
        apex_m(
            |tunables| tunables.jump_hold_us = 199_000,
            |frame| frame < 40,
        ),
        0.9 + 11.0 / 60.0 * (4.2 - 9.8 / 120.0),
        0.001,
    );
}

#[test]
fn crouching_in_the_air_does_not_climb_a_steep_slope() {
    let world = world_of(ground_with_ramp(60.0));
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    for frame in 0..600_u32 {
        runner.frame(
            Input::towards(Vec3::X)
                .with(Input::JUMP, true)
                .with(Input::CROUCH, frame.is_multiple_of(2)),
        );
        assert!(
            runner.state.feet.y < 0.45 + 0.9 + HOVER_M,
            "at {}",
            runner.state.feet
        );
    }
}
