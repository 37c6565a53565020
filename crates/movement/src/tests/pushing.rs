//! These tests cover platforms and doors that run into a character.

use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// A box with its pivot in the middle of its bottom. It waits for a second at each waypoint.
fn block(size: Vec3, waypoints: &[Vec3], speed_m_s: f64) -> Platform {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: (size / -2.0).with_y(0.0),
        max: (size / 2.0).with_y(size.y),
    });
    Platform {
        mesh,
        waypoints: waypoints.to_vec(),
        speed_m_s,
        pause_s: 1.0,
        ..Platform::default()
    }
}

fn random_speed_m_s(rng: &mut StdRng) -> f64 {
    [1.0, 4.0, 12.0, 100.0, rng.random_range(1.0..100.0)][rng.random_range(0..5)]
}

fn door(world: &mut World, id: u32, from_us: u64, centre: Vec3, size: Vec3) {
    let mut object = Object::default();
    object.change(
        0,
        from_us,
        Some(Shape::Door {
            block: Block {
                centre,
                size,
                yaw_rad: 0.0,
            },
            is_open: false,
        }),
    );
    world.set_object(id, object);
}

#[test]
fn a_block_pushes_at_any_speed() {
    for seed in 0..300 {
        let mut rng = StdRng::seed_from_u64(seed);
        let speed_m_s = random_speed_m_s(&mut rng);
        let thickness_m = [0.02, 0.5, 4.0][rng.random_range(0..3)];
        let end_x = speed_m_s * rng.random_range(0.3..0.6);
        let start_x = -thickness_m / 2.0 - rng.random_range(0.4..1.0);
        let wall = block(
            v(thickness_m, 9.0, 60.0),
            &[Vec3::X * start_x, Vec3::X * end_x],
            speed_m_s,
        );
        let world = world_with(flat_ground(), |level| level.platforms.push(wall));
        let mut runner = Runner::standing(&world, Vec3::ZERO);
        runner.pace_at_random(&mut rng);
        let is_idle = rng.random_bool(0.5);
        let input = Input::towards(heading(rng.random_range(0.0..360.0)))
            .with(Input::JUMP, rng.random_bool(0.5));
        let seconds = 0.7 + (end_x - start_x) / speed_m_s;
        for state in runner.hold_input(if is_idle { Input::default() } else { input }, seconds) {
            let face_x = world.platform_pose(0, state.time_us).unwrap().pivot.x + thickness_m / 2.0;
            assert!(state.feet.x > face_x + 0.339, "seed {seed}: {state:?}");
        }
        if is_idle {
            assert_near(runner.state.feet.x, end_x + thickness_m / 2.0 + 0.34, 1e-3);
        }
    }
}

#[test]
fn a_turning_blade_never_passes_through() {
    for seed in 0..100 {
        let mut rng = StdRng::seed_from_u64(seed);
        let turn_deg_s = [45.0, -720.0, rng.random_range(90.0..720.0)][rng.random_range(0..3)];
        let blade = Platform {
            turn_deg_s,
            ..block(v(60.0, 3.0, 0.1), &[Vec3::ZERO], 0.0)
        };
        let world = world_with(flat_ground(), |level| level.platforms.push(blade));
        let mut runner = Runner::dropped(&world, v(rng.random_range(-20.0..20.0), 0.0, 1.0));
        runner.pace_at_random(&mut rng);
        for state in runner.hold(Vec3::ZERO, 1.0) {
            // It slides outward along the blade, and is free once past the tip.
            if state.feet.length() < 30.0 {
                let local = world
                    .platform_pose(0, state.time_us)
                    .unwrap()
                    .to_local(state.feet);
                assert!(local.z > 0.389, "seed {seed}: {local}");
            }
        }
    }
}

