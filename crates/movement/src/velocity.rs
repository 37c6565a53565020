//! Input, friction and braking change a character's velocity here, in every mode.

use crate::body::Body;
use crate::effect::VelocityRequest;
use crate::sub_step::{MIN_STEP_S, sub_step_s};
use crate::{Mode, Tunables, Vec3};
use throng_collision::scalar::{max, min};

/// Speed above this multiple of the limit is braked away. Anything less is rounding, and is simply
/// cut.
const OVER_LIMIT: f64 = 1.005;

/// What drives and resists a character in its present mode.
pub(crate) struct Drive {
    /// The input, up to unit length.
    pub(crate) wish: Vec3,
    /// The share of the acceleration that is available in this mode.
    pub(crate) control: f64,
    /// The speed limit under full input.
    pub(crate) speed_limit_m_s: f64,
    pub(crate) friction_per_s: f64,
    pub(crate) braking_m_s2: f64,
    /// Whether friction also acts as drag.
    pub(crate) is_fluid: bool,
}

impl Body<'_> {
    pub(crate) fn drive(
        &self,
        wish: Vec3,
        speed_m_s: f64,
        friction_per_s: f64,
        braking_m_s2: f64,
    ) -> Drive {
        let wish = if self.tunables.always_full_acceleration {
            wish.normalize_or_zero()
        } else {
            wish
        };
        let speed_limit_m_s = speed_m_s * self.speed_scale;
        Drive {
            wish,
            control: 1.0,
            speed_limit_m_s,
            friction_per_s,
            braking_m_s2,
            is_fluid: false,
        }
    }

    /// The velocity after `step_s`. Root motion decides it if there is any, then path following,
    /// then the input.
    pub(crate) fn steer(&self, drive: &Drive, old: Vec3, step_s: f64) -> Vec3 {
        let is_horizontal = matches!(self.state.mode, Mode::Walking | Mode::Falling);
        let in_reach = |velocity: Vec3| {
            if is_horizontal {
                velocity.with_y(0.0)
            } else {
                velocity
            }
        };
        match (self.root_motion, self.request) {
            (Some(velocity), _) => in_reach(velocity),
            (
                None,
                Some(VelocityRequest {
                    velocity,
                    is_immediate,
                }),
            ) => {
                let wanted = in_reach(velocity).clamp_length_max(drive.speed_limit_m_s);
                let is_slower = wanted.length() <= old.length() && drive.control == 1.0;
                let most_change_m_s = self.tunables.acceleration_m_s2 * drive.control * step_s;
                if is_immediate || is_slower {
                    wanted
                } else {
                    old + (wanted - old).clamp_length_max(most_change_m_s)
                }
            }
            (None, None) => drive.apply(self.tunables, old, step_s),
        }
    }
}

impl Drive {
    fn apply(&self, tunables: &Tunables, old: Vec3, step_s: f64) -> Vec3 {
        let friction = min(self.friction_per_s * step_s, 1.0);
        let kept = if self.is_fluid { 1.0 - friction } else { 1.0 };
        let acceleration = self.wish * (tunables.acceleration_m_s2 * self.control);
        let Some(direction) = acceleration.try_normalize() else {
            return self.brake(tunables, old, step_s) * kept;
        };
        let least_limit_m_s = min(tunables.min_analog_speed_m_s, self.speed_limit_m_s);
        let speed_m_s = old.length();
        let limit_m_s = max(self.speed_limit_m_s * self.wish.length(), least_limit_m_s);
        let (velocity, cap_m_s) = if speed_m_s > limit_m_s * OVER_LIMIT {
            let mut braked = self.brake(tunables, old, step_s);
            if braked.length() < limit_m_s && direction.dot(old) > 0.0 {
                braked = old * (limit_m_s / speed_m_s);
            }
            (braked, max(braked.length() * kept, limit_m_s))
        } else {
            (old - (old - direction * speed_m_s) * friction, limit_m_s)
        };
        (velocity * kept + acceleration * step_s).clamp_length_max(cap_m_s)
    }

    fn brake(&self, tunables: &Tunables, velocity: Vec3, step_s: f64) -> Vec3 {
        let friction_per_s = self.friction_per_s * tunables.braking_friction_factor;
        let old_speed_m_s = velocity.length();
        if old_speed_m_s == 0.0 || (friction_per_s == 0.0 && self.braking_m_s2 == 0.0) {
            return velocity;
        }
        let mut speed_m_s = old_speed_m_s;
        let mut remaining_s = step_s;
        while remaining_s >= MIN_STEP_S && speed_m_s > 0.0 {
            let slice_s = sub_step_s(remaining_s, tunables.braking_step_s);
            speed_m_s -= (friction_per_s * speed_m_s + self.braking_m_s2) * slice_s;
            remaining_s -= slice_s;
        }
        if speed_m_s <= tunables.stop_speed_m_s {
            Vec3::ZERO
        } else {
            velocity * (speed_m_s / old_speed_m_s)
        }
    }
}
