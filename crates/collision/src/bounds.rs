//! `Bounds` is the axis-aligned bounding box that every query uses to reject distant geometry.

use crate::Vec3;
use serde::{Deserialize, Serialize};

/// An axis-aligned box, its faces included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub min: Vec3,
    pub max: Vec3,
}

impl Default for Bounds {
    /// The empty box, which contains no point.
    fn default() -> Self {
        Self {
            min: Vec3::INFINITY,
            max: Vec3::NEG_INFINITY,
        }
    }
}

impl Bounds {
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        let grow = |bounds: Self, point| Self {
            min: bounds.min.min(point),
            max: bounds.max.max(point),
        };
        points.into_iter().fold(Self::default(), grow)
    }

    pub fn grown(self, by: Vec3) -> Self {
        Self {
            min: self.min - by,
            max: self.max + by,
        }
    }

    pub fn touches(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    pub fn contains(&self, other: &Self) -> bool {
        (self.min.cmple(other.min) & other.max.cmple(self.max)).all()
    }
}
