//! These tests check sweeps and overlaps against parry, and that the cache changes no result.

use crate::*;
use parry3d_f64::math::{Pose, Vector};
use parry3d_f64::query::{self, ShapeCastOptions};
use parry3d_f64::shape;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const CAPSULE: Capsule = Capsule {
    radius_m: 0.34,
    half_height_m: 0.88,
};

fn scatter(rng: &mut StdRng, reach_m: f64) -> Vec3 {
    Vec3::from([(); 3].map(|()| rng.random_range(-reach_m..reach_m)))
}

fn level_of(mesh: Mesh) -> Level {
    Level::new(Geometry {
        meshes: vec![mesh],
        terrains: vec![],
    })
    .unwrap()
}

/// The same triangle in parry, which gives the expected answers.
struct Reference(shape::Triangle);

impl Reference {
    fn new(corners: [Vec3; 3]) -> Self {
        let [a, b, c] = corners.map(|corner| Vector::from_array(corner.to_array()));
        Self(shape::Triangle::new(a, b, c))
    }

    fn capsule(feet: Vec3) -> (Pose, shape::Capsule) {
        (
            Pose::translation(feet.x, feet.y + 0.88, feet.z),
            shape::Capsule::new_y(0.54, 0.34),
        )
    }

    fn axis_distance_m(&self, feet: Vec3) -> f64 {
        let (pose, capsule) = Self::capsule(feet);
        query::distance(&pose, &capsule.segment, &Pose::IDENTITY, &self.0)
            .unwrap()
            .distance
    }

    fn cast(&self, feet: Vec3, delta: Vec3) -> Option<f64> {
        let (pose, capsule) = Self::capsule(feet);
        let delta = Vector::from_array(delta.to_array());
        let options = ShapeCastOptions::with_max_time_of_impact(1.0);
        let hit = query::cast_shapes(
            &pose,
            delta,
            &capsule,
            &Pose::IDENTITY,
            Vector::ZERO,
            &self.0,
            options,
        );
        hit.unwrap().map(|hit| hit.time_of_impact)
    }
}

fn random_triangle(rng: &mut StdRng) -> (Level, Reference) {
    // Half are snapped to a grid, so that horizontal and vertical edges and faces come up.
    let snap = rng.random_bool(0.5);
    loop {
        let mut mesh = Mesh::default();
        mesh.push_face(
            &[(); 3]
                .map(|()| scatter(rng, 1.5))
                .map(|corner| if snap { corner.round() } else { corner }),
        );
        let corners @ [a, b, c] = [0, 1, 2].map(|index| mesh.vertex(index));
        if (b - a).cross(c - a).length() > 0.01 {
            return (level_of(mesh), Reference::new(corners));
        }
    }
}

#[test]
fn the_sweep_agrees_with_parry() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut hits = 0;
    for case in 0..20_000 {
        let (level, reference) = random_triangle(&mut rng);
        let feet = scatter(&mut rng, 2.0) - Vec3::Y * 0.88;
        let delta = scatter(&mut rng, 1.5) - Vec3::Y * 0.88 - feet;
        let delta = [delta, delta.with_y(0.0), Vec3::Y * delta.y][case % 3];
        if reference.axis_distance_m(feet) < 0.341 {
            continue;
        }
        let ours = level
            .sweep(&mut Cache::default(), CAPSULE, feet, delta)
            .map(|hit| hit.fraction);
        let difference_m = (ours.unwrap_or(1.0) - reference.cast(feet, delta).unwrap_or(1.0)).abs()
            * delta.length();
        assert!(
            difference_m < 1e-3,
            "case {case} differs by {difference_m} m"
        );
        if let Some(fraction) = ours {
            hits += 1;
            assert!(
                (reference.axis_distance_m(feet + delta * fraction) - 0.34).abs() < 1e-5,
                "case {case}"
            );
        }
    }
    assert!(hits > 3000, "only {hits} cases hit");
}

#[test]
fn overlap_depth_agrees_with_parry() {
    let mut rng = StdRng::seed_from_u64(2);
    let mut overlaps = 0;
    for case in 0..20_000 {
        let (level, reference) = random_triangle(&mut rng);
        let feet = scatter(&mut rng, 1.5) - Vec3::Y * 0.88;
        let depth_m = level
            .overlap(&mut Cache::default(), CAPSULE, feet)
            .map_or(0.0, |overlap| overlap.depth_m);
        let distance_m = reference.axis_distance_m(feet);
        if distance_m < 1e-6 {
            assert!(
                depth_m > 0.339,
                "case {case}: the axis passes through, at a depth of {depth_m}"
            );
        } else {
            assert!(
                (depth_m - scalar::max(0.34 - distance_m, 0.0)).abs() < 2e-4,
                "case {case}"
            );
        }
        overlaps += usize::from(depth_m > 0.0);
    }
    assert!(overlaps > 3000, "only {overlaps} cases overlap");
}

