use crate::{Bounds, Vec3};

/// An upright capsule. Queries place it by its feet, its lowest point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capsule {
    pub radius_m: f64,
    /// Caps included, so at least the radius.
    pub half_height_m: f64,
}

impl Capsule {
    /// From the centre to the centre of either cap.
    pub(crate) fn half_axis_m(self) -> f64 {
        self.half_height_m - self.radius_m
    }

    pub(crate) fn centre(self, feet: Vec3) -> Vec3 {
        feet + Vec3::Y * self.half_height_m
    }

    pub fn swept_bounds(self, feet: Vec3, delta: Vec3) -> Bounds {
        let (from, to) = (self.centre(feet), self.centre(feet) + delta);
        let half_size = Vec3::new(self.radius_m, self.half_height_m, self.radius_m);
        Bounds { min: from.min(to), max: from.max(to) }.grown(half_size)
    }
}
