//! These tests cover riding on moving platforms.

use super::*;

fn world_with_platform(mesh: Mesh, platform: Platform) -> World {
    world_with(mesh, |level| level.platforms.push(platform))
}

#[test]
fn a_lift_carries_at_a_constant_gap_and_can_be_walked_on() {
    let world = world_with_platform(flat_ground(), deck(2.0, &[Vec3::Y, Vec3::Y * 6.0], 2.0));
    let mut runner = Runner::standing(&world, v(-1.5, 1.0, 0.0));
    // A cycle is two stops of 2 s and two trips of 2.5 s.
    for state in runner.hold(Vec3::ZERO, 50.0 * 9.0) {
        let in_cycle_s = (state.time_us % 9_000_000) as f64 / 1e6;
        let lift_y =
            1.0 + 2.0 * ((in_cycle_s - 2.0).clamp(0.0, 2.5) - (in_cycle_s - 6.5).clamp(0.0, 2.5));
        assert_near(state.feet.y - lift_y, HOVER_M, 0.001);
    }
    assert_near(
        runner.hold(Vec3::X, 0.5)[29].feet.x,
        -1.5 + 0.9704 + 0.2 * 6.0,
        1e-3,
    );
}

#[test]
fn a_turntable_carries_and_turns_its_rider() {
    let world = world_with_platform(
        flat_ground(),
        Platform {
            turn_deg_s: 30.0,
            ..deck(10.0, &[Vec3::Y], 0.0)
        },
    );
    let mut runner = Runner::standing(&world, v(8.0, 1.0, 0.0));
    let start = runner.state.clone();
    let end = &runner.hold(Vec3::ZERO, 3.0)[179];
    assert!(
        end.feet
            .distance(v(start.feet.z, start.feet.y, -start.feet.x))
            < 1e-6
    );
    assert_eq!(end.yaw.wrapping_sub(start.yaw), 16_384);
}

#[test]
fn a_jump_keeps_the_platforms_velocity_and_lands_on_the_same_spot() {
    let world = world_with_platform(
        flat_ground(),
        deck(2.0, &[Vec3::Y, v(100.0, 1.0, 0.0)], 5.0),
    );
    let mut runner = Runner::standing(&world, Vec3::Y);
    runner.hold(Vec3::ZERO, 2.5);
    runner.jump(Vec3::ZERO);
    assert_near(runner.state.velocity.x, 5.0, 1e-6);
    runner.hold(Vec3::ZERO, 119.0 / 60.0);
    assert_near(runner.state.feet.x, 15.0, 0.001);
    assert_eq!(
        (runner.state.platform, runner.state.velocity),
        (Some(0), Vec3::ZERO)
    );
}

#[test]
fn a_wall_sweeps_a_rider_off() {
    let beam = ground_with_boxes(&[(v(5.0, 2.0, -9.0), v(6.0, 3.0, 9.0))]);
    let world = world_with_platform(beam, deck(2.0, &[Vec3::Y, v(100.0, 1.0, 0.0)], 2.0));
    let path = Runner::standing(&world, Vec3::Y).hold(Vec3::ZERO, 5.0);
    assert!(path.iter().all(|state| state.feet.x <= 4.66 + 1e-6) && path[299].feet.x > 4.65);
}

#[test]
fn a_moving_block_pushes_a_bystander_and_reports_one_that_it_crushes() {
    let mut block = deck(1.0, &[v(-3.0, 0.0, 0.0), v(20.0, 0.0, 0.0)], 2.0);
    block.mesh.push_box(Bounds {
        min: v(-1.0, 0.0, -5.0),
        max: v(1.0, 3.0, 5.0),
    });
    let world = world_with_platform(
        ground_with_boxes(&[(v(6.0, 0.0, -9.0), v(7.0, 9.0, 9.0))]),
        block,
    );
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    assert_near(runner.hold(Vec3::ZERO, 4.5)[269].feet.x, 3.0 + 1.34, 1e-3);
    assert!((0..60).any(|_| runner.frame(Input::default()).stuck));
    assert!(
        runner
            .hold(Vec3::ZERO, 3.0)
            .iter()
            .all(|state| state.feet.x < 6.0 && state.feet.y > 0.0)
    );
}
