//! A roamer runs at full speed within an area, turns every 1 to 3 s and jumps about every 10 s.

use super::area::Area;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::f64::consts::TAU;
use throng_movement::{
    Cache, Input, Mode, State, Vec3, World, has_ground_below, has_roof_over, standing_spot,
};

const SPAWN_ATTEMPTS: usize = 1000;
/// A bot looks for the level's edge this often, and whenever it turns.
const LOOK_EVERY_US: u64 = 100_000;
/// How far a bot looks: past where it could stop, and past where a jump or a drop would end.
const STOPPING_M: f64 = 2.0;
const LEAPING_M: f64 = 8.0;
const LOOK_STEP_M: f64 = 1.0;

/// Whether there is ground all along `reach_m` in `direction`, and all along a leap if that way
/// leads over a drop.
fn is_safe(world: &World, feet: Vec3, direction: Vec3, reach_m: f64) -> bool {
    // The line climbs as steeply as any slope that can be walked.
    let ahead = |steps: u32| feet + (direction + Vec3::Y) * (f64::from(steps) * LOOK_STEP_M);
    let has_ground = |reach_m: f64, lowest_y| {
        (1..=(reach_m / LOOK_STEP_M) as u32)
            .all(|steps| has_ground_below(world, ahead(steps), lowest_y))
    };
    has_ground(reach_m, feet.y - reach_m) || has_ground(LEAPING_M, f64::NEG_INFINITY)
}

/// Steers one bot.
pub struct Roamer {
    area: Area,
    /// The bot runs to and fro along x, and turns only a little.
    pub(crate) keeps_crossing: bool,
    /// None is full speed.
    pub speed_m_s: Option<f64>,
    /// How long it keeps its first heading.
    march_us: Option<u64>,
    rng: SmallRng,
    heading: Vec3,
    /// The last input's heading, and that input. Most frames need no new angle.
    last_input: Option<(Vec3, Input)>,
    turn_at_us: u64,
    look_at_us: u64,
    jump_at_us: Option<u64>,
}

impl Roamer {
    pub fn new(area: Area, seed: u64) -> Self {
        Self {
            area,
            keeps_crossing: false,
            speed_m_s: None,
            march_us: None,
            rng: SmallRng::seed_from_u64(seed),
            heading: Vec3::ZERO,
            last_input: None,
            turn_at_us: 0,
            look_at_us: 0,
            jump_at_us: None,
        }
    }

    /// Has it start along `heading`, and go no faster than `speed_m_s` from then on.
    pub(crate) fn march(&mut self, heading: Vec3, speed_m_s: f64, duration_us: u64) {
        self.heading = heading;
        self.speed_m_s = Some(speed_m_s);
        self.march_us = Some(duration_us);
    }

    /// A random place in the area where a character can stand: indoors if the level's spawn point
    /// is, and else on top.
    pub fn find_spawn(&mut self, world: &World) -> Option<Vec3> {
        let bounds = world.bounds();
        let mut cache = Cache::default();
        let top_m = bounds.max.y + 1.0;
        let depth_m = bounds.max.y - bounds.min.y + 2.0;
        let is_indoors = has_roof_over(world, world.spawn_point(0));
        (0..SPAWN_ATTEMPTS).find_map(|attempt| {
            let [x, z] = [0, 1].map(|axis| {
                self.rng
                    .random_range(self.area.min[axis]..=self.area.max[axis])
            });
            // A narrow level may have no place that is under its roofs or away from its edges.
            let is_strict = attempt < SPAWN_ATTEMPTS / 2;
            let y = if is_indoors && is_strict {
                top_m - self.rng.random_range(0.0..depth_m)
            } else {
                top_m
            };
            let is_good = |feet: Vec3| {
                let ways = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z];
                ways.iter()
                    .all(|&way| is_safe(world, feet, way, STOPPING_M))
                    && (!is_indoors || has_roof_over(world, feet))
            };
            standing_spot(world, &mut cache, Vec3::new(x, y, z), depth_m)
                .filter(|&feet| !is_strict || is_good(feet))
        })
    }

    fn turn(&mut self) {
        let (sin, cos) = self.rng.random_range(0.0..TAU).sin_cos();
        self.heading = if self.keeps_crossing {
            Vec3::new(self.heading.x.signum(), 0.0, cos / 2.0).normalize()
        } else {
            Vec3::new(sin, 0.0, cos)
        };
        self.look_at_us = 0;
    }

    pub fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        let feet = state.feet;
        let travel_direction = state.velocity.with_y(0.0).normalize_or_zero();
        if let Some(march_us) = self.march_us.take() {
            self.turn_at_us = now_us + march_us;
        }
        if now_us >= self.turn_at_us {
            self.turn_at_us = now_us + self.rng.random_range(1_000_000..=3_000_000);
            self.turn();
        }
        for (axis, side) in [(0, 0), (2, 1)] {
            if feet[axis] < self.area.min[side] {
                self.heading[axis] = self.heading[axis].abs();
            } else if feet[axis] > self.area.max[side] {
                self.heading[axis] = -self.heading[axis].abs();
            }
        }
        // A bot that slides along a wall does not go where it is heading.
        let is_clear = |heading: Vec3, reach_m| {
            is_safe(world, feet, heading, reach_m)
                && (travel_direction.dot(heading) > 0.99
                    || is_safe(world, feet, travel_direction, reach_m))
        };
        if now_us >= self.look_at_us {
            if !is_clear(self.heading, STOPPING_M) {
                self.heading = -self.heading;
                self.turn();
                return state.neutral_input();
            }
            self.look_at_us = now_us + LOOK_EVERY_US;
        }
        let is_jump_due = self.jump_at_us.is_some_and(|at_us| now_us >= at_us);
        let jumps =
            is_jump_due && (state.mode != Mode::Walking || is_clear(self.heading, LEAPING_M));
        if jumps || self.jump_at_us.is_none() {
            self.jump_at_us = Some(now_us + self.rng.random_range(2_000_000..=18_000_000));
        }
        let full_m_s = || world.tunables(state.profile).walk_speed_m_s;
        let strength = self.speed_m_s.map_or(1.0, |speed| speed / full_m_s());
        self.running_input(strength).with(Input::JUMP, jumps)
    }

    fn running_input(&mut self, strength: f64) -> Input {
        let heading = self.heading;
        self.last_input.take_if(|(last, _)| *last != heading);
        let (_, input) = self.last_input.get_or_insert_with(|| {
            let yaw_rad = heading.x.atan2(heading.z);
            (
                heading,
                Input::towards(heading * strength).looking(yaw_rad, 0.0),
            )
        });
        *input
    }
}
