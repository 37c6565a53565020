//! A sweep finds the triggers that a capsule touches along a move, and where each contact begins
//! and ends.

use crate::object_table::ground_of;
use crate::{Block, Capsule, PlatformPose, Shape, State, Vec3, World};

/// Enough to narrow the longest move down to well under a millimetre.
const SEARCH_STEPS: u32 = 32;

impl Block {
    /// Whether a character's capsule touches the block.
    pub fn touches(&self, world: &World, state: &State) -> bool {
        let feet = PlatformPose::new(self.centre, self.yaw_rad).to_local(state.feet);
        world
            .tunables(state.profile)
            .capsule(state.is_crouched)
            .touches(feet, self.size / 2.0, 0.0)
    }
}

struct Trigger {
    id: u32,
    pose: PlatformPose,
    half_size: Vec3,
}

/// The part of a move in which a capsule touches one trigger, in fractions of the move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TriggerOverlap {
    pub id: u32,
    pub from: f64,
    /// None if the capsule still touches the trigger at the end of the move.
    pub until: Option<f64>,
}

impl World {
    #[doc(hidden)]
    pub fn has_triggers(&self) -> bool {
        self.objects.has_triggers()
    }

    /// The triggers of `time_us` that `capsule` touches while its feet go straight from `start` to
    /// `end`, by rising id.
    #[doc(hidden)]
    pub fn sweep_triggers(
        &self,
        time_us: u64,
        capsule: Capsule,
        start: Vec3,
        end: Vec3,
    ) -> Vec<TriggerOverlap> {
        let swept = capsule.swept_bounds(start, end - start);
        let mut overlaps = Vec::new();
        for id in self.objects.triggers_near(ground_of(&swept)) {
            let shape = self.object(id).and_then(|object| object.shape_at(time_us));
            if let Some(Shape::Trigger(block)) = shape
                && block.bounds().touches(&swept)
            {
                let trigger = Trigger {
                    id,
                    pose: PlatformPose::new(block.centre, block.yaw_rad),
                    half_size: block.size / 2.0,
                };
                overlaps.extend(trigger.sweep(capsule, start, end));
            }
        }
        overlaps
    }
}

impl Trigger {
    fn sweep(&self, capsule: Capsule, start: Vec3, end: Vec3) -> Option<TriggerOverlap> {
        let start = self.pose.to_local(start);
        let end = self.pose.to_local(end);
        // Exact at both ends, so that one move's end and the next one's start agree.
        let gap_m = |fraction: f64| {
            capsule.gap_m(start * (1.0 - fraction) + end * fraction, self.half_size)
        };
        let touches = |fraction: f64| gap_m(fraction) <= 0.0;
        if gap_m(0.0) + gap_m(1.0) > start.distance(end) {
            return None;
        }
        let inside = [0.0, 1.0]
            .into_iter()
            .find(|&fraction| touches(fraction))
            .or_else(|| find_touch(gap_m))?;
        let from = if touches(0.0) {
            0.0
        } else {
            bisect(inside, 0.0, touches)
        };
        let until = (!touches(1.0)).then(|| bisect(1.0, inside, |fraction| !touches(fraction)));
        Some(TriggerOverlap {
            id: self.id,
            from,
            until,
        })
    }
}

/// A fraction at which the gap closes. Both shapes are convex, so the gap has one minimum, and a
/// ternary search finds it.
fn find_touch(gap_m: impl Fn(f64) -> f64) -> Option<f64> {
    let mut low = 0.0;
    let mut high = 1.0;
    for _ in 0..SEARCH_STEPS {
        let early = low + (high - low) / 3.0;
        let late = high - (high - low) / 3.0;
        let early_gap_m = gap_m(early);
        if early_gap_m <= 0.0 {
            return Some(early);
        } else if early_gap_m < gap_m(late) {
            high = late;
        } else {
            low = early;
        }
    }
    None
}

/// The fraction nearest to `fails_at` at which `holds` is true, searching from `holds_at`.
fn bisect(mut holds_at: f64, mut fails_at: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..SEARCH_STEPS {
        let middle = (holds_at + fails_at) / 2.0;
        if holds(middle) {
            holds_at = middle;
        } else {
            fails_at = middle;
        }
    }
    holds_at
}
