//! These tests climb steps with every kind of edge, at any speed and frame rate.

use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// Ground, and a shape that runs across `way` with this outline: how far along `way`, and how high.
fn extruded(outline: &[[f64; 2]], way: Vec3) -> Mesh {
    let mut mesh = flat_ground();
    let side = way.cross(Vec3::Y) * 200.0;
    for edge in outline.windows(2) {
        let [from, to] = [edge[0], edge[1]].map(|[along_m, y]| (way * along_m).with_y(y));
        mesh.push_face(&[from - side, from + side, to + side, to - side]);
    }
    mesh
}

fn bevelled_stairs(count: u32, rise_m: f64, run_m: f64, bevel_m: f64) -> Vec<[f64; 2]> {
    let mut outline = Vec::new();
    for stair in (0..count).map(f64::from) {
        let x = stair * run_m;
        let y = (stair + 1.0) * rise_m;
        outline.extend([[x, y - rise_m], [x, y - bevel_m], [x + bevel_m, y]]);
    }
    outline.push([200.0, f64::from(count) * rise_m]);
    outline
}

/// An obstacle that starts at 0, and whose top is at `height_m`.
fn random_outline(rng: &mut StdRng, height_m: f64) -> Vec<[f64; 2]> {
    let steep_run = 1.0 / libm::tan(rng.random_range(45.0f64..89.0).to_radians());
    let edge_m = min(
        [0.002, 0.01, 0.02, 0.05, 0.1][rng.random_range(0..5)],
        height_m * 0.9,
    );
    let mut outline = vec![[0.0, 0.0]];
    match rng.random_range(0..7) {
        0 => outline.extend([[0.0, height_m - edge_m], [edge_m, height_m]]),
        1 => outline.extend([[0.0, height_m - edge_m], [edge_m * steep_run, height_m]]),
        2 => {
            let facets = rng.random_range(3..9);
            for corner in 0..=facets {
                let (sin, cos) = libm::sincos(
                    f64::from(corner) / f64::from(facets) * std::f64::consts::FRAC_PI_2,
                );
                outline.push([edge_m * (1.0 - cos), height_m - edge_m * (1.0 - sin)]);
            }
        }
        3 => outline.push([height_m * steep_run, height_m]),
        // Undercut.
        4 => outline.push([-edge_m, height_m]),
        // A ridge, and a fence with no thickness.
        5 => {
            return vec![
                [0.0, 0.0],
                [height_m * steep_run, height_m],
                [2.0 * height_m * steep_run, 0.0],
            ];
        }
        _ => return vec![[0.0, 0.0], [0.0, height_m]],
    }
    outline.push([200.0, height_m]);
    outline
}

/// Whether the outline is gentle enough to walk on from a height of `step_m` or less, and so goes
/// on as a ramp.
fn is_walkable_by(outline: &[[f64; 2]], step_m: f64, walkable_normal_y: f64) -> bool {
    outline.windows(2).any(|edge| {
        let run_m = edge[1][0] - edge[0][0];
        edge[0][1] <= step_m
            && run_m > walkable_normal_y * libm::hypot(run_m, edge[1][1] - edge[0][1])
    })
}

/// Walks at a random pace and slant along `way`, for long enough to get `distance_m` past the
/// origin.
fn approach(rng: &mut StdRng, world: &World, way_deg: f64, distance_m: f64) -> Vec<State> {
    let start_m = world.tunables(0).radius_m + rng.random_range(0.12..1.2);
    let mut runner = Runner::standing(world, heading(way_deg) * -start_m);
    runner.pace_at_random(rng);
    let strength = [0.1, 0.3, 0.6, 1.0][rng.random_range(0..4)];
    let slant_deg: f64 = if rng.random_bool(0.5) {
        0.0
    } else {
        rng.random_range(-70.0..70.0)
    };
    let speed_m_s = world.tunables(0).walk_speed_m_s * strength * libm::cos(slant_deg.to_radians());
    runner.hold(
        heading(way_deg + slant_deg) * strength,
        0.8 + (start_m + distance_m) / speed_m_s,
    )
}

