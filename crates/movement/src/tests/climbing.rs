//! Tests of ladders. A wall 6 m high begins at x = 2, with a ladder of 3 m/s up its side.

use super::*;

const TOP_M: f64 = 6.0;

fn wall_with_ladder() -> World {
    let wall = (v(2.0, 0.0, -20.0), v(40.0, TOP_M, 20.0));
    world_with(ground_with_boxes(&[wall]), |level| {
        level.ladders.push(Ladder {
            bounds: Bounds {
                min: v(1.7, 0.0, -0.5),
                max: v(2.0, TOP_M + 0.1, 0.5),
            },
            yaw_rad: 90f64.to_radians(),
            speed_m_s: 3.0,
        });
    })
}

/// A climber that is about 3 m up.
fn half_way_up(world: &World) -> Runner<'_> {
    let mut runner = Runner::standing(world, v(1.5, 0.0, 0.0));
    runner.hold(Vec3::X, 1.0);
    assert_eq!(runner.state.mode, Mode::Climbing);
    runner
}

#[test]
fn pushing_at_the_wall_climbs_at_the_ladders_speed_and_over_the_top_at_any_frame_rate() {
    let world = wall_with_ladder();
    for fps in [10, 30, 60, 240] {
        let mut runner = Runner::standing(&world, v(1.5, 0.0, 0.0));
        runner.fps = fps;
        runner.hold(Vec3::X, 1.0);
        assert_near(runner.state.feet.y, 3.0 + HOVER_M, 0.01);
        let path = runner.hold(Vec3::X, 2.5);
        assert_eq!(runner.state.mode, Mode::Walking);
        assert!(runner.state.feet.x > 4.0 && highest_m(&path) < TOP_M + 0.15);
        assert_near(runner.state.feet.y, TOP_M + HOVER_M, 0.01);
        assert!(!path.iter().any(|state| is_inside(&world, state)));
    }
}

#[test]
fn a_climber_hangs_with_no_input_and_walks_away_from_the_bottom() {
    let world = wall_with_ladder();
    let mut runner = half_way_up(&world);
    let feet = runner.state.feet;
    runner.hold(Vec3::ZERO, 2.0);
    assert_eq!(runner.state.feet, feet);
    runner.hold(Vec3::NEG_X, 0.5);
    assert_near(runner.state.feet.y, feet.y - 1.5, 0.01);
    runner.hold(Vec3::NEG_X, 1.5);
    assert!(runner.state.mode == Mode::Walking && runner.state.feet.x < -2.0);
}

#[test]
fn a_jump_a_crouch_and_a_step_aside_each_leave_the_ladder() {
    let world = wall_with_ladder();
    let still = Input::default();
    for input in [
        still.with(Input::JUMP, true),
        still.with(Input::CROUCH, true),
        Input::towards(Vec3::Z),
    ] {
        let mut runner = half_way_up(&world);
        runner.hold_input(input, 0.4);
        assert_eq!(runner.state.mode, Mode::Falling);
        let has_left_the_wall = runner.state.feet.x < 1.0;
        assert_eq!(has_left_the_wall, input.has(Input::JUMP));
    }
}

#[test]
fn walking_along_the_wall_does_not_grab_the_ladder() {
    let world = wall_with_ladder();
    let mut runner = Runner::standing(&world, v(1.6, 0.0, -3.0));
    assert!(always_walks(&runner.hold(v(0.3, 0.0, 0.9), 1.5)));
    assert!(runner.state.feet.z > 3.0);
}

#[test]
fn walking_off_the_top_catches_the_ladder_and_climbs_down() {
    let world = wall_with_ladder();
    let mut runner = Runner::standing(&world, v(3.0, TOP_M, 0.0));
    let path = runner.hold(Vec3::NEG_X, 3.5);
    assert!(path.iter().any(|state| state.mode == Mode::Climbing));
    assert!(path.iter().all(|state| state.velocity.y >= -3.01));
    assert_near(runner.state.feet.y, HOVER_M, 0.01);
}
