//! How input, friction and braking change velocity.

use crate::step::{MIN_STEP_S, sub_step_s};
use crate::{Tunables, Vec3};
use throng_collision::scalar::{max, min};

/// Speed above this multiple of the limit is braked away. Anything less is rounding, and is simply cut.
const OVER_LIMIT: f64 = 1.005;

/// What drives and resists a character in its present mode.
pub(crate) struct Drive {
    pub(crate) acceleration: Vec3,
    pub(crate) speed_limit_m_s: f64,
    pub(crate) friction_per_s: f64,
    pub(crate) braking_m_s2: f64,
}

/// The speed limit under input of the strength of `wish`.
pub(crate) fn analog_limit_m_s(tunables: &Tunables, full_limit_m_s: f64, wish: Vec3) -> f64 {
    max(full_limit_m_s * wish.length(), tunables.min_analog_speed_m_s)
}

impl Drive {
    pub(crate) fn apply(&self, tunables: &Tunables, old: Vec3, step_s: f64) -> Vec3 {
        let Some(direction) = self.acceleration.try_normalize() else {
            return self.brake(tunables, old, step_s);
        };
        let (speed_m_s, limit_m_s) = (old.length(), self.speed_limit_m_s);
        let (velocity, cap_m_s) = if speed_m_s > limit_m_s * OVER_LIMIT {
            let mut braked = self.brake(tunables, old, step_s);
            if braked.length() < limit_m_s && direction.dot(old) > 0.0 {
                braked = old * (limit_m_s / speed_m_s);
            }
            (braked, max(braked.length(), limit_m_s))
        } else {
            (old - (old - direction * speed_m_s) * min(self.friction_per_s * step_s, 1.0), limit_m_s)
        };
        (velocity + self.acceleration * step_s).clamp_length_max(cap_m_s)
    }

    fn brake(&self, tunables: &Tunables, velocity: Vec3, step_s: f64) -> Vec3 {
        let friction_per_s = self.friction_per_s * tunables.braking_friction_factor;
        let old_speed_m_s = velocity.length();
        if old_speed_m_s == 0.0 || (friction_per_s == 0.0 && self.braking_m_s2 == 0.0) {
            return velocity;
        }
        let (mut speed_m_s, mut remaining_s) = (old_speed_m_s, step_s);
        while remaining_s >= MIN_STEP_S && speed_m_s > 0.0 {
            let slice_s = sub_step_s(remaining_s, tunables.braking_step_s);
            speed_m_s -= (friction_per_s * speed_m_s + self.braking_m_s2) * slice_s;
            remaining_s -= slice_s;
        }
        if speed_m_s <= tunables.stop_speed_m_s { Vec3::ZERO } else { velocity * (speed_m_s / old_speed_m_s) }
    }
}
