//! The built-in level is generated from a seed: hills with boxes, stairs and ramps, and a pond and
//! platforms near the centre.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::f64::consts::{PI, TAU};
use throng_collision::{Bounds, Geometry, Mesh, Terrain, Vec3};
use throng_movement::{LevelData, Platform};

/// The default side of the built-in level, which is a square.
pub const BUILTIN_SIDE_M: u32 = 2048;
const CELL_M: u32 = 2;
/// Props are grouped into one mesh per tile.
const TILE_M: u32 = 128;
/// One prop per 400 square metres.
const PROPS_PER_TILE: usize = 41;
/// Props reach this far down, so that none floats over a slope.
const FOUNDATION_M: f64 = 4.0;
/// No prop's centre is this near the origin or the pond, which leaves the spawn points and
/// platforms free.
const CLEARING_M: f64 = 20.0;
/// The centre of the pond's surface.
const POND: Vec3 = Vec3::new(-24.0, -3.0, 0.0);
const POND_RADIUS_M: f64 = 10.0;
const POND_DEPTH_M: f64 = 3.0;
const BANK_M: f64 = 0.2;

/// Rolling hills, nowhere steeper than 30 degrees.
fn hills_m(x: f64, z: f64) -> f64 {
    12.0 * libm::sin(x / 90.0) * libm::cos(z / 70.0)
        + 2.5 * libm::sin(x / 17.0 + 1.0) * libm::sin(z / 23.0)
        + 0.3 * libm::cos(x / 3.1) * libm::sin(z / 3.7 + 2.0)
}

/// The hills, eased over 20 m into the pond's level bank.
fn ground(x: f64, z: f64) -> Vec3 {
    let ease = |share: f64| (1.0 - libm::cos(PI * share.clamp(0.0, 1.0))) / 2.0;
    let from_pond_m = Vec3::new(x, POND.y, z).distance(POND);
    let bed_m = POND.y - POND_DEPTH_M + (POND_DEPTH_M + BANK_M) * ease(from_pond_m / POND_RADIUS_M);
    Vec3::new(
        x,
        bed_m + (hills_m(x, z) - bed_m) * ease((from_pond_m - POND_RADIUS_M - 2.0) / 20.0),
        z,
    )
}

/// A ferry over the pond, a lift and a turntable. The ferry and the turntable cross a border
/// between zones.
fn platforms() -> Vec<Platform> {
    let deck = |half_side_m: f64, waypoints: Vec<Vec3>, turn_deg_s: f64| {
        let mut mesh = Mesh::default();
        let corner = Vec3::new(half_side_m, 0.0, half_side_m);
        mesh.push_box(Bounds {
            min: (-corner).with_y(-0.3),
            max: corner,
        });
        Platform {
            mesh,
            waypoints,
            speed_m_s: 2.0,
            pause_s: 2.0,
            turn_deg_s,
            ..Platform::default()
        }
    };
    let landings =
        [-1.0, 1.0].map(|side| POND + Vec3::new(0.0, BANK_M + 0.2, side * (POND_RADIUS_M - 1.0)));
    let [lift, turntable] = [(10.0, 8.0), (0.0, -12.0)].map(|(x, z)| ground(x, z) + Vec3::Y * 0.2);
    vec![
        deck(2.0, landings.to_vec(), 0.0),
        deck(2.0, vec![lift, lift + Vec3::Y * 5.0], 0.0),
        deck(3.5, vec![turntable], 20.0),
    ]
}

/// Where a prop stands and which way it is turned.
struct Site {
    centre: Vec3,
    along: Vec3,
}

impl Site {
    fn place(&self, local: Vec3) -> Vec3 {
        self.centre + self.along * local.x + Vec3::Y * local.y + self.along.cross(Vec3::Y) * local.z
    }

    /// A block from `from_m` to `to_m` along the site, whose top runs from one height to the other.
    fn block(
        &self,
        mesh: &mut Mesh,
        [from_m, to_m]: [f64; 2],
        half_width_m: f64,
        tops_m: [f64; 2],
    ) {
        let min = Vec3::new(from_m, -FOUNDATION_M, -half_width_m);
        let mut corners = Bounds {
            min,
            max: Vec3::new(to_m, tops_m[1], half_width_m),
        }
        .corners();
        corners[0b010].y = tops_m[0];
        corners[0b110].y = tops_m[0];
        mesh.push_block(corners.map(|corner| self.place(corner)));
    }
}

