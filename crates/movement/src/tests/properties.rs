//! These tests check properties of every run: no escape through walls, the same bits on replay, and
//! a recorded hash.

use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sha2::{Digest, Sha256};

fn scatter(rng: &mut StdRng, reach: Vec3) -> Vec3 {
    Vec3::from([(); 3].map(|()| rng.random_range(-1.0..1.0))) * reach
}

/// A closed room of 16 m, littered with boxes and loose triangles, with its middle left free.
fn littered_room(rng: &mut StdRng, origin: Vec3) -> Mesh {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: v(-8.0, 0.0, -8.0),
        max: v(8.0, 12.0, 8.0),
    });
    for _ in 0..25 {
        let centre = heading(rng.random_range(0.0..360.0)) * rng.random_range(4.0..8.0);
        let half = scatter(rng, Vec3::splat(1.5)).abs();
        mesh.push_box(Bounds {
            min: centre - half,
            max: centre + half,
        });
        let centre =
            heading(rng.random_range(0.0..360.0)) * rng.random_range(4.0..8.0) + Vec3::Y * 0.5;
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
        (
            Input::towards(direction).with(Input::JUMP, rng.random_bool(0.03)),
            duration_us,
        )
    };
    (0..count).map(next).collect()
}

#[test]
fn a_character_never_sinks_or_escapes_and_replay_gives_the_same_bits() {
    for seed in 0..60 {
        let mut rng = StdRng::seed_from_u64(seed);
        let origin = if seed % 2 == 0 {
            Vec3::ZERO
        } else {
            v(30_000.0, 100.0, -20_000.0)
        };
        let world = world_of(littered_room(&mut rng, origin));
        let mut cache = Cache::default();
        let mut state = State::dropped_at(origin + Vec3::Y, 0);
        for (input, duration_us) in random_moves(&mut rng, 1500) {
            let mut replayed = state.clone();
            step(
                &world,
                &mut Cache::default(),
                &mut replayed,
                input,
                duration_us,
                0,
                &[],
            );
            let events = step(&world, &mut cache, &mut state, input, duration_us, 0, &[]);
            assert_eq!(
                postcard::to_stdvec(&state),
                postcard::to_stdvec(&replayed),
                "seed {seed}"
            );
            let overlap = world.level.overlap(
                &mut Default::default(),
                world.rules().movement.capsule(state.is_crouched),
                state.feet,
            );
            assert!(
                overlap.is_none() && !events.stuck,
                "seed {seed}: {overlap:?}"
            );
            let inside = state.feet - origin;
            assert!(
                inside.y > -1e-3 && inside.x.abs() < 8.0 && inside.z.abs() < 8.0,
                "seed {seed}: at {inside}"
            );
            assert!(state.velocity.is_finite(), "seed {seed}");
        }
    }
}

#[test]
fn a_damaged_baked_level_is_refused() {
    let baked = level_data(flat_ground()).bake();
    let changed = |index: usize| {
        let mut copy = baked.clone();
        copy[index] ^= 4;
        World::load(&copy).err()
    };
    assert_eq!(
        (changed(0), changed(8)),
        (Some(WorldError::NotBaked), Some(WorldError::Version(5)))
    );
    assert!((9..baked.len()).all(|index| changed(index) == Some(WorldError::Corrupt)));
    assert!((0..baked.len()).all(|length| World::load(&baked[..length]).is_err()));
}

#[test]
fn the_hash_covers_level_and_rules() {
    let mut slower = level_data(flat_ground());
    slower.rules.movement.walk_speed_m_s = 5.0;
    let hash = world_of(flat_ground()).hash();
    assert_eq!(hash, world_of(flat_ground()).hash());
    assert!(hash != load(&slower).hash() && hash != world_of(ground_with_ramp(10.0)).hash());
}

