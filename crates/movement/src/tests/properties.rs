use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn scatter(rng: &mut StdRng, reach: Vec3) -> Vec3 {
    Vec3::from([(); 3].map(|()| rng.random_range(-1.0..1.0))) * reach
}

/// A closed room of 16 m, littered with boxes and loose triangles, with its middle left free.
fn littered_room(rng: &mut StdRng, origin: Vec3) -> Mesh {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds { min: v(-8.0, 0.0, -8.0), max: v(8.0, 12.0, 8.0) });
    for _ in 0..25 {
        let centre = heading(rng.random_range(0.0..360.0)) * rng.random_range(4.0..8.0);
        let half = scatter(rng, Vec3::splat(1.5)).abs();
        mesh.push_box(Bounds { min: centre - half, max: centre + half });
        let centre = heading(rng.random_range(0.0..360.0)) * rng.random_range(4.0..8.0) + Vec3::Y * 0.5;
        mesh.push_face(&[(); 3].map(|()| centre + scatter(rng, v(2.5, 2.0, 2.5))));
    }
    Mesh { origin, ..mesh }
}

fn random_moves(rng: &mut StdRng, count: usize) -> Vec<(Input, u32)> {
    let mut direction = Vec3::ZERO;
    let next = |_| {
        if rng.random_bool(0.05) {
            direction = scatter(rng, v(1.5, 0.0, 1.5));
        }
        let duration_us = [2_000, 16_667, 33_333, 125_000][rng.random_range(0..4)];
        (Input::towards(direction).with(Input::JUMP, rng.random_bool(0.03)), duration_us)
    };
    (0..count).map(next).collect()
}

#[test]
fn a_character_never_sinks_or_escapes_and_replay_gives_the_same_bits() {
    for seed in 0..60 {
        let mut rng = StdRng::seed_from_u64(seed);
        let origin = if seed % 2 == 0 { Vec3::ZERO } else { v(30_000.0, 100.0, -20_000.0) };
        let world = world_of(littered_room(&mut rng, origin));
        let (mut cache, mut state) = (Cache::default(), State::dropped_at(origin + Vec3::Y, 0));
        for (input, duration_us) in random_moves(&mut rng, 1500) {
            let mut replayed = state.clone();
            step(&world, &mut Cache::default(), &mut replayed, input, duration_us, 0, &[]);
            let events = step(&world, &mut cache, &mut state, input, duration_us, 0, &[]);
            assert_eq!(postcard::to_stdvec(&state), postcard::to_stdvec(&replayed), "seed {seed}");
            let overlap = world.level.overlap(
                &mut Default::default(),
                world.rules().movement.capsule(state.is_crouched),
                state.feet,
            );
            assert!(overlap.is_none() && !events.stuck, "seed {seed}: {overlap:?}");
            let inside = state.feet - origin;
            assert!(inside.y > -1e-3 && inside.x.abs() < 8.0 && inside.z.abs() < 8.0, "seed {seed}: at {inside}");
            assert!(state.velocity.is_finite(), "seed {seed}");
        }
    }
}

#[test]
fn a_damaged_baked_level_is_refused() {
    let baked = blueprint(flat_ground()).bake();
    let changed = |index: usize| {
        let mut copy = baked.clone();
        copy[index] ^= 2;
        World::load(&copy).err()
    };
    assert_eq!((changed(0), changed(8)), (Some(WorldError::NotBaked), Some(WorldError::Version(3))));
    assert!((9..baked.len()).all(|index| changed(index) == Some(WorldError::Corrupt)));
    assert!((0..baked.len()).all(|length| World::load(&baked[..length]).is_err()));
}

#[test]
fn the_hash_covers_level_and_rules() {
    let mut slower = blueprint(flat_ground());
    slower.rules.movement.walk_speed_m_s = 5.0;
    let hash = world_of(flat_ground()).hash();
    assert_eq!(hash, world_of(flat_ground()).hash());
    assert!(hash != load(&slower).hash() && hash != world_of(ground_with_ramp(10.0)).hash());
}
