//! A level's compressed parts, and loading from them in slices.

use crate::{
    Bounds, ContactRule, GeometrySource, LevelData, LevelLoader, Vec3, World, WorldError,
    checksum_of,
};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::sync::Arc;
use throng_collision::{Geometry, Mesh, Terrain};

/// Scattered triangles, of which `stacked` more lie in one place.
fn scattered(count: usize, stacked: usize, rng: &mut StdRng) -> Mesh {
    let mut mesh = Mesh::default();
    for nth in 0..count + stacked {
        let place = Vec3::from([0; 3].map(|_| rng.random_range(0.0..100.0)));
        let place = if nth < count {
            place
        } else {
            Vec3::splat(50.0)
        };
        mesh.push_face(&[place, place + Vec3::Z, place + Vec3::X]);
    }
    mesh
}

fn level() -> LevelData {
    let rng = &mut StdRng::seed_from_u64(1);
    let terrain = Terrain {
        origin: Vec3::splat(-500.0),
        cell_m: [1.0, 2.0],
        samples_along_z: 101,
        heights_m: (0..101 * 103).map(|_| rng.random()).collect(),
    };
    let mut level = LevelData {
        spawn_points: vec![Vec3::Y],
        water: vec![Bounds::around([Vec3::ZERO, Vec3::ONE])],
        geometry: Geometry {
            meshes: vec![
                scattered(5, 0, rng),
                Mesh::default(),
                scattered(60_000, 9000, rng),
            ],
            terrains: vec![terrain],
        },
        ..LevelData::default()
    };
    level.rules.movement.contact = ContactRule::Block;
    level
}

fn load(level: &LevelData, geometry: GeometrySource) -> Result<World, WorldError> {
    let checksum = checksum_of(&level.bake());
    LevelLoader::new(checksum, &level.settings_part(), geometry, Vec::new())?.finish()
}

#[test]
fn the_parts_hold_the_whole_level_and_only_the_small_one_has_its_settings() {
    let level = level();
    let geometry = level.geometry_part();
    assert!(LevelData::from_parts(&level.settings_part(), &geometry) == Ok(level.clone()));

    let mut faster = level.clone();
    faster.rules.movement.walk_speed_m_s = 9.0;
    faster.spawn_points.push(Vec3::ONE);
    assert!(faster.geometry_part() == geometry);
    let before = Arc::new(World::load(&level.bake()).unwrap());
    let after = load(&faster, GeometrySource::Loaded(before.clone())).unwrap();
    assert_eq!(after.hash(), World::load(&faster.bake()).unwrap().hash());
    assert_eq!(after.rules(), &faster.rules);

    let mut flooded = level.clone();
    flooded.water[0].max.y = 2.0;
    let mut moved = level;
    moved.geometry.meshes[2].vertices[777][1] += 0.001;
    assert_eq!(faster.geometry_hash(), before.geometry_hash());
    assert_ne!(flooded.geometry_hash(), before.geometry_hash());
    assert_ne!(moved.geometry_hash(), before.geometry_hash());
}

#[test]
fn a_large_mesh_that_is_loaded_in_slices_gives_the_triangles_that_a_scan_finds() {
    let level = level();
    let world = load(&level, GeometrySource::Part(level.geometry_part(), 0)).unwrap();
    let corners =
        |mesh: &Mesh| Vec::from_iter(mesh.triangles.iter().map(|it| it.map(|i| mesh.vertex(i))));
    let all = Vec::from_iter(level.geometry.meshes.iter().flat_map(corners));
    for nth in 0..=20 {
        let bounds = Bounds::around([Vec3::splat(5.0 * f64::from(nth))]).grown(Vec3::splat(4.0));
        let sorted_within = |triangles: &[[Vec3; 3]]| {
            let touching = triangles
                .iter()
                .filter(|it| Bounds::around(**it).touches(&bounds));
            let mut firsts = Vec::from_iter(touching.map(|it| it[0].to_array().map(f64::to_bits)));
            firsts.sort_unstable();
            firsts
        };
        assert_eq!(
            sorted_within(&world.triangles(&bounds)),
            sorted_within(&all)
        );
    }
}

#[test]
fn a_part_that_is_cut_short_or_damaged_is_refused() {
    let level = level();
    let whole = level.geometry_part();
    for at in (0..whole.len()).step_by(whole.len() / 12) {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x10;
        for part in [damaged, whole[..at].to_vec()] {
            let loaded = load(&level, GeometrySource::Part(part, 0));
            assert_eq!(loaded.err(), Some(WorldError::Corrupt), "{at}");
        }
    }
}
