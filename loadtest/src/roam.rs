//! Roaming: run at full speed within an area, turn every 1 to 3 s and jump about every 10 s.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::f64::consts::{PI, TAU};
use throng_movement::{
    Cache, Input, Mode, State, Vec3, World, has_ground_below, has_roof_over, standing_spot,
};
use throng_rpc::v1::WorldInfo;

/// How many others each bot should see.
const VISIBLE: f64 = 100.0;
/// Bots turn back this far from the edge of the level.
const EDGE_MARGIN_M: f64 = 8.0;
const SPAWN_ATTEMPTS: usize = 1000;
/// A bot looks for the level's edge this often, and whenever it turns.
const LOOK_EVERY_US: u64 = 100_000;
/// How far it looks: past where it could stop, and past where a jump or a drop would end.
const STOPPING_M: f64 = 2.0;
const LEAPING_M: f64 = 8.0;
const LOOK_STEP_M: f64 = 1.0;

/// The rectangle of the ground plane that bots keep to, as `[x, z]`.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub min: [f64; 2],
    pub max: [f64; 2],
}

impl Area {
    /// The side of the square in which each of `bots` sees about 100 others, those near its edges included.
    pub fn side_m(bots: usize, view_radius_m: f64) -> f64 {
        // The chance that two points of a unit square are within `r` of each other.
        let chance = |r: f64| PI * r * r - 8.0 / 3.0 * r.powi(3) + r.powi(4) / 2.0;
        let sides = (100..).map(|percent| f64::from(percent) / 100.0);
        let mut sparse_enough =
            sides.filter(|radii| chance(1.0 / radii) * (bots as f64 - 1.0) <= VISIBLE);
        view_radius_m * sparse_enough.next().expect("a large enough square exists")
    }

    pub(crate) fn corner_near_spawn(world: &World, info: &WorldInfo) -> [f64; 2] {
        [0, 2]
            .map(|axis| (world.spawn_point(0)[axis] / info.zone_size_m).round() * info.zone_size_m)
    }

    /// Centred on the corner of four zones that is nearest to the level's first spawn point.
    pub fn for_bots(bots: usize, world: &World, info: &WorldInfo) -> Self {
        Self::around(
            world,
            Self::corner_near_spawn(world, info),
            [Self::side_m(bots, info.view_radius_m); 2],
        )
    }

    /// As far as the level allows.
    pub(crate) fn around(world: &World, centre: [f64; 2], sides_m: [f64; 2]) -> Self {
        let bounds = world.bounds();
        let [[min_x, max_x], [min_z, max_z]] = [(0, 0), (2, 1)].map(|(axis, side)| {
            let margin_m = EDGE_MARGIN_M.min((bounds.max[axis] - bounds.min[axis]) / 10.0);
            let (low, high) = (bounds.min[axis] + margin_m, bounds.max[axis] - margin_m);
            let from = (centre[side] - sides_m[side] / 2.0)
                .min(high - sides_m[side])
                .max(low);
            [from, (from + sides_m[side]).min(high)]
        });
        Self {
            min: [min_x, min_z],
            max: [max_x, max_z],
        }
    }
}

/// Whether there is ground all along `reach_m` in `direction`, and all along a leap if that way leads over a drop.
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
    /// It runs to and fro along x, and turns only a little.
    pub(crate) keeps_crossing: bool,
    rng: SmallRng,
    heading: Vec3,
    turn_at_us: u64,
    look_at_us: u64,
    jump_at_us: Option<u64>,
}

impl Roamer {
    pub fn new(area: Area, seed: u64) -> Self {
        Self {
            area,
            keeps_crossing: false,
            rng: SmallRng::seed_from_u64(seed),
            heading: Vec3::ZERO,
            turn_at_us: 0,
            look_at_us: 0,
            jump_at_us: None,
        }
    }

    /// A random place in the area where a character can stand: indoors if the level's spawn point is, and else on top.
    pub fn find_spawn(&mut self, world: &World) -> Option<Vec3> {
        let (bounds, mut cache) = (world.bounds(), Cache::default());
        let (top_m, depth_m) = (bounds.max.y + 1.0, bounds.max.y - bounds.min.y + 2.0);
        let is_indoors = has_roof_over(world, world.spawn_point(0));
        (0..SPAWN_ATTEMPTS).find_map(|attempt| {
            let [x, z] = [0, 1].map(|axis| {
                self.rng
                    .random_range(self.area.min[axis]..=self.area.max[axis])
            });
            // A narrow level may have no place that is under its roofs or away from its edges.
            let is_choosy = attempt < SPAWN_ATTEMPTS / 2;
            let y = if is_indoors && is_choosy {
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
                .filter(|&feet| !is_choosy || is_good(feet))
        })
    }

    fn turn(&mut self) {
        let (sin, cos) = self.rng.random_range(0.0..TAU).sin_cos();
        let across = || Vec3::new(self.heading.x.signum(), 0.0, cos / 2.0).normalize();
        (self.heading, self.look_at_us) = (
            if self.keeps_crossing {
                across()
            } else {
                Vec3::new(sin, 0.0, cos)
            },
            0,
        );
    }

    pub fn steer(&mut self, now_us: u64, world: &World, state: &State) -> Input {
        let (feet, course) = (state.feet, state.velocity.with_y(0.0).normalize_or_zero());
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
        // Sliding along a wall, it does not go where it is heading.
        let is_clear = |heading: Vec3, reach_m| {
            is_safe(world, feet, heading, reach_m)
                && (course.dot(heading) > 0.99 || is_safe(world, feet, course, reach_m))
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
        Input::towards(self.heading)
            .looking(self.heading.x.atan2(self.heading.z), 0.0)
            .with(Input::JUMP, jumps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_scattered_over_the_square_see_about_a_hundred_others() {
        let mut rng = SmallRng::seed_from_u64(1);
        for bots in [300, 1000, 4000] {
            let side_m = Area::side_m(bots, 100.0);
            let points: Vec<_> = (0..bots)
                .map(|_| Vec3::new(rng.random(), 0.0, rng.random()) * side_m)
                .collect();
            let pairs = points
                .iter()
                .flat_map(|a| points.iter().filter(|b| a.distance(**b) <= 100.0))
                .count();
            assert!(
                (92..=108).contains(&(pairs / bots - 1)),
                "{bots} bots see {}",
                pairs / bots - 1
            );
        }
    }
}