#[test]
fn no_effect_or_stance_takes_a_character_through_a_wall() {
    for seed in 0..40 {
        let mut rng = StdRng::seed_from_u64(seed);
        let world = world_with(littered_room(&mut rng, Vec3::ZERO), |level| {
            level.water.push(Bounds {
                min: v(0.0, 0.0, -8.0),
                max: v(8.0, 3.0, 8.0),
            });
        });
        let mut cache = Cache::default();
        let mut state = State::dropped_at(Vec3::Y, 0);
        for (input, duration_us) in random_moves(&mut rng, 1000) {
            let push = scatter(&mut rng, Vec3::splat(200.0));
            let key = rng.random_range(0..3);
            let lasting = |kind| {
                Effect::Begin(Influence {
                    key,
                    duration_us: 300_000,
                    kind,
                })
            };
            let effects = [
                Effect::Impulse(push * 10.0),
                Effect::Launch {
                    velocity: push,
                    replaces_horizontal: false,
                    replaces_vertical: true,
                },
                Effect::SetMode([Mode::Flying, Mode::Walking, Mode::Falling][key as usize]),
                lasting(InfluenceKind::Add(Source::Constant(push / 10.0))),
                lasting(InfluenceKind::Override {
                    source: Source::MoveTo(push),
                    priority: 0,
                }),
                lasting(InfluenceKind::Force(Vec3::NAN)),
            ];
            let effect = effects.get(rng.random_range(0..200)).copied();
            let input = input.with(Input::CROUCH, rng.random_bool(0.3));
            step(
                &world,
                &mut cache,
                &mut state,
                input,
                duration_us,
                0,
                effect.as_slice(),
            );
            let capsule = world.rules().movement.capsule(state.is_crouched);
            let depth_m = world
                .level
                .overlap(&mut Default::default(), capsule, state.feet)
                .map_or(0.0, |in_it| in_it.depth_m);
            let is_inside = state.feet.abs().cmplt(v(8.0, 12.0, 8.0)).all() && state.feet.y > -1e-3;
            assert!(
                depth_m < 1e-3 && is_inside && state.velocity.is_finite(),
                "seed {seed}: {state:?}"
            );
        }
    }
}

#[test]
fn a_course_far_from_the_origin_is_walked_as_near_it() {
    let walk = |origin: Vec3| {
        let mut rng = StdRng::seed_from_u64(1);
        let world = world_of(littered_room(&mut rng, origin));
        let mut runner = Runner::standing(&world, origin);
        let mut path = runner.hold(Vec3::X / 60.0, 5.0);
        assert_near(
            path[299].feet.x - origin.x,
            0.1 * (5.0 - 0.293 / 2.0),
            0.002,
        );
        path.extend((0..25).flat_map(|leg| runner.hold(heading(f64::from(leg) * 100.0), 1.0)));
        path.into_iter()
            .map(|state| state.feet - origin)
            .collect::<Vec<_>>()
    };
    let near = walk(Vec3::ZERO);
    for distance_m in [5000.0, 20_000.0, 32_000.0] {
        assert!(
            walk(v(distance_m, 0.0, -distance_m))
                .iter()
                .zip(&near)
                .all(|(far, near)| far.distance(*near) < 0.01)
        );
    }
    let too_far = level_data(Mesh {
        origin: Vec3::X * 100_000.0,
        ..flat_ground()
    });
    assert!(
        World::load(&too_far.bake())
            .err()
            .unwrap()
            .to_string()
            .contains("±32768 m")
    );
}

/// The expected hash was recorded, not derived. If it changes, `STEP_VERSION` must change too.
#[test]
fn a_recorded_run_has_one_hash_in_every_build() {
    let mut level = ground_with_ramp(30.0);
    level.push_box(Bounds {
        min: v(-9.0, 0.0, -9.0),
        max: v(-3.0, 0.3, 9.0),
    });
    level.push_box(Bounds {
        min: v(-15.0, -1.0, -15.0),
        max: v(15.0, 30.0, 15.0),
    });
    let world = world_with(level, |level| {
        level.water.push(Bounds {
            min: v(-15.0, 0.0, 6.0),
            max: v(0.0, 1.5, 15.0),
        });
        level.platforms.push(Platform {
            turn_deg_s: 25.0,
            ..deck(3.0, &[v(0.0, 0.3, -6.0), v(-8.0, 0.6, -6.0)], 1.0)
        });
    });
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    let mut hash = Sha256::new();
    let mut seen = std::collections::BTreeSet::new();
    for frame in 0..20_000u32 {
        let leg = frame / 70;
        let input =
            Input::towards(heading(f64::from(leg * leg % 360) * 7.0)).looking(f64::from(leg), 0.0);
        if frame % 1000 == 0 {
            runner
                .effects
                .push(Effect::Impulse(v(-300.0, 500.0, 100.0)));
        }
        runner.frame(
            input
                .with(Input::JUMP, frame % 190 == 0)
                .with(Input::CROUCH, leg % 9 == 0),
        );
        hash.update(postcard::to_stdvec(&runner.state).unwrap());
        seen.insert((runner.state.mode.label(), runner.state.platform.is_some()));
    }
    assert!(
        seen.contains(&("swimming", false)) && seen.contains(&("walking", true)),
        "{seen:?}"
    );
    assert_eq!(
        u64::from_be_bytes(*hash.finalize().first_chunk().unwrap()),
        8_604_233_266_139_568_800
    );
}
