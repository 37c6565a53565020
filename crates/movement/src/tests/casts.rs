//! This test checks long casts over terrain against parry's test of every triangle.

use super::{level_data, load, v};
use crate::{Capsule, LevelData, Vec3, cast};
use parry3d_f64::math::{Pose, Vector};
use parry3d_f64::query::{ShapeCastOptions, cast_shapes};
use parry3d_f64::shape;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use throng_collision::{Geometry, Terrain};

const SAMPLES: usize = 41;
const CELL_M: f64 = 6.0;

fn height_m(column: usize, row: usize) -> f32 {
    (3.0 * libm::sin(column as f64 * 1.3) * libm::cos(row as f64 * 0.9)) as f32
}

fn brute_force_m(capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<f64> {
    let corner = |column: usize, row: usize| {
        Vector::new(
            column as f64 * CELL_M,
            height_m(column, row).into(),
            row as f64 * CELL_M,
        )
    };
    let cells = (1..SAMPLES).flat_map(|x| (1..SAMPLES).map(move |z| (x, z)));
    let triangles = cells.flat_map(|(x, z)| {
        [corner(x - 1, z - 1), corner(x, z)]
            .map(|own| shape::Triangle::new(own, corner(x - 1, z), corner(x, z - 1)))
    });
    let pose = Pose::translation(feet.x, feet.y + capsule.half_height_m, feet.z);
    let shape = shape::Capsule::new_y(capsule.half_height_m - capsule.radius_m, capsule.radius_m);
    let way = Vector::from_array(delta.to_array());
    let options = ShapeCastOptions::with_max_time_of_impact(1.0);
    let hits = triangles.filter_map(|triangle| {
        cast_shapes(
            &pose,
            way,
            &shape,
            &Pose::IDENTITY,
            Vector::ZERO,
            &triangle,
            options,
        )
        .unwrap()
    });
    hits.map(|hit| hit.time_of_impact * delta.length())
        .min_by(f64::total_cmp)
}

#[test]
fn level_and_slightly_tilted_casts_over_hills_hit_what_a_test_of_every_triangle_hits() {
    let heights_m = (0..SAMPLES)
        .flat_map(|column| (0..SAMPLES).map(move |row| height_m(column, row)))
        .collect();
    let terrains = vec![Terrain {
        origin: Vec3::ZERO,
        cell_m: [CELL_M; 2],
        samples_along_z: SAMPLES as u32,
        heights_m,
    }];
    let world = load(&LevelData {
        geometry: Geometry {
            meshes: vec![],
            terrains,
        },
        ..level_data(Default::default())
    });
    let mut rng = StdRng::seed_from_u64(1);
    let mut hits = 0;
    let shapes = [(0.001, 0.001), (0.34, 0.88)].map(|(radius_m, half_height_m)| Capsule {
        radius_m,
        half_height_m,
    });
    for case in 0..240 {
        let capsule = shapes[case % 2];
        let length_m = [10.0, 100.0][case / 2 % 2];
        let tilt = [0.0, 0.01, -0.01][case / 4 % 3];
        let valleys = std::iter::repeat_with(|| [(); 2].map(|()| rng.random_range(17..24)));
        let [column, row] = valleys
            .into_iter()
            .find(|&[column, row]| height_m(column, row) < -1.0)
            .unwrap();
        let (x, z) = libm::sincos(rng.random_range(0.0..std::f64::consts::TAU));
        let feet = v(column as f64 * CELL_M, 0.0, row as f64 * CELL_M);
        let delta = v(x, tilt, z) * length_m;
        let ours = cast(&world, 0, capsule, feet, delta).map(|contact| contact.distance_m);
        let theirs = brute_force_m(capsule, feet, delta);
        assert!(
            ours.is_some() == theirs.is_some()
                && (ours.unwrap_or(0.0) - theirs.unwrap_or(0.0)).abs() < 0.01,
            "case {case}: {ours:?}, {theirs:?}"
        );
        hits += usize::from(ours.is_some());
    }
    assert!((120..240).contains(&hits), "{hits} hit");
}
