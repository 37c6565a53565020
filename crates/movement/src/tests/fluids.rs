//! These tests cover swimming and flying.

use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn pool(buoyancy: f64) -> World {
    world_with(flat_ground(), |level| {
        level.water.push(Bounds {
            min: v(-400.0, 0.0, -400.0),
            max: v(400.0, 50.0, 400.0),
        });
        level.rules.movement.buoyancy = buoyancy;
    })
}

#[test]
fn a_flyer_has_no_gravity_and_coasts_against_drag() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    let way = v(0.6, 0.8, 0.0);
    runner.hold_after(Effect::SetMode(Mode::Flying), way, 1.0);
    assert!(runner.state.velocity.distance(way * 6.0) < 1e-3);
    // Friction brakes at twice its half, and drags at its half.
    assert_near(
        runner.hold(Vec3::ZERO, 1.0)[59].velocity.length(),
        6.0 * libm::exp(-0.45),
        0.005,
    );
}

#[test]
fn a_swimmer_sinks_by_what_buoyancy_leaves_of_gravity() {
    for (buoyancy, speed_m_s) in [(1.0, 0.0), (0.5, -4.9 * 0.1)] {
        let world = pool(buoyancy);
        let end = &Runner::dropped(&world, Vec3::Y * 20.0).hold(Vec3::ZERO, 0.1)[5];
        assert_eq!(end.mode, Mode::Swimming);
        assert_near(end.velocity.y, speed_m_s, 0.01);
    }
}

#[test]
fn a_swimmer_keeps_to_its_speed_stops_at_the_surface_and_can_jump_out() {
    let world = pool(1.0);
    let mut runner = Runner::dropped(&world, Vec3::Y * 45.0);
    assert_near(runner.hold(Vec3::X, 1.0)[59].velocity.x, 3.0, 1e-9);
    assert!(!runner.jump(Vec3::ZERO).jumped);
    assert!(
        runner
            .hold(Vec3::Y, 4.0)
            .iter()
            .all(|state| state.mode == Mode::Swimming)
    );
    assert_near(runner.state.feet.y, 50.0 - 0.88, 0.01);
    assert!(runner.jump(Vec3::ZERO).jumped);
    assert_near(
        highest_m(&runner.hold(Vec3::ZERO, 1.0)),
        50.0 - 0.88 + 0.9,
        0.01,
    );
}

#[test]
fn nothing_moves_a_character_that_has_no_mode() {
    let world = world_of(flat_ground());
    let mut runner = Runner::dropped(&world, Vec3::Y * 5.0);
    assert_eq!(
        runner.hold_after(Effect::SetMode(Mode::None), Vec3::X, 1.0)[59].feet,
        Vec3::Y * 5.0
    );
    assert_eq!(
        runner.hold_after(Effect::SetMode(Mode::Walking), Vec3::ZERO, 2.0)[119].mode,
        Mode::Walking
    );
}

/// Water between each pair of these heights, on the near side of x = 20.
fn layered_water(mesh: Mesh, heights_m: &[f64]) -> World {
    let layer = |ends: &[f64]| Bounds {
        min: v(-400.0, ends[0], -400.0),
        max: v(20.0, ends[1], 400.0),
    };
    world_with(mesh, |level| {
        level.water.extend(heights_m.windows(2).map(layer))
    })
}

#[test]
fn stacked_boxes_of_water_are_swum_as_one() {
    let whole = layered_water(flat_ground(), &[0.0, 10.0]);
    for seed in 0..60 {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut heights_m = vec![0.0, 5.0, 10.0];
        heights_m.extend((0..seed % 12).map(|_| rng.random_range(0.1..9.9)));
        heights_m.sort_by(f64::total_cmp);
        let stacked = layered_water(flat_ground(), &heights_m);
        let start = Vec3::Y
            * if seed == 0 {
                4.0
            } else {
                rng.random_range(0.5..8.0)
            };
        let [expected, path] = [&whole, &stacked].map(|world| {
            let mut runner = Runner::dropped(world, start);
            runner.pace_at_random(&mut StdRng::seed_from_u64(seed));
            assert!(
                runner
                    .hold(Vec3::ZERO, 1.0)
                    .iter()
                    .all(|state| state.feet == start),
                "seed {seed}"
            );
            let mut path = runner.hold(Vec3::Y, 4.0);
            assert_near(runner.state.feet.y, 10.0 - 0.88, 0.01);
            path.extend(runner.hold(v(0.3, -1.0, 0.0), 2.0));
            path
        });
        assert_eq!(path, expected, "seed {seed}");
    }
}