#[test]
fn anything_up_to_the_step_height_is_climbed_and_nothing_higher_is() {
    for seed in 0..1500 {
        let mut rng = StdRng::seed_from_u64(seed);
        let step_m = [0.45, 0.45, 0.2, 0.8][rng.random_range(0..4)];
        let heights_m = [
            rng.random_range(0.03..step_m),
            step_m - 1e-4,
            step_m + 0.02,
            rng.random_range(step_m + 0.02..1.2),
        ];
        let height_m = heights_m[rng.random_range(0..4)];
        let outline = random_outline(&mut rng, height_m);
        let way_deg = rng.random_range(0.0..360.0);
        let world = world_with(extruded(&outline, heading(way_deg)), |level| {
            let radius_m = [0.34, 0.34, 0.15, 1.2][rng.random_range(0..4)];
            // A lip that juts out above the capsule's side would be a ceiling.
            let lip_m = if outline[1][0] < 0.0 { height_m } else { 0.0 };
            level.rules.movement.step_height_m = step_m;
            level.rules.movement.radius_m = radius_m;
            level.rules.movement.half_height_m = max(2.5 * radius_m, (lip_m + radius_m) / 2.0);
            level.rules.movement.walk_speed_m_s = [6.0, 12.0][rng.random_range(0..2)];
        });
        let path = approach(&mut rng, &world, way_deg, 2.5);
        let end = path[path.len() - 1].feet;
        let reached_m = end.dot(heading(way_deg));
        let case = format!("seed {seed}: {outline:?} ends at {reached_m}, {}", end.y);
        let Tunables {
            radius_m,
            walkable_normal_y,
            ..
        } = *world.tunables(0);
        let may_roll_over =
            radius_m > step_m && is_walkable_by(&outline, step_m, walkable_normal_y);
        if height_m <= step_m {
            assert!(reached_m > 2.5, "{case}");
            assert_near(
                end.y,
                outline[outline.len() - 1][1] * f64::from(outline.len() > 2) + HOVER_M,
                0.003,
            );
        } else if !may_roll_over {
            assert!(reached_m < 0.0 && highest_m(&path) < 0.05, "{case}");
        }
        assert!(path.iter().all(|state| !is_inside(&world, state)), "{case}");
    }
}

#[test]
fn bevelled_stairs_are_climbed_at_any_pace() {
    let flights = [
        (1, 0.3, 1.0, 0.02),
        (10, 0.18, 0.28, 0.01),
        (10, 0.25, 0.2, 0.03),
        (6, 0.44, 0.3, 0.02),
    ];
    for (count, rise_m, run_m, bevel_m) in flights {
        let world = world_of(extruded(
            &bevelled_stairs(count, rise_m, run_m, bevel_m),
            Vec3::X,
        ));
        for seed in 0..60 {
            let path = approach(
                &mut StdRng::seed_from_u64(seed),
                &world,
                0.0,
                f64::from(count) * run_m + 1.0,
            );
            let end = path[path.len() - 1].feet;
            assert!(
                always_walks(&path) && end.x > f64::from(count) * run_m + 1.0,
                "{rise_m} m, seed {seed}: {end}"
            );
            assert_near(end.y, f64::from(count) * rise_m + HOVER_M, 0.003);
        }
    }
}

#[test]
fn a_tilted_slab_is_climbed_where_its_edge_is_low_enough() {
    for seed in 0..200 {
        let mut rng = StdRng::seed_from_u64(seed);
        let height_m = [0.1, 0.3, 0.42, 0.5, 0.7][rng.random_range(0..5)];
        let tilt = v(rng.random_range(0.0..0.4), 0.0, rng.random_range(-0.1..0.1));
        let mut mesh = extruded(&bevelled_stairs(1, height_m, 1.0, 0.02), Vec3::X);
        for [x, y, z] in &mut mesh.vertices[4..] {
            *y += tilt.x as f32 * *x + tilt.z as f32 * *z;
        }
        let world = world_of(mesh);
        let mut runner = Runner::standing(&world, Vec3::NEG_X * rng.random_range(0.5..1.0));
        runner.pace_at_random(&mut rng);
        runner.hold(Vec3::X * rng.random_range(0.2..1.0), 2.5);
        assert_eq!(
            runner.state.feet.x > 1.0,
            height_m < 0.45,
            "seed {seed}: {}",
            runner.state.feet
        );
    }
}

#[test]
fn a_character_that_stops_on_a_bevel_stays_there() {
    let world = world_of(extruded(&bevelled_stairs(1, 0.3, 1.0, 0.05), Vec3::X));
    // The lower cap rests on the middle of the bevel.
    let offset_m = 0.34 * std::f64::consts::FRAC_1_SQRT_2;
    let feet = v(0.025 - offset_m, 0.275 + offset_m - 0.34, 0.0);
    let path = Runner::standing(&world, feet).hold(Vec3::ZERO, 1.0);
    assert!(always_walks(&path) && path[59].feet.distance(feet + Vec3::Y * HOVER_M) < 0.003);
}

#[test]
fn a_steep_pyramid_is_not_climbed_by_its_ridges() {
    // The faces rise at 50°, and the ridges between them at 40°.
    let mut mesh = flat_ground();
    let base = square(Vec3::ZERO, 5.0);
    for side in 0..4 {
        mesh.push_face(&[base[side], base[(side + 1) % 4], Vec3::Y * 5.96]);
    }
    let world = world_of(mesh);
    for degrees in [0.0, 30.0, 44.0, 45.0] {
        let path = Runner::standing(&world, heading(degrees) * -8.0).hold(heading(degrees), 4.0);
        assert!(highest_m(&path) < 0.45, "from {degrees}°");
    }
}