/// A rough terrain of 20 × 12 cells around `origin`, and the same triangles as a mesh.
fn rough_ground(rng: &mut StdRng, origin: Vec3) -> (Terrain, Mesh) {
    let heights_m: Vec<f32> = (0..21 * 13).map(|_| rng.random_range(-1.0..1.0)).collect();
    let at = |x: usize, z: usize| {
        origin + Vec3::new(x as f64, f64::from(heights_m[x * 13 + z]), z as f64 * 1.5)
    };
    let mut mesh = Mesh {
        origin,
        ..Mesh::default()
    };
    for (x, z) in (0..20).flat_map(|x| (0..12).map(move |z| (x, z))) {
        mesh.push_face(&[at(x, z), at(x, z + 1), at(x + 1, z)]);
        mesh.push_face(&[at(x, z + 1), at(x + 1, z + 1), at(x + 1, z)]);
    }
    (
        Terrain {
            origin,
            cell_m: [1.0, 1.5],
            samples_along_z: 13,
            heights_m,
        },
        mesh,
    )
}

#[test]
fn a_warm_cache_a_cold_one_and_a_mesh_of_the_same_terrain_give_the_same_bits() {
    let mut rng = StdRng::seed_from_u64(3);
    for origin in [Vec3::ZERO, Vec3::new(-31_000.5, 20_000.0, 32_000.25)] {
        let (terrain, mesh) = rough_ground(&mut rng, origin);
        let level = Level::new(Geometry {
            meshes: vec![],
            terrains: vec![terrain],
        })
        .unwrap();
        let twin = level_of(mesh);
        let mut warm = Cache::default();
        let mut feet = origin + Vec3::new(10.0, 2.0, 9.0);
        let mut hits = 0;
        for _ in 0..5000 {
            let target = origin
                + Vec3::new(10.0, -1.0, 9.0)
                + scatter(&mut rng, 9.0) * Vec3::new(1.0, 0.3, 1.0);
            let delta = (target - feet).normalize() * 0.6;
            let hit = level.sweep(&mut warm, CAPSULE, feet, delta);
            assert_eq!(
                hit,
                level.sweep(&mut Cache::default(), CAPSULE, feet, delta)
            );
            assert_eq!(hit, twin.sweep(&mut Cache::default(), CAPSULE, feet, delta));
            feet += hit.map_or(delta, |hit| delta * hit.fraction + Vec3::Y * 0.1);
            hits += usize::from(hit.is_some());
        }
        assert!(hits > 500, "only {hits} sweeps hit");
    }
}

#[test]
fn an_edge_reports_both_of_its_faces() {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: Vec3::new(1.0, -1.0, -5.0),
        max: Vec3::new(3.0, 0.25, 5.0),
    });
    let hit = level_of(mesh)
        .sweep(&mut Cache::default(), CAPSULE, Vec3::ZERO, Vec3::X)
        .unwrap();
    // The edge is 0.09 m below the centre of the lower cap.
    assert!((hit.fraction - (1.0 - (0.34f64 * 0.34 - 0.09 * 0.09).sqrt())).abs() < 1e-12);
    assert_eq!((hit.upward_face, hit.opposed_face), (Vec3::Y, Vec3::NEG_X));
}

#[test]
fn unusable_geometry_is_refused_with_its_cause() {
    let check = |vertices: Vec<[f32; 3]>, triangles| {
        Level::new(Geometry {
            meshes: vec![Mesh {
                origin: Vec3::ZERO,
                vertices,
                triangles,
            }],
            terrains: vec![],
        })
        .err()
    };
    assert_eq!(check(vec![], vec![]), Some(GeometryError::Empty));
    let out_of_range = GeometryError::IndexOutOfRange {
        index: 1,
        vertices: 1,
    };
    assert_eq!(check(vec![[0.0; 3]], vec![[0, 1, 0]]), Some(out_of_range));
    assert_eq!(
        check(vec![[f32::NAN; 3]], vec![[0; 3]]),
        Some(GeometryError::NotFinite)
    );
    assert_eq!(
        check(vec![[100_000.0; 3]], vec![[0; 3]]),
        Some(GeometryError::TooFar(100_000.0))
    );
}