#[test]
fn a_swimmer_that_lets_go_near_the_surface_stays_there() {
    let world = pool(1.0);
    for seed in 0..60 {
        let mut rng = StdRng::seed_from_u64(seed);
        let start_y = [50.0 - 0.88, 50.0, rng.random_range(48.3..53.0)][seed as usize % 3];
        let mut runner = Runner::dropped(&world, Vec3::Y * start_y);
        runner.pace_at_random(&mut rng);
        let path = runner.hold(Vec3::ZERO, 8.0);
        assert!(path.iter().all(|state| state.feet.y > 47.0), "seed {seed}");
        assert_eq!(
            (runner.state.mode, runner.state.velocity),
            (Mode::Swimming, Vec3::ZERO),
            "seed {seed}"
        );
        if start_y <= 50.0 {
            assert!(runner.jump(Vec3::ZERO).jumped, "seed {seed}");
        }
    }
}

#[test]
fn a_fast_fall_does_not_skip_water() {
    for fps in [10, 30, 60, 240] {
        for start_y in (0..8).map(|nth| 20.0 + 0.27 * f64::from(nth)) {
            let world = layered_water(flat_ground(), &[10.0, 10.2]);
            let mut runner = Runner::dropped(&world, Vec3::Y * start_y);
            runner.fps = fps;
            runner.state.velocity.y = -40.0;
            let path = runner.hold(Vec3::ZERO, 0.4);
            assert!(
                path.iter().any(|state| state.velocity.y > -39.5),
                "{fps} fps from {start_y} m"
            );

            let world = layered_water(flat_ground(), &[0.0, 1.2]);
            let mut runner = Runner::dropped(&world, Vec3::Y * start_y);
            runner.fps = fps;
            runner.state.velocity.y = -40.0;
            assert!(
                (0..fps).all(|_| !runner.frame(Input::default()).landed),
                "{fps} fps from {start_y} m"
            );
        }
    }
}

#[test]
fn a_swimmer_jumps_onto_a_bank_up_to_the_step_height() {
    for seed in 0..200 {
        let mut rng = StdRng::seed_from_u64(seed);
        let bank_m =
            [0.0, 0.35, 0.449, rng.random_range(0.0..0.45), 0.47, 1.0][rng.random_range(0..6)];
        let top_y = 10.0 + bank_m;
        let bevel_m = [0.001, 0.02, 0.1][rng.random_range(0..3)];
        let foot_x = 19.0 - [0.0, 1.0, 5.0][rng.random_range(0..3)];
        let mut mesh = flat_ground();
        let outline = [
            v(foot_x, 0.0, 0.0),
            v(19.0, top_y - bevel_m, 0.0),
            v(19.0 + bevel_m, top_y, 0.0),
            v(99.0, top_y, 0.0),
        ];
        for edge in outline.windows(2) {
            mesh.push_face(&[
                edge[0].with_z(-99.0),
                edge[0].with_z(99.0),
                edge[1].with_z(99.0),
                edge[1].with_z(-99.0),
            ]);
        }
        let world = layered_water(mesh, &[0.0, 10.0]);
        let mut runner = Runner::dropped(&world, v(17.0, rng.random_range(8.5..10.0), 0.0));
        runner.pace_at_random(&mut rng);
        let way = heading(rng.random_range(-30.0..30.0)) * rng.random_range(0.4..1.0);
        runner.hold(way, 3.0);
        assert!(runner.jump(way).jumped, "seed {seed}");
        runner.hold(way, 3.0);
        let is_out = runner.state.mode == Mode::Walking && runner.state.feet.y > top_y;
        assert_eq!(
            is_out,
            bank_m <= 0.45,
            "seed {seed}: {outline:?} {:?}",
            runner.state
        );
    }
}

#[test]
fn a_jump_from_the_surface_is_as_high_as_on_land_at_any_swimming_speed() {
    for (swim_speed_m_s, jump_speed_m_s) in
        [(3.0, 2.9), (3.0, 4.2), (4.2, 4.2), (6.0, 4.2), (12.0, 4.2)]
    {
        let world = world_with(flat_ground(), |level| {
            level.water.push(Bounds {
                min: v(-400.0, 0.0, -400.0),
                max: v(400.0, 50.0, 400.0),
            });
            level.rules.movement.swim_speed_m_s = swim_speed_m_s;
            level.rules.movement.jump_speed_m_s = jump_speed_m_s;
        });
        let mut runner = Runner::dropped(&world, Vec3::Y * 48.0);
        runner.hold(Vec3::Y, 2.0);
        runner.hold(Vec3::ZERO, 2.0);
        let start_y = runner.state.feet.y;
        assert!(runner.jump(Vec3::ZERO).jumped);
        let top_y = runner
            .hold(Vec3::ZERO, 1.0)
            .iter()
            .map(|state| state.feet.y)
            .fold(start_y, max);
        assert_near(
            top_y - start_y,
            jump_speed_m_s * jump_speed_m_s / (2.0 * 9.8),
            0.01,
        );
    }
}
