//! The offset by which a drawn character trails its capsule after a snapshot has moved that.

use throng_movement::Vec3;

const POSITION_TIME_S: f64 = 0.1;
const ROTATION_TIME_S: f64 = 0.05;
/// A longer jump adds only this much to the offset.
const MAX_SMOOTHED_M: f64 = 2.56;
/// A jump beyond this is shown as one.
const NO_SMOOTHING_M: f64 = 3.84;

#[derive(Default)]
pub(crate) struct Offset {
    pub(crate) position: Vec3,
    pub(crate) yaw_rad: f64,
}

impl Offset {
    /// Keeps the drawn pose where it is while the capsule moves by `jump` and turns by `turn_rad`.
    pub(crate) fn absorb(&mut self, jump: Vec3, turn_rad: f64) {
        if jump.length() > NO_SMOOTHING_M {
            *self = Self::default();
        } else {
            self.position -= jump.clamp_length_max(MAX_SMOOTHED_M);
            self.yaw_rad -= turn_rad;
        }
    }

    pub(crate) fn decay(&mut self, step_s: f64, is_at_rest: bool) {
        let position_time_s = if is_at_rest { POSITION_TIME_S / 2.0 } else { POSITION_TIME_S };
        self.position *= (1.0 - step_s / position_time_s).max(0.0);
        self.yaw_rad *= (1.0 - step_s / ROTATION_TIME_S).max(0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_jump(jump_m: f64, frames: usize, is_at_rest: bool) -> f64 {
        let mut offset = Offset::default();
        offset.absorb(Vec3::X * jump_m, 0.0);
        (0..frames).for_each(|_| offset.decay(1.0 / 60.0, is_at_rest));
        -offset.position.x
    }

    #[test]
    fn long_jumps_are_smoothed_in_part_or_not_at_all() {
        for (jump_m, offset_m) in [(2.0, 2.0), (3.0, 2.56), (4.0, 0.0)] {
            assert!((after_jump(jump_m, 0, false) - offset_m).abs() < 1e-12);
        }
    }

    #[test]
    fn the_offset_loses_a_sixth_each_frame_and_a_third_at_rest() {
        assert!((after_jump(1.0, 6, false) - 0.335).abs() < 0.001);
        assert!(after_jump(1.0, 25, false) > 0.01 && after_jump(1.0, 26, false) < 0.01);
        assert!((after_jump(1.0, 2, true) - 4.0 / 9.0).abs() < 1e-12);
    }
}
