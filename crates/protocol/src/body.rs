//! What viewers are told of a rigid body: its shape, and its orientation in four bytes.

use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_1_SQRT_2;
use std::num::NonZeroU32;
use throng_movement::{Quat, Vec3};

const COMPONENT_BITS: u32 = 10;
/// A component is stored as up to this many steps either side of the middle of its bits, so no
/// orientation is all zeros.
const COMPONENT_STEPS: f64 = 511.0;
const MIDDLE_STEP: f64 = 512.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BodyShape {
    Sphere { radius_mm: u16 },
    Box { size_mm: [u16; 3] },
}

impl BodyShape {
    /// The size of the box around the shape, along the body's own axes.
    pub fn size(self) -> Vec3 {
        match self {
            Self::Sphere { radius_mm } => Vec3::splat(2.0 * f64::from(radius_mm)) / 1e3,
            Self::Box { size_mm } => Vec3::from(size_mm.map(f64::from)) / 1e3,
        }
    }

    /// Of the largest sphere inside the shape.
    pub fn inner_radius_m(self) -> f64 {
        self.size().min_element() / 2.0
    }

    /// Of the least sphere around the shape.
    pub fn outer_radius_m(self) -> f64 {
        match self {
            Self::Sphere { .. } => self.inner_radius_m(),
            Self::Box { .. } => self.size().length() / 2.0,
        }
    }
}

/// A quaternion as its smallest three components, and the index of the one that is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Orientation(NonZeroU32);

impl Orientation {
    pub fn new(rotation: Quat) -> Self {
        let components = rotation.to_array();
        let by_size = |a: &usize, b: &usize| components[*a].abs().total_cmp(&components[*b].abs());
        let largest = (0..4).max_by(by_size).unwrap_or_default();
        let scale = (COMPONENT_STEPS / FRAC_1_SQRT_2).copysign(components[largest]);
        let mut bits = largest as u32;
        for index in (0..4).filter(|&index| index != largest) {
            let steps = (components[index] * scale).clamp(-COMPONENT_STEPS, COMPONENT_STEPS);
            bits = bits << COMPONENT_BITS | (steps + MIDDLE_STEP + 0.5) as u32;
        }
        Self(NonZeroU32::new(bits).unwrap_or(NonZeroU32::MIN))
    }

    pub fn rotation(self) -> Quat {
        let mut bits = self.0.get();
        let largest = (bits >> (3 * COMPONENT_BITS)) as usize;
        let mut components = [0.0; 4];
        for index in (0..4).rev().filter(|&index| index != largest) {
            let steps = f64::from(bits % (1 << COMPONENT_BITS)) - MIDDLE_STEP;
            components[index] = steps / COMPONENT_STEPS * FRAC_1_SQRT_2;
            bits >>= COMPONENT_BITS;
        }
        let rest_squared = Quat::from_array(components).length_squared();
        components[largest] = (1.0 - rest_squared).max(0.0).sqrt();
        Quat::from_array(components).normalize()
    }
}
