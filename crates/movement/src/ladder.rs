//! A `Ladder` is a box of the level in which characters climb.

use crate::extent::check_box;
use crate::{Bounds, Capsule, Vec3};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_LADDERS: usize = 16_384;
const MAX_SPEED_M_S: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ladder {
    /// Its top is as high as a climber's feet go.
    pub bounds: Bounds,
    /// Which way a climber faces: towards the wall.
    pub yaw_rad: f64,
    pub speed_m_s: f64,
}

impl Ladder {
    /// Says what is wrong with the ladder, if anything is.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        check_box(self.bounds)?;
        if !self.yaw_rad.is_finite() {
            Err("its yaw must be a number")
        } else if !(0.1..=MAX_SPEED_M_S).contains(&self.speed_m_s) {
            Err("its speed must be from 0.1 to 100 m/s")
        } else {
            Ok(())
        }
    }

    #[doc(hidden)]
    pub fn facing(&self) -> Vec3 {
        let (sin, cos) = libm::sincos(self.yaw_rad);
        Vec3::new(sin, 0.0, cos)
    }

    pub(crate) fn is_in_reach(&self, capsule: Capsule, feet: Vec3) -> bool {
        self.bounds.touches(&reach_of(capsule, feet))
    }
}

/// The box within which a character can hold a ladder.
pub(crate) fn reach_of(capsule: Capsule, feet: Vec3) -> Bounds {
    let side = Vec3::new(capsule.radius_m, 0.0, capsule.radius_m);
    Bounds {
        min: feet - side,
        max: feet + side + Vec3::Y * (2.0 * capsule.half_height_m),
    }
}
