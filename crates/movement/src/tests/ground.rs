//! These tests cover acceleration, braking and floor contact on open ground.

use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use throng_collision::Terrain;

#[test]
fn reaches_top_speed_in_18_moves() {
    let world = world_of(flat_ground());
    let path = Runner::standing(&world, Vec3::ZERO).hold(Vec3::X, 0.3);
    assert_near(path[16].velocity.x, 20.48 * 17.0 / 60.0, 1e-4);
    assert_near(path[17].velocity.x, 6.0, 1e-12);
    assert_near(path[17].feet.x, 0.9704, 1e-4);
}

#[test]
fn stops_in_6_moves() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.hold(Vec3::X, 1.0);
    let start_x = runner.state.feet.x;
    let path = runner.hold(Vec3::ZERO, 0.1);
    assert_near(
        path[4].velocity.x,
        7.28 * libm::pow(11.0 / 15.0, 5.0) - 1.28,
        1e-3,
    );
    assert_eq!(path[5].velocity, Vec3::ZERO);
    assert_near(path[5].feet.x - start_x, 0.1562, 1e-4);
}

#[test]
fn half_input_gives_half_speed_in_the_same_time() {
    let world = world_of(flat_ground());
    let path = Runner::standing(&world, Vec3::ZERO).hold(Vec3::X * 0.5, 1.0);
    assert!(path[16].velocity.x < 2.95);
    assert_near(path[17].velocity.x, 3.0, 1e-3);
    assert_near(path[59].velocity.x, 3.0, 1e-3);
}

#[test]
fn oversized_input_is_clamped() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.hold_input(
        Input {
            direction: [i16::MIN, 0, i16::MAX],
            ..Input::default()
        },
        1.0,
    );
    assert_near(runner.speed_m_s(), 6.0, 1e-9);
}

#[test]
fn excess_speed_decays_to_the_limit() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.state.velocity = Vec3::X * 20.0;
    let path = runner.hold(Vec3::X, 0.5);
    assert_near(
        path[0].velocity.x,
        20.0 - (16.0 * 20.0 + 20.48) / 60.0,
        1e-3,
    );
    assert!(path.iter().all(|state| state.velocity.x > 6.0 - 1e-9));
    assert_near(runner.speed_m_s(), 6.0, 1e-9);
}

#[test]
fn a_long_move_is_split_into_sub_steps() {
    let world = world_of(flat_ground());
    let Runner {
        mut cache,
        mut state,
        ..
    } = Runner::standing(&world, Vec3::ZERO);
    step(
        &world,
        &mut cache,
        &mut state,
        Input::towards(Vec3::X),
        125_000,
        0,
        &[],
    );
    assert_near(
        state.feet.x,
        20.48 * (0.05 * 0.05 + 0.0875 * 0.0375 + 0.125 * 0.0375),
        1e-12,
    );
}

#[test]
fn large_floors_hold_at_a_constant_height() {
    let mut rng = StdRng::seed_from_u64(1);
    for half_m in [5.0, 50.0, 500.0, 5000.0] {
        let mut slab = Mesh::default();
        let mut sheet = Mesh::default();
        slab.push_box(Bounds {
            min: v(-half_m, -1.0, -half_m),
            max: v(half_m, 0.0, half_m),
        });
        sheet.push_face(&square(Vec3::ZERO, half_m));
        for world in [slab, sheet].map(world_of) {
            for _ in 0..200 {
                let mut spot = || rng.random_range(-0.9..0.9) * half_m;
                let mut runner = Runner::standing(&world, v(spot(), 0.0, spot()));
                let mut path = runner.hold(Vec3::ZERO, 0.1);
                // Heading for the centre each half second keeps 50 m of walking on the smallest
                // floor.
                while path
                    .windows(2)
                    .map(|pair| pair[0].feet.distance(pair[1].feet))
                    .sum::<f64>()
                    < 50.0
                {
                    path.extend(runner.hold(-runner.state.feet.with_y(0.0).normalize(), 0.5));
                }
                assert!(always_walks(&path));
                for state in &path {
                    assert_near(state.feet.y, HOVER_M, 0.001);
                }
            }
        }
    }
}

