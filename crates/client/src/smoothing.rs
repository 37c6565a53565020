//! Hides the jump when a snapshot moves a character's capsule: the drawn character keeps an offset
//! from the capsule, which then fades.

use crate::{Smoothing, SmoothingMode, Vec3};

/// A linear blend lasts at most this many gaps between snapshots.
const MAX_LAG_GAPS: f64 = 1.25;

#[derive(Default)]
pub(crate) struct Offset {
    pub(crate) position: Vec3,
    pub(crate) yaw_rad: f64,
    /// The offset with which the linear blend began.
    start_position: Vec3,
    start_yaw_rad: f64,
    /// How long the linear blend takes.
    blend_s: f64,
    /// How much of the linear blend is left.
    lag_s: f64,
}

impl Offset {
    /// Keeps the drawn pose where it is while a snapshot, `gap_s` after the last, moves and turns
    /// the capsule.
    pub(crate) fn absorb(&mut self, smoothing: &Smoothing, jump: Vec3, turn_rad: f64, gap_s: f64) {
        if smoothing.mode == SmoothingMode::Off || jump.length() > smoothing.snap_distance_m {
            *self = Self::default();
            return;
        }
        self.position -= jump.clamp_length_max(smoothing.max_distance_m.max(0.0));
        self.yaw_rad -= turn_rad;
        let allowance_s = (MAX_LAG_GAPS * gap_s)
            .max(smoothing.position_time_s)
            .min(smoothing.max_gap_s);
        self.lag_s = (self.lag_s + gap_s).min(allowance_s).max(0.0);
        self.start_position = self.position;
        self.start_yaw_rad = self.yaw_rad;
        self.blend_s = self.lag_s;
    }

    pub(crate) fn decay(&mut self, smoothing: &Smoothing, step_s: f64, is_at_rest: bool) {
        if smoothing.mode == SmoothingMode::Linear {
            let overshoot = if is_at_rest { 0.0 } else { smoothing.overshoot };
            self.lag_s = (self.lag_s - step_s).max(-overshoot * self.blend_s);
            let left = if self.blend_s > 0.0 {
                self.lag_s / self.blend_s
            } else {
                0.0
            };
            self.position = self.start_position * left;
            self.yaw_rad = self.start_yaw_rad * left.max(0.0);
        } else {
            let position_time_s = smoothing.position_time_s / if is_at_rest { 2.0 } else { 1.0 };
            self.position *= (1.0 - step_s / position_time_s).max(0.0);
            self.yaw_rad *= (1.0 - step_s / smoothing.rotation_time_s).max(0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use SmoothingMode::*;

    #[track_caller]
    fn check(
        mode: SmoothingMode,
        (jump_m, gap_s): (f64, f64),
        frames: usize,
        is_at_rest: bool,
        expected_m: f64,
    ) {
        let smoothing = Smoothing {
            mode,
            ..Smoothing::default()
        };
        let mut offset = Offset::default();
        offset.absorb(&smoothing, Vec3::X * jump_m, 0.0, gap_s);
        for _ in 0..frames {
            offset.decay(&smoothing, 1.0 / 60.0, is_at_rest);
        }
        assert!(
            (-offset.position.x - expected_m).abs() < 1e-4,
            "{} m is left",
            -offset.position.x
        );
    }

    #[test]
    fn long_jumps_are_smoothed_in_part_or_not_at_all() {
        for (jump_m, offset_m) in [(2.0, 2.0), (3.0, 2.56), (4.0, 0.0)] {
            check(Exponential, (jump_m, 0.05), 0, false, offset_m);
            check(Off, (jump_m, 0.05), 0, false, 0.0);
        }
    }

    #[test]
    fn an_exponential_offset_loses_a_sixth_each_frame_and_a_third_at_rest() {
        check(Exponential, (1.0, 0.05), 6, false, 0.3349);
        check(Exponential, (1.0, 0.05), 26, false, 0.0087);
        check(Exponential, (1.0, 0.05), 2, true, 4.0 / 9.0);
    }

    #[test]
    fn a_linear_blend_takes_one_gap_and_overshoots_only_in_motion() {
        check(Linear, (1.0, 0.1), 3, false, 0.5);
        check(Linear, (1.0, 0.1), 30, false, -0.15);
        check(Linear, (1.0, 0.1), 30, true, 0.0);
        check(Linear, (1.0, 2.0), 15, false, 0.5);
    }
}
