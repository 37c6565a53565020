//! Moving along the ground: ramps, steps and walls.

use crate::Vec3;
use crate::body::Body;
use crate::floor::Floor;
use crate::slide::{Contacts, MAX_CONTACTS};
use crate::velocity::{Drive, analog_limit_m_s};
use throng_collision::Hit;
use throng_collision::scalar::{max, min};

/// A step is judged at least this far ahead. A shorter move would land on the rim, and be undone for ever.
const STEP_PROBE_M: f64 = 0.02;
/// A stride shorter than this is spent.
const SPENT_M: f64 = 1e-7;

/// Tilts a horizontal stride onto a slope, keeping its horizontal part.
fn along_slope(stride: Vec3, slope: Vec3) -> Vec3 {
    stride.with_y(-stride.dot(slope) / slope.y)
}

/// The vertical wall that blocks strides along `slope` as the surface with this `normal` does.
fn as_wall(normal: Vec3, slope: Vec3) -> Vec3 {
    (normal - slope * (normal.y / slope.y)).with_y(0.0).normalize_or_zero()
}

/// How a stride along the ground ended.
#[derive(Default)]
pub(crate) struct Stride {
    pub(crate) was_obstructed: bool,
    /// The top of a step that was climbed.
    pub(crate) landing: Option<Floor>,
}

/// Where a capsule that was lifted and moved forward comes down.
struct Descent {
    feet: Vec3,
    landing: Option<(Hit, Floor)>,
}

impl Body<'_> {
    /// One sub-step on the ground. Returns the time left over for a fall.
    pub(crate) fn walk(&mut self, wish: Vec3, step_s: f64) -> f64 {
        let tunables = self.tunables;
        let drive = Drive {
            acceleration: wish * tunables.acceleration_m_s2,
            speed_limit_m_s: analog_limit_m_s(tunables, tunables.walk_speed_m_s, wish),
            friction_per_s: tunables.ground_friction_per_s,
            braking_m_s2: tunables.ground_braking_m_s2,
        };
        self.state.velocity = drive.apply(tunables, self.state.velocity, step_s);

        let (start, wanted) = (self.state.feet, self.state.velocity * step_s);
        let stride = self.stride(wanted);
        let moved = if stride.was_obstructed { (self.state.feet - start).with_y(0.0) } else { wanted };
        if let Some(floor) = stride.landing.or_else(|| self.find_floor()) {
            if stride.was_obstructed {
                self.state.velocity = moved / step_s;
            }
            self.stand_on(floor);
            return 0.0;
        }
        self.start_falling();
        let used = if wanted == Vec3::ZERO { 0.0 } else { min(moved.length() / wanted.length(), 1.0) };
        step_s * (1.0 - used)
    }

    /// Moves by the horizontal `wanted` along the floor, up ramps and steps, and along walls.
    pub(crate) fn stride(&mut self, mut wanted: Vec3) -> Stride {
        let (mut slope, mut walls) = (self.state.footing.normal, Contacts::default());
        let mut outcome = Stride::default();
        for _ in 0..MAX_CONTACTS {
            let stride = walls.slide(wanted);
            if stride.length_squared() < SPENT_M * SPENT_M {
                break;
            }
            let Some(hit) = self.advance(along_slope(stride, slope)) else { break };
            outcome.was_obstructed = true;
            wanted *= 1.0 - hit.fraction;
            if self.is_walkable(hit.opposed_face) && self.is_walkable(hit.normal) {
                slope = hit.normal;
            } else if let Some(descent) = self.step_up(stride * (1.0 - hit.fraction)) {
                self.state.feet = descent.feet;
                outcome.landing = descent.landing.map(|(_, floor)| floor).filter(|top| self.is_walkable(top.normal));
                break;
            } else {
                walls.push(as_wall(hit.normal, slope));
            }
        }
        outcome
    }

    /// Where going up, forward by `stride` and down would end, if that makes a legal step.
    fn step_up(&mut self, stride: Vec3) -> Option<Descent> {
        let length_m = stride.length();
        if length_m < SPENT_M {
            return None;
        }
        let mut lifted = self.state.feet;
        self.sweep_from(&mut lifted, Vec3::Y * self.tunables.step_height_m);
        let probe = self.forward_and_down(lifted, stride * max(STEP_PROBE_M / length_m, 1.0))?;
        if probe.landing.is_some_and(|(hit, _)| self.is_on_rim(&hit)) {
            return None;
        }
        if length_m < STEP_PROBE_M { self.forward_and_down(lifted, stride) } else { Some(probe) }
    }

    fn forward_and_down(&mut self, lifted: Vec3, mut wanted: Vec3) -> Option<Descent> {
        let (start, mut feet, mut walls) = (self.state.feet, lifted, Contacts::default());
        for _ in 0..MAX_CONTACTS {
            let Some(hit) = self.sweep_from(&mut feet, walls.slide(wanted)) else { break };
            if feet.distance_squared(lifted) < SPENT_M * SPENT_M {
                return None;
            }
            wanted *= 1.0 - hit.fraction;
            walls.push(as_wall(hit.normal, Vec3::Y));
        }

        let (top, reach_m) = (feet, lifted.y - start.y + 2.0 * self.tunables.max_hover_m);
        let Some(hit) = self.sweep_from(&mut feet, Vec3::NEG_Y * reach_m) else {
            return Some(Descent { feet, landing: None });
        };
        let floor = Floor { distance_m: 0.0, ..Floor::of_hit(&hit, self.capsule, top, reach_m) };
        let is_steep_climb = !self.is_walkable(floor.normal) && feet.y > start.y;
        let is_legal = !is_steep_climb && !self.is_above_a_step(floor.contact_y, start);
        is_legal.then_some(Descent { feet, landing: Some((hit, floor)) })
    }
}