#[test]
fn seams_in_a_flat_floor_go_unnoticed() {
    let tiles = || {
        (-10..10)
            .flat_map(|x| (-10..10).map(move |z| v(f64::from(x) + 0.5, 0.0, f64::from(z) + 0.5)))
    };
    let mut unwelded = Mesh::default();
    let mut boxes = Vec::new();
    for centre in tiles() {
        let [a, b, c, d] = square(centre, 0.5);
        unwelded.push_face(&[a, b, c]);
        unwelded.push_face(&[a, c, d]);
        let mut tile = Mesh::default();
        tile.push_box(Bounds {
            min: a - Vec3::Y,
            max: c,
        });
        boxes.push(tile);
    }
    let welded = Mesh {
        origin: v(-10.0, 0.0, -10.0),
        vertices: (0..21 * 21)
            .map(|i| [(i / 21) as f32, 0.0, (i % 21) as f32])
            .collect(),
        triangles: (0..20 * 21)
            .filter(|i| i % 21 < 20)
            .flat_map(|i| [[i, i + 1, i + 22], [i, i + 22, i + 21]])
            .collect(),
    };
    for meshes in [vec![welded], vec![unwelded], boxes] {
        let world = load(&LevelData {
            geometry: Geometry {
                meshes,
                terrains: vec![],
            },
            ..level_data(Mesh::default())
        });
        let routes = [
            (v(-9.0, 0.0, 0.0), 0.0),
            (v(-9.0, 0.0, 0.5), 0.0),
            (v(3.0, 0.0, -9.0), 90.0),
            (v(-9.0, 0.0, -9.0), 45.0),
        ];
        for (start, degrees) in routes {
            let path = Runner::standing(&world, start).hold(heading(degrees), 3.0);
            assert!(always_walks(&path));
            for pair in path[18..].windows(2) {
                assert_near(pair[0].feet.distance(pair[1].feet) * 60.0, 6.0, 0.06);
                assert_near(
                    (pair[1].feet - start).dot(heading(degrees + 90.0)),
                    0.0,
                    0.01,
                );
            }
        }
    }
}

#[test]
fn terrain_has_no_holes_on_its_grid_lines() {
    let height_m =
        |x: usize, z: usize| (libm::sin(x as f64 * 0.7) + libm::cos(z as f64 * 0.9)) as f32;
    let heights_m = (0..65 * 65).map(|i| height_m(i / 65, i % 65)).collect();
    let terrains = vec![Terrain {
        origin: Vec3::ZERO,
        cell_m: [5.0; 2],
        samples_along_z: 65,
        heights_m,
    }];
    let world = load(&LevelData {
        geometry: Geometry {
            meshes: vec![],
            terrains,
        },
        ..level_data(Mesh::default())
    });
    // Every vertex and the middle of every edge, diagonals included.
    for (x, z) in (0..129).flat_map(|x| (0..129).map(move |z| (x, z))) {
        let ground_y = f64::from(
            height_m(x / 2, usize::div_ceil(z, 2)) + height_m(usize::div_ceil(x, 2), z / 2),
        ) / 2.0;
        for (offset_m, seconds) in [(10.0, 1.6), (-0.05, 0.2)] {
            let mut runner = Runner::dropped(
                &world,
                v(x as f64 * 2.5, ground_y + offset_m, z as f64 * 2.5),
            );
            runner.fps = 20;
            runner.hold(Vec3::ZERO, seconds);
            assert_eq!(runner.state.mode, Mode::Walking, "at {x}, {z}");
            assert_near(runner.state.feet.y - ground_y, 0.03, 0.02);
        }
    }
}
