//! A `Blend` hides the jump when a far proxy gets a new pose, or a proxy changes between near and far.

use crate::{SmoothingMode, Vec3};
use std::f64::consts::{PI, TAU};

/// Far poses are rarer and coarser than near ones, so their errors fade more slowly.
const FAR_FADE_S: f64 = 0.2;
const NEAR_FADE_S: f64 = 0.06;
/// A large error closes no faster than this, so that it looks like a dash and not a jump.
const MAX_CLOSING_M_S: f64 = 12.0;
/// A longer jump is a teleport.
const SNAP_M: f64 = 10.0;
/// What is left below this is dropped, so that a proxy comes to an exact rest.
const UNSEEN: f64 = 1e-3;

/// What is added to a proxy's feet and yaw. It is small, since a client has thousands.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Blend {
    offset: [f32; 3],
    yaw_rad: f32,
}

impl Blend {
    /// The blend that draws a proxy at `drawn` while it is at `actual`. Each is feet and a yaw.
    pub(crate) fn between(drawn: (Vec3, f64), actual: (Vec3, f64)) -> Self {
        Self {
            offset: (drawn.0 - actual.0).as_vec3().to_array(),
            yaw_rad: ((drawn.1 - actual.1 + PI).rem_euclid(TAU) - PI) as f32,
        }
    }

    pub(crate) fn drop_if_teleported(&mut self) {
        if self.offset().length_squared() > SNAP_M * SNAP_M {
            *self = Self::default();
        }
    }

    #[inline]
    pub(crate) fn fade(&mut self, mode: SmoothingMode, step_s: f64, is_far: bool) {
        if mode == SmoothingMode::Off || *self == Self::default() {
            *self = Self::default();
            return;
        }
        let share = (step_s / if is_far { FAR_FADE_S } else { NEAR_FADE_S }).min(1.0);
        let closed = (self.offset() * share).clamp_length_max(MAX_CLOSING_M_S * step_s);
        self.offset = (self.offset() - closed).as_vec3().to_array();
        self.yaw_rad *= 1.0 - share as f32;
        if self.offset().length_squared() + self.yaw_rad().powi(2) < UNSEEN * UNSEEN {
            *self = Self::default();
        }
    }

    #[inline]
    pub(crate) fn offset(&self) -> Vec3 {
        self.offset.map(f64::from).into()
    }

    #[inline]
    pub(crate) fn yaw_rad(&self) -> f64 {
        self.yaw_rad.into()
    }
}
