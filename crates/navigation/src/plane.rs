//! Geometry on the ground plane, whose axes are the world's x and z.

use throng_movement::{Bounds, Rect, Vec3};

pub use glam::DVec2 as Vec2;

pub fn ground(point: Vec3) -> Vec2 {
    Vec2::new(point.x, point.z)
}

pub fn raised(point: Vec2, y: f64) -> Vec3 {
    Vec3::new(point.x, y, point.y)
}

/// Positive if `point` is left of the ray from `origin` through `through`.
pub(crate) fn leftness(origin: Vec2, through: Vec2, point: Vec2) -> f64 {
    (through - origin).perp_dot(point - origin)
}

pub fn nearest_on_segment(start: Vec2, end: Vec2, point: Vec2) -> Vec2 {
    let along = end - start;
    let share = (point - start).dot(along) / along.length_squared().max(f64::MIN_POSITIVE);
    start + along * share.clamp(0.0, 1.0)
}

/// The box over `area` that has every height.
pub(crate) fn column(area: Rect) -> Bounds {
    Bounds {
        min: raised(area.min.into(), f64::NEG_INFINITY),
        max: raised(area.max.into(), f64::INFINITY),
    }
}

/// An edge that a path crosses, with its ends as the traveller sees them.
#[derive(Clone, Copy)]
pub(crate) struct Portal {
    pub(crate) left: Vec2,
    pub(crate) right: Vec2,
}

impl Portal {
    pub(crate) fn at(point: Vec2) -> Self {
        Self {
            left: point,
            right: point,
        }
    }
}
