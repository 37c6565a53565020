//! The walking mode moves a character along the ground: up ramps and steps, and along walls. A
//! stride is the horizontal displacement of one sub-step.

use crate::body::Body;
use crate::floor::Floor;
use crate::slide::{Contacts, MAX_CONTACTS};
use crate::surroundings::Hit;
use crate::{FloorProbe, Mode, Vec3};
use throng_collision::scalar::min;

/// Moving this far forward takes a step's edge from the capsule's side to well inside its rim.
const STEP_PROBE_M: f64 = 0.02;
/// The most steps that one stride climbs.
const MAX_STEPS: usize = 32;
/// A stride shorter than this counts as finished.
const MIN_STRIDE_M: f64 = 1e-7;

/// Tilts a horizontal stride onto a slope, keeping its horizontal part.
fn along_slope(stride: Vec3, slope: Vec3) -> Vec3 {
    stride.with_y(-stride.dot(slope) / slope.y)
}

/// The vertical wall that blocks strides along `slope` as the surface with this `normal` does.
fn as_wall(normal: Vec3, slope: Vec3) -> Vec3 {
    (normal - slope * (normal.y / slope.y))
        .with_y(0.0)
        .normalize_or_zero()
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
    /// None if the capsule came down on nothing that holds it.
    landing: Option<Floor>,
    is_on_rim: bool,
}

