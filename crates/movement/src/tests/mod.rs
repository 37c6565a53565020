//! These are the step's tests and their shared helpers. Expected values come from arithmetic on the
//! default tunables.

mod air;
mod casts;
mod climbing;
mod coarse_steps;
mod effects;
mod fluids;
mod free_spots;
mod ground;
mod jump_and_crouch;
mod level_parts;
mod obstacles;
mod platforms;
mod probes;
mod properties;
mod pushing;
mod steps;

use crate::*;
use rand::RngExt;
use rand::rngs::StdRng;
use throng_collision::scalar::{max, min};
use throng_collision::{Geometry, Mesh};

const HOVER_M: f64 = 0.0215;

fn v(x: f64, y: f64, z: f64) -> Vec3 {
    Vec3::new(x, y, z)
}

fn heading(degrees: f64) -> Vec3 {
    v(
        libm::cos(degrees.to_radians()),
        0.0,
        libm::sin(degrees.to_radians()),
    )
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}

fn square(centre: Vec3, half_m: f64) -> [Vec3; 4] {
    [(-1.0, -1.0), (-1.0, 1.0), (1.0, 1.0), (1.0, -1.0)]
        .map(|(x, z)| centre + v(x, 0.0, z) * half_m)
}

fn flat_ground() -> Mesh {
    let mut mesh = Mesh::default();
    mesh.push_face(&square(Vec3::ZERO, 500.0));
    mesh
}

fn ground_with_boxes(boxes: &[(Vec3, Vec3)]) -> Mesh {
    let mut mesh = flat_ground();
    for &(min, max) in boxes {
        mesh.push_box(Bounds { min, max });
    }
    mesh
}

/// Flat ground, and a ramp that rises towards +x from x = 2.
fn ground_with_ramp(degrees: f64) -> Mesh {
    let mut mesh = flat_ground();
    let up = heading(degrees) * 200.0;
    let top = |z| v(2.0 + up.x, up.z, z);
    mesh.push_face(&[
        v(2.0, 0.0, -200.0),
        v(2.0, 0.0, 200.0),
        top(200.0),
        top(-200.0),
    ]);
    mesh
}

fn level_data(mesh: Mesh) -> LevelData {
    let geometry = Geometry {
        meshes: vec![mesh],
        terrains: vec![],
    };
    LevelData {
        spawn_points: vec![Vec3::ZERO],
        kill_height_m: -1000.0,
        geometry,
        ..LevelData::default()
    }
}

fn load(level_data: &LevelData) -> World {
    World::load(&level_data.bake()).unwrap()
}

fn world_of(mesh: Mesh) -> World {
    load(&level_data(mesh))
}

fn world_with(mesh: Mesh, change: impl FnOnce(&mut LevelData)) -> World {
    let mut level_data = level_data(mesh);
    change(&mut level_data);
    load(&level_data)
}

/// A square slab, with its pivot in the middle of its top.
fn deck(half_side_m: f64, waypoints: &[Vec3], speed_m_s: f64) -> Platform {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: v(-half_side_m, -0.2, -half_side_m),
        max: v(half_side_m, 0.0, half_side_m),
    });
    Platform {
        mesh,
        waypoints: waypoints.to_vec(),
        speed_m_s,
        pause_s: 2.0,
        ..Platform::default()
    }
}

/// A character that makes one move a frame.
struct Runner<'a> {
    world: &'a World,
    cache: Cache,
    state: State,
    fps: u64,
    frames: u64,
    /// Whether to use `step_coarsely`, as an NPC does.
    is_coarse: bool,
    /// The effects to apply on the next frame.
    effects: Vec<Effect>,
}

impl<'a> Runner<'a> {
    fn dropped(world: &'a World, feet: Vec3) -> Self {
        let state = State::dropped_at(feet, 0);
        Self {
            world,
            cache: Cache::default(),
            state,
            fps: 60,
            frames: 0,
            is_coarse: false,
            effects: vec![],
        }
    }

    fn standing(world: &'a World, feet: Vec3) -> Self {
        let mut runner = Self::dropped(world, feet + Vec3::Y * 0.05);
        runner.hold(Vec3::ZERO, 0.5);
        assert_eq!(runner.state.mode, Mode::Walking);
        runner
    }

    /// From 10 to 240 frames a second, or as an NPC.
    fn pace_at_random(&mut self, rng: &mut StdRng) {
        self.is_coarse = rng.random_bool(0.25);
        let rates = [10, 30, 60, 144, 240, rng.random_range(10..240)];
        self.fps = if self.is_coarse {
            10
        } else {
            rates[rng.random_range(0..rates.len())]
        };
    }

    fn frame(&mut self, input: Input) -> StepEvents {
        let clock_us = |frames: u64| (frames * 1_000_000 + self.fps / 2) / self.fps;
        let duration_us = clock_us(self.frames + 1) - clock_us(self.frames);
        self.frames += 1;
        let time_us = self.state.time_us + duration_us;
        let step = if self.is_coarse {
            step_coarsely
        } else {
            step_among_others
        };
        let arguments = StepArguments {
            input,
            duration_us: duration_us as u32,
            time_us,
            effects: &std::mem::take(&mut self.effects),
            contacts: &CharacterContacts::NONE,
        };
        step(self.world, &mut self.cache, &mut self.state, arguments)
    }

    /// Returns the state after each frame.
    fn hold_input(&mut self, input: Input, seconds: f64) -> Vec<State> {
        let frames = libm::round(seconds * self.fps as f64) as usize;
        let mut path = Vec::new();
        for _ in 0..frames {
            self.frame(input);
            path.push(self.state.clone());
        }
        path
    }

    fn hold(&mut self, direction: Vec3, seconds: f64) -> Vec<State> {
        self.hold_input(Input::towards(direction), seconds)
    }

    fn jump(&mut self, direction: Vec3) -> StepEvents {
        self.frame(Input::towards(direction).with(Input::JUMP, true))
    }

    /// Applies `effect` on the first frame.
    fn hold_after(&mut self, effect: Effect, direction: Vec3, seconds: f64) -> Vec<State> {
        self.effects.push(effect);
        self.hold(direction, seconds)
    }

    fn speed_m_s(&self) -> f64 {
        self.state.velocity.length()
    }
}

fn highest_m(path: &[State]) -> f64 {
    Bounds::around(path.iter().map(|state| state.feet)).max.y
}

fn always_walks(path: &[State]) -> bool {
    path.iter().all(|state| state.mode == Mode::Walking)
}

/// Whether the character overlaps the world by more than rounding, or is enclosed.
fn is_inside(world: &World, state: &State) -> bool {
    let mut cache = Cache::default();
    let mut surroundings = crate::surroundings::Surroundings::new(world, &mut cache, state.time_us);
    let capsule = world.tunables(state.profile).capsule(state.is_crouched);
    surroundings
        .overlap(capsule, state.feet)
        .is_some_and(|overlap| overlap.depth_m > 1e-3)
        || surroundings.encloses(state.feet + Vec3::Y * capsule.half_height_m)
}