#[test]
fn a_lift_that_comes_down_leaves_a_character_beside_it_or_on_top() {
    for seed in 0..200 {
        let mut rng = StdRng::seed_from_u64(seed);
        let size = [
            v(4.0, 1.0, 4.0),
            v(4.0, 0.1, 4.0),
            v(3.0, 8.0, 3.0),
            v(40.0, 12.0, 40.0),
        ][rng.random_range(0..4)];
        let speed_m_s = random_speed_m_s(&mut rng);
        let lift = block(size, &[Vec3::Y * 2.0, Vec3::ZERO], speed_m_s);
        let half_m = size.x / 2.0 + 0.01;
        let mut mesh = flat_ground();
        let has_shaft = rng.random_bool(0.5);
        if has_shaft {
            let corners = square(Vec3::ZERO, half_m);
            for (from, to) in (0..4).map(|side| (corners[side], corners[(side + 1) % 4])) {
                mesh.push_face(&[from, from.with_y(30.0), to.with_y(30.0), to]);
            }
        }
        let world = world_with(mesh, |level| level.platforms.push(lift));
        let mut runner = Runner::standing(
            &world,
            v(
                rng.random_range(-1.1..1.1),
                0.0,
                rng.random_range(-1.1..1.1),
            ),
        );
        runner.pace_at_random(&mut rng);
        let path = runner.hold(Vec3::ZERO, 1.3 + 2.0 / speed_m_s);
        assert!(
            path.iter()
                .all(|state| !is_inside(&world, state) && state.feet.y > -1e-3),
            "seed {seed}"
        );
        let end = runner.state.feet;
        let is_beside = max(end.x.abs(), end.z.abs()) > half_m;
        assert!(
            if is_beside {
                !has_shaft
            } else {
                end.y >= size.y - 1e-3
            },
            "seed {seed}: {end}"
        );
    }
}

#[test]
fn a_crushed_character_passes_through_neither_a_wall_nor_a_closed_door() {
    for seed in 0..200 {
        let mut rng = StdRng::seed_from_u64(seed);
        let speed_m_s = random_speed_m_s(&mut rng);
        let ram = block(
            v(2.0, 3.0, 4.0),
            &[Vec3::X * -1.5, Vec3::X * 0.5],
            speed_m_s,
        );
        let wall = [(v(1.5, 0.0, -50.0), v(1.52, 50.0, 50.0))];
        let is_door = rng.random_bool(0.5);
        let mut world = world_with(ground_with_boxes(&wall[..usize::from(!is_door)]), |level| {
            level.platforms.push(ram)
        });
        if is_door {
            door(&mut world, 1, 0, v(1.51, 25.0, 0.0), v(0.02, 50.0, 100.0));
        }
        let mut runner = Runner::standing(&world, v(0.0, 0.0, rng.random_range(-1.5..1.5)));
        runner.pace_at_random(&mut rng);
        for state in runner.hold(Vec3::ZERO, 1.3 + 2.0 / speed_m_s) {
            assert!(
                state.feet.x < 1.5 && !is_inside(&world, &state),
                "seed {seed}: {state:?}"
            );
        }
    }
}

#[test]
fn a_lift_does_not_take_its_rider_through_a_ceiling() {
    for seed in 0..100 {
        let mut rng = StdRng::seed_from_u64(seed);
        let speed_m_s = random_speed_m_s(&mut rng);
        let lift = block(v(4.0, 0.2, 4.0), &[Vec3::ZERO, Vec3::Y * 5.0], speed_m_s);
        let mut mesh = flat_ground();
        mesh.push_face(&square(Vec3::Y * 4.0, 50.0));
        let world = world_with(mesh, |level| level.platforms.push(lift));
        let mut runner = Runner::standing(&world, v(rng.random_range(-1.5..1.5), 0.2, 0.0));
        runner.pace_at_random(&mut rng);
        for state in runner.hold(Vec3::ZERO, 1.0 + 5.0 / speed_m_s) {
            assert!(
                state.feet.y < 4.0 - 1.759 && !is_inside(&world, &state),
                "seed {seed}: {state:?}"
            );
        }
    }
}

#[test]
fn a_door_that_closes_on_a_character_puts_it_outside() {
    for seed in 0..300 {
        let mut rng = StdRng::seed_from_u64(seed);
        let size = Vec3::from([(); 3].map(|()| [0.05, 0.5, 2.0, 12.0][rng.random_range(0..4)]));
        let centre = Vec3::from([(); 3].map(|()| rng.random_range(-0.5..0.5))) * size
            + Vec3::Y * rng.random_range(0.2..1.7);
        let mut world = world_of(flat_ground());
        door(&mut world, 1, 700_000, centre, size);
        let mut runner = Runner::standing(&world, Vec3::ZERO);
        runner.pace_at_random(&mut rng);
        for state in runner.hold(Vec3::ZERO, 0.5) {
            assert!(
                state.feet.y > -1e-3 && !is_inside(&world, &state),
                "seed {seed}: {state:?}"
            );
        }
    }
}

