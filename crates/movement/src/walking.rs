//! Moving along the ground: ramps, steps and walls.

use crate::body::Body;
use crate::floor::{Floor, FloorProbe};
use crate::slide::{Contacts, MAX_CONTACTS};
use crate::surroundings::Hit;
use crate::{Mode, Vec3};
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
struct Stride {
    was_obstructed: bool,
    /// The top of a step that was climbed.
    landing: Option<Floor>,
}

/// Where a capsule that was lifted and moved forward comes down.
struct Descent {
    feet: Vec3,
    landing: Option<(Hit, Floor)>,
}

impl Body<'_> {
    /// One sub-step on the ground. Returns the time left over for a fall.
    pub(crate) fn walk(&mut self, wish: Vec3, step_s: f64) -> f64 {
        let (tunables, is_crouched) = (self.tunables, self.state.is_crouched);
        let speed_m_s = if is_crouched { tunables.crouch_speed_m_s } else { tunables.walk_speed_m_s };
        let drive = self.drive(wish, speed_m_s, tunables.ground_friction_per_s, tunables.ground_braking_m_s2);
        self.state.velocity = self.steer(&drive, self.state.velocity, step_s);

        let (start, wanted) = (self.state.feet, self.state.velocity * step_s);
        let mut stride = self.stride(wanted);
        let mut floor = stride.landing.or_else(|| self.find_floor());
        let may_drop = if is_crouched { tunables.crouches_off_ledges } else { tunables.walks_off_ledges };
        if floor.is_none() && !may_drop {
            (floor, stride.was_obstructed) = (self.keep_from_ledge(start, wanted), true);
        }
        let moved = if stride.was_obstructed { (self.state.feet - start).with_y(0.0) } else { wanted };
        if let Some(floor) = floor {
            if stride.was_obstructed {
                self.state.velocity = moved / step_s;
            }
            if !(may_drop && self.catch_air(&floor)) {
                self.stand_on(floor);
            }
            return 0.0;
        }
        self.enter(Mode::Falling);
        self.events.left_ledge = true;
        let used = if wanted == Vec3::ZERO { 0.0 } else { min(moved.length() / wanted.length(), 1.0) };
        step_s * (1.0 - used)
    }

    /// Undoes a stride that lost the floor, and tries its part along the edge. None if the old floor has gone too.
    fn keep_from_ledge(&mut self, start: Vec3, wanted: Vec3) -> Option<Floor> {
        self.state.feet = start;
        let old_floor = self.find_floor()?;
        // A capsule about to lose its floor hangs over the edge, so the contact leans the way out.
        let hover = self.sweep_shape(self.capsule, start, Vec3::NEG_Y * self.tunables.max_hover_m * 2.0);
        if let Some(outward) = hover.and_then(|hit| hit.normal.with_y(0.0).try_normalize())
            && let Some(floor) =
                self.stride(wanted.reject_from_normalized(outward)).landing.or_else(|| self.find_floor())
        {
            return Some(floor);
        }
        self.state.feet = start;
        Some(old_floor)
    }

    /// Leaves the ground, still climbing as before, where it bends down too sharply. Returns whether it did.
    fn catch_air(&mut self, floor: &Floor) -> bool {
        let (velocity, least_bend) = (self.state.velocity, self.tunables.catch_air_slope_change);
        let [old_m_s, new_m_s] = [self.state.footing.normal, floor.normal].map(|slope| along_slope(velocity, slope).y);
        let takes_off = least_bend > 0.0 && old_m_s - new_m_s > least_bend * velocity.length();
        if takes_off {
            self.state.velocity.y = old_m_s;
            self.enter(Mode::Falling);
            self.events.left_ledge = true;
        }
        takes_off
    }

    /// Strides without changing the velocity.
    pub(crate) fn stride_and_settle(&mut self, wanted: Vec3) {
        match self.stride(wanted).landing {
            Some(floor) => self.stand_on(floor),
            None => self.keep_to_floor(),
        }
    }

    /// Moves by the horizontal `wanted` along the floor, up ramps and steps, and along walls.
    fn stride(&mut self, mut wanted: Vec3) -> Stride {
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
        let floor =
            Floor { distance_m: 0.0, probe: FloorProbe::StepUp, ..Floor::of_hit(&hit, self.capsule, top, reach_m) };
        let is_steep_climb = !self.is_walkable(floor.normal) && feet.y > start.y;
        let is_legal = !is_steep_climb && !self.is_above_a_step(floor.contact_y, start);
        is_legal.then_some(Descent { feet, landing: Some((hit, floor)) })
    }
}