/// The props of the tile whose least corner is `origin`.
fn tile(rng: &mut Xoshiro256PlusPlus, origin: Vec3) -> Mesh {
    let mut mesh = Mesh {
        origin,
        ..Mesh::default()
    };
    for index in 0..PROPS_PER_TILE {
        let [x, z] =
            [origin.x, origin.z].map(|least| least + rng.random_range(0.0..f64::from(TILE_M)));
        let (sin, cos) = libm::sincos(rng.random_range(0.0..TAU));
        let site = Site {
            centre: ground(x, z),
            along: Vec3::new(cos, 0.0, sin),
        };
        let [half_length_m, half_width_m] = [(); 2].map(|()| rng.random_range(0.5..2.5));
        let top_m = if index % 3 == 0 {
            0.3
        } else {
            rng.random_range(1.0..3.0)
        };
        if [Vec3::ZERO, POND]
            .iter()
            .any(|kept| (site.centre - kept).with_y(0.0).length() < CLEARING_M)
        {
            continue;
        }
        match index % 10 {
            0 => {
                for stair in (0..8).map(f64::from) {
                    site.block(
                        &mut mesh,
                        [0.3 * stair, 4.0],
                        1.5,
                        [0.18 * (stair + 1.0); 2],
                    );
                }
            }
            1 => site.block(&mut mesh, [-3.0, 3.0], 1.5, [-0.5, top_m]),
            _ => site.block(
                &mut mesh,
                [-half_length_m, half_length_m],
                half_width_m,
                [top_m; 2],
            ),
        }
    }
    mesh
}

/// Generates the built-in level: a square of at least `side_m` around the origin, with the default
/// rules.
pub fn builtin(side_m: u32, seed: u64) -> LevelData {
    let side_m = side_m.next_multiple_of(2 * TILE_M);
    let from_corner = |steps: u32, step_m: u32| f64::from(steps * step_m) - f64::from(side_m / 2);
    let grid = |count: u32, step_m: u32| {
        (0..count).flat_map(move |x| {
            (0..count).map(move |z| (from_corner(x, step_m), from_corner(z, step_m)))
        })
    };
    let samples = side_m / CELL_M + 1;
    let terrain = Terrain {
        origin: Vec3::new(from_corner(0, 0), 0.0, from_corner(0, 0)),
        cell_m: [f64::from(CELL_M); 2],
        samples_along_z: samples,
        heights_m: grid(samples, CELL_M)
            .map(|(x, z)| ground(x, z).y as f32)
            .collect(),
    };
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let meshes = grid(side_m / TILE_M, TILE_M)
        .map(|(x, z)| tile(&mut rng, Vec3::new(x, 0.0, z)))
        .collect();
    let spawn_points = [(4.0, 4.0), (-4.0, 4.0), (-4.0, -4.0), (4.0, -4.0)]
        .map(|(x, z)| ground(x, z) + Vec3::Y * 0.3);
    let reach = Vec3::new(POND_RADIUS_M, 0.0, POND_RADIUS_M);
    LevelData {
        spawn_points: spawn_points.to_vec(),
        kill_height_m: -100.0,
        water: vec![Bounds {
            min: POND - reach.with_y(POND_DEPTH_M + 1.0),
            max: POND + reach,
        }],
        platforms: platforms(),
        geometry: Geometry {
            meshes,
            terrains: vec![terrain],
        },
        ..LevelData::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_movement::{Cache, Input, Mode, State, World, standing_spot, step};

    #[test]
    fn it_is_two_kilometres_square_with_ground_under_each_spawn_point() {
        let world = World::load(&builtin(BUILTIN_SIDE_M, 1).bake()).unwrap();
        assert!(world.bounds().min.x <= -1024.0 && world.bounds().max.z >= 1024.0);
        for character in 0..4 {
            assert!(
                standing_spot(
                    &world,
                    &mut Cache::default(),
                    world.spawn_point(character),
                    0.5
                )
                .is_some()
            );
        }
    }

    #[test]
    fn the_pond_can_be_swum_across() {
        let world = World::load(&builtin(256, 1).bake()).unwrap();
        let mut cache = Cache::default();
        let mut state = State::dropped_at(ground(-8.0, 0.0) + Vec3::Y * 0.1, 0);
        let mut swimming_frames = 0;
        for _ in 0..500 {
            let input = Input::towards(Vec3::NEG_X);
            step(&world, &mut cache, &mut state, input, 20_000, 0, &[]);
            if state.mode == Mode::Swimming {
                swimming_frames += 1;
            }
        }
        assert!(swimming_frames > 100);
        assert!(
            state.feet.x < POND.x - POND_RADIUS_M,
            "it got to {}",
            state.feet
        );
    }

    #[test]
    fn its_triangles_cover_the_ground_asked_for_and_its_platforms_are_boxes() {
        let world = World::load(&builtin(256, 1).bake()).unwrap();
        let ground_area_m2 = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a).y / 2.0;
        // No prop is this near the origin, and the box touches five cells each way.
        let within = Bounds {
            min: Vec3::new(-4.5, f64::MIN, 1.0),
            max: Vec3::new(3.5, f64::INFINITY, 9.0),
        };
        let area_m2: f64 = world
            .triangles(&within)
            .into_iter()
            .map(ground_area_m2)
            .sum();
        assert!((100.0..=144.0).contains(&area_m2), "{area_m2}");
        let counts = [0, 2, 3].map(|platform| {
            world
                .platform_triangles(platform)
                .map(|triangles| triangles.len())
        });
        assert_eq!(
            (world.platform_count(), counts),
            (3, [Some(12), Some(12), None])
        );
    }

    #[test]
    fn the_seed_decides_it() {
        assert!(builtin(256, 1) == builtin(256, 1) && builtin(256, 1) != builtin(256, 2));
    }
}
