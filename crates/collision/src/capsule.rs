//! `Capsule` is a character's collision shape, with its tests against capsules and boxes.

use crate::scalar::max;
use crate::{Bounds, Vec3};
use rapier3d::parry::query::{Ray, RayCast};
use rapier3d::parry::shape;
use rapier3d::prelude::Vector;

/// An upright capsule. Queries place it by its feet, its lowest point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    pub radius_m: f64,
    /// Half the total height, caps included, so never less than the radius.
    pub half_height_m: f64,
}

impl Capsule {
    /// The distance from the capsule's centre to the centre of either cap.
    pub(crate) fn half_axis_m(self) -> f64 {
        self.half_height_m - self.radius_m
    }

    pub(crate) fn centre(self, feet: Vec3) -> Vec3 {
        feet + Vec3::Y * self.half_height_m
    }

    /// Casts this capsule from `feet` along the unit vector `direction`. Returns the distance at
    /// which it touches `other`, and the normal of `other` there.
    pub fn meets(
        self,
        feet: Vec3,
        direction: Vec3,
        other: Self,
        other_feet: Vec3,
    ) -> Option<(f64, Vec3)> {
        // Two upright capsules meet where a ray meets their Minkowski sum. The ray starts close to
        // the sum, since rapier works in `f32`.
        let sum = shape::Capsule::new_y(
            (self.half_axis_m() + other.half_axis_m()) as f32,
            (self.radius_m + other.radius_m) as f32,
        );
        let offset = self.centre(feet) - other.centre(other_feet);
        let skipped_m = max(
            -offset.dot(direction) - self.half_height_m - other.half_height_m - 1.0,
            0.0,
        );
        let [origin, along] = [offset + direction * skipped_m, direction]
            .map(|v| Vector::from(v.as_vec3().to_array()));
        let hit = sum.cast_local_ray_and_get_normal(&Ray::new(origin, along), f32::MAX, true)?;
        let normal = Vec3::from(hit.normal.to_array().map(f64::from)).normalize_or(-direction);
        Some((skipped_m + f64::from(hit.time_of_impact), normal))
    }

    /// Whether the capsule is within `margin_m` of an upright box centred on the origin.
    pub fn touches(self, feet: Vec3, half_size: Vec3, margin_m: f64) -> bool {
        self.gap_m(feet, half_size) <= margin_m
    }

    /// The distance to an upright box centred on the origin. Zero or negative if they touch.
    pub fn gap_m(self, feet: Vec3, half_size: Vec3) -> f64 {
        let gap = self.centre(feet).abs() - half_size - Vec3::Y * self.half_axis_m();
        gap.max(Vec3::ZERO).length() - self.radius_m
    }

    /// The box around the capsule while it moves from `feet` by `delta`.
    pub fn swept_bounds(self, feet: Vec3, delta: Vec3) -> Bounds {
        let from = self.centre(feet);
        let to = self.centre(feet) + delta;
        let half_size = Vec3::new(self.radius_m, self.half_height_m, self.radius_m);
        Bounds {
            min: from.min(to),
            max: from.max(to),
        }
        .grown(half_size)
    }
}