#[test]
fn a_jump_on_a_lift_is_like_one_on_the_ground() {
    for climb_m_s in [1.0, 8.0, 30.0, 100.0, -8.0, -25.0] {
        for fps in [10, 30, 60, 240] {
            let start = Vec3::Y * 200.0;
            let lift = deck(
                2.0,
                &[start, start + v(20.0, climb_m_s * 6.0, 0.0)],
                min(libm::hypot(20.0 / 6.0, climb_m_s), 100.0),
            );
            let world = world_with(flat_ground(), |level| level.platforms.push(lift));
            let mut runner = Runner::standing(&world, start);
            runner.hold(Vec3::ZERO, 2.0);
            runner.fps = fps;
            let frame_s = 1.0 / fps as f64;
            for _ in 0..2 {
                assert!(
                    runner.jump(Vec3::ZERO).jumped,
                    "{climb_m_s} m/s at {fps} fps"
                );
                let mut path = runner.hold(Vec3::ZERO, 1.0 - frame_s);
                for state in &mut path {
                    state.feet = world
                        .platform_pose(0, state.time_us)
                        .unwrap()
                        .to_local(state.feet);
                }
                // The nearest frame may be half of one from the peak.
                assert_near(
                    highest_m(&path) - HOVER_M,
                    0.9,
                    1e-3 + 4.9 * frame_s * frame_s / 4.0,
                );
                let frames = 2 + path
                    .iter()
                    .position(|state| state.mode == Mode::Walking)
                    .unwrap();
                assert_near(
                    frames as f64 * frame_s,
                    0.8622 + frame_s / 2.0,
                    frame_s / 2.0,
                );
                assert_near(
                    runner.state.feet.x
                        - world
                            .platform_pose(0, runner.state.time_us)
                            .unwrap()
                            .pivot
                            .x,
                    0.0,
                    0.01,
                );
            }
        }
    }
}

#[test]
fn a_held_jump_on_a_lift_is_as_high_as_on_the_ground() {
    for end_y in [0.0, 200.0] {
        let world = world_with(flat_ground(), |level| {
            level
                .platforms
                .push(deck(2.0, &[Vec3::Y * 100.0, Vec3::Y * end_y], 8.0));
            level.rules.movement.jump_hold_us = 200_000;
        });
        let mut on_lift = Runner::standing(&world, Vec3::Y * 100.0);
        on_lift.hold(Vec3::ZERO, 2.0);
        let mut on_ground = Runner::standing(&world, Vec3::X * 50.0);
        for _ in 0..40 {
            on_lift.jump(Vec3::ZERO);
            on_ground.jump(Vec3::ZERO);
            let deck_y = world
                .platform_pose(0, on_lift.state.time_us)
                .unwrap()
                .pivot
                .y;
            assert_near(on_lift.state.feet.y - deck_y, on_ground.state.feet.y, 1e-3);
        }
    }
}

#[test]
fn the_ceiling_of_a_rising_cabin_ends_a_jump_as_a_still_one_does() {
    let mut cabin = deck(2.0, &[Vec3::Y, Vec3::Y * 100.0], 8.0);
    cabin.mesh.push_box(Bounds {
        min: v(-2.0, 2.4, -2.0),
        max: v(2.0, 2.6, 2.0),
    });
    let world = world_with(flat_ground(), |level| level.platforms.push(cabin));
    let mut runner = Runner::standing(&world, Vec3::Y);
    runner.hold(Vec3::ZERO, 2.0);
    runner.jump(Vec3::ZERO);
    let frames = 2 + runner
        .hold(Vec3::ZERO, 1.0)
        .iter()
        .position(|state| state.mode == Mode::Walking)
        .unwrap();
    // It rises by 0.62 m in 0.189 s, and falls by 0.64 m in 0.361 s.
    assert_near(frames as f64 / 60.0, 0.55, 0.03);
}

#[test]
fn only_a_character_near_a_moving_platform_is_in_its_way() {
    let ram = block(Vec3::splat(2.0), &[Vec3::ZERO, Vec3::X * 50.0], 4.0);
    let mut world = world_with(flat_ground(), |level| level.platforms.push(ram));
    door(&mut world, 1, 0, v(30.0, 1.0, 20.0), Vec3::splat(2.0));
    assert!(world.is_in_way_of_platform(&State::dropped_at(Vec3::X * 30.0, 0)));
    assert!(!world.is_in_way_of_platform(&State::dropped_at(v(30.0, 0.0, 18.6), 0)));
}