impl Body<'_> {
    /// One sub-step on the ground. Returns the time left over for a fall.
    pub(crate) fn walk(&mut self, wish: Vec3, step_s: f64) -> f64 {
        let tunables = self.tunables;
        let is_crouched = self.state.is_crouched;
        let speed_m_s = if is_crouched {
            tunables.crouch_speed_m_s
        } else {
            tunables.walk_speed_m_s
        };
        let drive = self.drive(
            wish,
            speed_m_s,
            tunables.ground_friction_per_s,
            tunables.ground_braking_m_s2,
        );
        self.state.velocity = self.steer(&drive, self.state.velocity, step_s);

        let start = self.state.feet;
        let wanted = self.state.velocity * step_s;
        let mut stride = self.stride(wanted);
        let mut floor = stride.landing.or_else(|| self.find_floor());
        let may_drop = if is_crouched {
            tunables.crouches_off_ledges
        } else {
            tunables.walks_off_ledges
        };
        if floor.is_none() && !may_drop {
            floor = self.keep_from_ledge(start, wanted);
            stride.was_obstructed = true;
        }
        let moved = if stride.was_obstructed {
            (self.state.feet - start).with_y(0.0)
        } else {
            wanted
        };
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
        let used = if wanted == Vec3::ZERO {
            0.0
        } else {
            min(moved.length() / wanted.length(), 1.0)
        };
        step_s * (1.0 - used)
    }

    /// Undoes a stride that lost the floor, and tries its part along the edge. None if the old
    /// floor has gone too.
    fn keep_from_ledge(&mut self, start: Vec3, wanted: Vec3) -> Option<Floor> {
        self.state.feet = start;
        let old_floor = self.find_floor()?;
        // A capsule about to lose its floor hangs over the edge, so the contact leans the way out.
        let hover = self.sweep_shape(
            self.capsule,
            start,
            Vec3::NEG_Y * self.tunables.max_hover_m * 2.0,
        );
        if let Some(outward) = hover.and_then(|hit| hit.normal.with_y(0.0).try_normalize())
            && let Some(floor) = self
                .stride(wanted.reject_from_normalized(outward))
                .landing
                .or_else(|| self.find_floor())
        {
            return Some(floor);
        }
        self.state.feet = start;
        Some(old_floor)
    }

    /// Leaves the ground, still climbing as before, where it bends down too sharply. Returns
    /// whether it did.
    fn catch_air(&mut self, floor: &Floor) -> bool {
        let velocity = self.state.velocity;
        let least_bend = self.tunables.catch_air_slope_change;
        let [old_m_s, new_m_s] =
            [self.state.footing.normal, floor.normal].map(|slope| along_slope(velocity, slope).y);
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
        let mut slope = self.state.footing.normal;
        let mut walls = Contacts::default();
        let mut outcome = Stride::default();
        let mut contacts = 0;
        let mut steps = 0;
        while contacts < MAX_CONTACTS && steps < MAX_STEPS {
            let stride = walls.slide(wanted);
            if stride.length_squared() < MIN_STRIDE_M * MIN_STRIDE_M {
                break;
            }
            outcome.landing = None;
            let Some(hit) = self.advance(along_slope(stride, slope)) else {
                break;
            };
            outcome.was_obstructed = true;
            wanted *= 1.0 - hit.fraction;
            if self.is_ramp(&hit) {
                slope = hit.normal;
                contacts += 1;
            } else if let Some((descent, share)) = self.step_up(stride * (1.0 - hit.fraction), &hit)
            {
                self.state.feet = descent.feet;
                if let Some(top) = descent.landing {
                    self.state.footing.contact_rise_m = top.contact_y - descent.feet.y;
                    slope = top.normal;
                }
                outcome.landing = descent.landing;
                wanted *= 1.0 - share;
                steps += 1;
            } else {
                walls.push(as_wall(hit.normal, slope));
                contacts += 1;
            }
        }
        outcome
    }

    fn is_ramp(&self, hit: &Hit) -> bool {
        // A wide capsule meets even a rounded edge that is higher than a step at a walkable slant.
        let contact_y = self.state.feet.y + self.capsule.radius_m * (1.0 - hit.normal.y);
        let is_high_edge =
            contact_y > self.highest_step_y() && !hit.normal.abs_diff_eq(hit.opposed_face, 1e-6);
        self.is_walkable(hit.opposed_face) && self.is_walkable(hit.normal) && !is_high_edge
    }

    /// Tries to step onto `obstacle` by going up, forward and down. Returns where that ends, and
    /// the share of `stride` that it uses. It goes forward by at most the capsule's radius, so that
    /// no obstacle is skipped unchecked.
    fn step_up(&mut self, stride: Vec3, obstacle: &Hit) -> Option<(Descent, f64)> {
        let length_m = stride.length();
        if length_m < MIN_STRIDE_M {
            return None;
        }
        let mut lifted = self.state.feet;
        self.sweep_from(&mut lifted, Vec3::Y * self.tunables.step_height_m);
        let mut share = min(self.capsule.radius_m / length_m, 1.0);
        let wall = self.sweep_shape(self.capsule, lifted, stride * share);
        if wall.is_some_and(|wall| wall.fraction * share * length_m < MIN_STRIDE_M) {
            return None;
        }
        // On steep stairs a long move comes down on a later stair, which is too high, so try
        // shorter moves.
        let descent = loop {
            match self.forward_and_down(lifted, stride * share) {
                Some(descent) => break descent,
                None if share * length_m > STEP_PROBE_M => share /= 2.0,
                None => return None,
            }
        };
        if !descent.is_on_rim {
            return Some((descent, share));
        }
        // The rim holds nothing, so there must be room to go farther in.
        let inward = -obstacle.normal.with_y(0.0).normalize_or_zero();
        let has_room = [STEP_PROBE_M, self.capsule.radius_m / 2.0]
            .into_iter()
            .any(|depth_m| {
                self.forward_and_down(lifted, stride * share + inward * depth_m)
                    .is_some_and(|probe| !probe.is_on_rim)
            });
        has_room.then_some((descent, share))
    }

    fn forward_and_down(&mut self, lifted: Vec3, mut wanted: Vec3) -> Option<Descent> {
        let start = self.state.feet;
        let mut feet = lifted;
        let mut walls = Contacts::default();
        for _ in 0..MAX_CONTACTS {
            let Some(hit) = self.sweep_from(&mut feet, walls.slide(wanted)) else {
                break;
            };
            wanted *= 1.0 - hit.fraction;
            walls.push(as_wall(hit.normal, Vec3::Y));
        }

        let top = feet;
        let reach_m = lifted.y - start.y + 2.0 * self.tunables.max_hover_m;
        let Some(hit) = self.sweep_from(&mut feet, Vec3::NEG_Y * reach_m) else {
            return Some(Descent {
                feet,
                landing: None,
                is_on_rim: false,
            });
        };
        let floor = Floor {
            distance_m: 0.0,
            probe: FloorProbe::StepUp,
            ..Floor::of_hit(&hit, self.capsule, top, reach_m)
        };
        let highest_y = self.highest_step_y();
        let landing = self
            .obstacle_top(feet, &hit, highest_y)
            .map(|top| floor.topped_by(top));
        let is_legal = landing.is_some() || (feet.y <= start.y && floor.contact_y <= highest_y);
        is_legal.then_some(Descent {
            feet,
            landing,
            is_on_rim: self.is_on_rim(&hit),
        })
    }
}
