//! The overlap test measures how deep an upright capsule penetrates a triangle.

use crate::scalar::clamp;
use crate::triangle::Triangle;
use crate::{Capsule, Vec3};

/// A shallower overlap counts as touching.
const TOUCH_M: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overlap {
    /// The unit direction in which to push the capsule out.
    pub normal: Vec3,
    pub depth_m: f64,
}

pub(crate) fn overlap(capsule: Capsule, feet: Vec3, triangle: &Triangle) -> Option<Overlap> {
    let centre = capsule.centre(feet);
    let half_axis_m = capsule.half_axis_m();
    let from_corner = centre - triangle.corners[0];
    let face = triangle.normal_towards(from_corner);
    let nearest_cap = Vec3::Y
        * if face.y < 0.0 {
            half_axis_m
        } else {
            -half_axis_m
        };
    let cap_height_m = face.dot(from_corner + nearest_cap);
    let through_face = Overlap {
        normal: face,
        depth_m: capsule.radius_m - cap_height_m,
    };
    if through_face.depth_m <= TOUCH_M {
        return None;
    }

    let edges = triangle.edges_from(centre);
    // The point of the axis that is nearest to the plane: a cap, or where the axis passes through.
    let nearest_to_plane = if cap_height_m >= 0.0 {
        nearest_cap
    } else {
        Vec3::Y * (-face.dot(from_corner) / face.y)
    };
    if triangle.covers(&edges, nearest_to_plane) {
        return Some(through_face);
    }
    let from_edges = edges
        .iter()
        .map(|&(from, edge)| edge_to_axis(from, edge, half_axis_m));
    let shortest = from_edges.reduce(|a, b| {
        if b.length_squared() < a.length_squared() {
            b
        } else {
            a
        }
    })?;
    let depth_m = capsule.radius_m - shortest.length();
    (depth_m > TOUCH_M).then(|| {
        shortest
            .try_normalize()
            .map_or(through_face, |normal| Overlap { normal, depth_m })
    })
}

/// The shortest vector from an edge to the capsule's axis, the vertical segment that reaches
/// `half_axis_m` each way from the origin.
fn edge_to_axis(from: Vec3, edge: Vec3, half_axis_m: f64) -> Vec3 {
    let horizontal_edge = edge.with_y(0.0);
    let horizontal_length_squared = horizontal_edge.length_squared();
    let along_to_line = if horizontal_length_squared > 0.0 {
        -from.dot(horizontal_edge) / horizontal_length_squared
    } else {
        0.0
    };
    let on_axis = |point: Vec3| Vec3::Y * clamp(point.y, -half_axis_m, half_axis_m);
    let axis_point = on_axis(from + edge * clamp(along_to_line, 0.0, 1.0));
    let edge_point = from
        + edge
            * clamp(
                (axis_point - from).dot(edge) / edge.length_squared(),
                0.0,
                1.0,
            );
    on_axis(edge_point) - edge_point
}
