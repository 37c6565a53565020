//! Finds the distance from a capsule to a triangle by slow `f64` search, to audit the walk. It
//! shares no method with the sweep or with rapier.

use crate::level::{HALF_AXIS_M, RADIUS_M};
use rapier3d::glamx::DVec3;
use rapier3d::math::Vector;

fn widen(v: Vector) -> DVec3 {
    DVec3::from_array(v.to_array().map(f64::from))
}

/// Where a convex function is least on `0..=1`.
fn argmin(f: impl Fn(f64) -> f64) -> f64 {
    let mut low = 0.0;
    let mut high = 1.0;
    for _ in 0..32 {
        let middle = (low + high) / 2.0;
        if f(middle - 1e-7) < f(middle + 1e-7) {
            high = middle
        } else {
            low = middle
        }
    }
    low
}

fn point_distance([a, b, c]: [DVec3; 3], point: DVec3) -> f64 {
    let normal = (b - a).cross(c - a);
    let edges = [(point - a, b - a), (point - b, c - b), (point - c, a - c)];
    if edges
        .iter()
        .all(|&(offset, edge)| edge.cross(offset).dot(normal) > 0.0)
    {
        return (point - a).dot(normal).abs() / normal.length();
    }
    let to_edge = |(offset, edge): (DVec3, DVec3)| {
        offset.distance(edge * (offset.dot(edge) / edge.length_squared()).clamp(0.0, 1.0))
    };
    edges.into_iter().map(to_edge).fold(f64::INFINITY, f64::min)
}

fn gap(corners: [DVec3; 3], centre: DVec3) -> f64 {
    let along_axis = |s: f64| {
        point_distance(
            corners,
            centre + DVec3::Y * f64::from(HALF_AXIS_M) * (2.0 * s - 1.0),
        )
    };
    along_axis(argmin(along_axis)) - f64::from(RADIUS_M)
}

/// Distance from the capsule's surface to a triangle; negative when they overlap.
pub fn gap_m(corners: [Vector; 3], centre: Vector) -> f64 {
    gap(corners.map(widen), widen(centre))
}
