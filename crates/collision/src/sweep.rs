//! `Sweep` finds the exact first contact of a moving upright capsule with triangles.
//!
//! Stretching a triangle along the capsule's axis makes a prism and turns the capsule into a ball.
//! The ball's centre then meets a face, a cylinder round an edge or a sphere round a corner. All
//! arithmetic is relative to the capsule's starting centre, so it is as precise far from the origin
//! as near it.

use crate::scalar::{max, min};
use crate::triangle::Triangle;
use crate::{Capsule, Vec3};

/// A path that would sink in by less than this is free, so that sliding along a wall does not catch
/// on its seams.
const GRAZE_M: f64 = 1e-7;
/// Motion that closes on a surface by less than this counts as parallel to the surface.
const PARALLEL_M: f64 = 1e-9;
/// Contacts this close together along the path are merged, as when two faces share the edge that is
/// hit.
const TIE_M: f64 = 1e-6;
/// Far more than any rounding, so that a quick rejection never changes a result.
const REJECT_SLACK_M: f64 = 1e-3;

/// The first contact of a sweep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The share of the move that is completed before the contact.
    pub fraction: f64,
    /// From the contact towards the capsule's axis; unit length.
    pub normal: Vec3,
    /// The normal of the touched face that points most upward.
    pub upward_face: Vec3,
    /// The normal of the touched face that most opposes the motion.
    pub opposed_face: Vec3,
}

pub(crate) struct Sweep {
    centre: Vec3,
    delta: Vec3,
    radius_m: f64,
    half_axis: Vec3,
    tie_fraction: f64,
    horizontal_length_m: f64,
    /// Contacts beyond this fraction of the move are ignored, since an earlier one was found.
    limit: f64,
    hit: Option<Hit>,
}

impl Sweep {
    /// None for a move too short to hit anything.
    pub(crate) fn new(capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<Self> {
        let length_m = delta.length();
        (length_m > PARALLEL_M).then(|| Self {
            centre: capsule.centre(feet),
            delta,
            radius_m: capsule.radius_m,
            half_axis: Vec3::Y * capsule.half_axis_m(),
            tie_fraction: TIE_M / length_m,
            horizontal_length_m: delta.with_y(0.0).length(),
            limit: 1.0,
            hit: None,
        })
    }

    pub(crate) fn finish(self) -> Option<Hit> {
        self.hit
    }

    pub(crate) fn test_triangle(&mut self, triangle: &Triangle) {
        let from_corner = self.centre - triangle.corners[0];
        let normal = triangle.normal_towards(from_corner);
        let nearest_cap = if normal.y < 0.0 {
            self.half_axis
        } else {
            -self.half_axis
        };
        let gap_m = normal.dot(from_corner + nearest_cap) - self.radius_m;
        if self.stays_clear(normal, gap_m) {
            return;
        }
        let edges = triangle.edges_from(self.centre);
        if let Some(fraction) = self.reaches(normal, gap_m)
            && triangle.covers(&edges, nearest_cap + self.delta * fraction)
        {
            self.add_contact(triangle, fraction, normal);
            return;
        }
        let reach_m = self.radius_m + self.horizontal_length_m + REJECT_SLACK_M;
        // Edges that pass well to one side, seen from above, need none of the divisions below.
        let is_aside = |from: Vec3, edge: Vec3| {
            let across = from.x * edge.z - from.z * edge.x;
            across * across > reach_m * reach_m * (edge.x * edge.x + edge.z * edge.z)
        };
        for (from, edge) in edges
            .into_iter()
            .filter(|&(from, edge)| !is_aside(from, edge))
        {
            self.test_edge(triangle, from, edge, reach_m);
        }
    }

    /// Tests one edge, stretched vertically into a wall, and the corner that the edge starts from.
    fn test_edge(&mut self, triangle: &Triangle, from: Vec3, edge: Vec3, reach_m: f64) {
        if let Some(across) = Vec3::new(edge.z, 0.0, -edge.x).try_normalize() {
            let normal = if across.dot(from) > 0.0 {
                -across
            } else {
                across
            };
            let gap_m = -normal.dot(from) - self.radius_m;
            if self.stays_clear(normal, gap_m) {
                return;
            }
            if let Some(fraction) = self.reaches(normal, gap_m) {
                let offset = self.delta * fraction - from;
                let horizontal_edge = edge.with_y(0.0);
                let along = offset.dot(horizontal_edge) / horizontal_edge.length_squared();
                if (0.0..=1.0).contains(&along)
                    && (offset.y - edge.y * along).abs() <= self.half_axis.y
                {
                    self.add_contact(triangle, fraction, normal);
                    return;
                }
            }
        }
        let is_corner_near = from.with_y(0.0).length_squared() <= reach_m * reach_m;
        if is_corner_near && self.half_axis.y > 0.0 {
            self.test_cylinder(triangle, from - self.half_axis, self.half_axis * 2.0);
        }
        let reach_y = self.radius_m + REJECT_SLACK_M;
        for end in [from - self.half_axis, from + self.half_axis] {
            let low = end.y + min(edge.y, 0.0);
            let high = end.y + max(edge.y, 0.0);
            if low > max(self.delta.y, 0.0) + reach_y || high < min(self.delta.y, 0.0) - reach_y {
                continue;
            }
            self.test_cylinder(triangle, end, edge);
            if is_corner_near && let Some(fraction) = self.enters_ball(-end, self.delta) {
                self.add_contact(triangle, fraction, self.delta * fraction - end);
            }
        }
    }

    fn test_cylinder(&mut self, triangle: &Triangle, from: Vec3, axis: Vec3) {
        let per_length = axis / axis.length_squared();
        let start = -from.dot(per_length);
        let rate = self.delta.dot(per_length);
        let offset = -from - axis * start;
        let motion = self.delta - axis * rate;
        if let Some(fraction) = self.enters_ball(offset, motion)
            && (0.0..=1.0).contains(&(start + rate * fraction))
        {
            self.add_contact(triangle, fraction, offset + motion * fraction);
        }
    }

    /// Whether the capsule, starting `gap_m` from a plane, stays off the plane up to `limit`.
    fn stays_clear(&self, normal: Vec3, gap_m: f64) -> bool {
        gap_m > -GRAZE_M && gap_m + normal.dot(self.delta) * self.limit > -GRAZE_M
    }

    /// The fraction at which the capsule touches a plane that it approaches. Zero if they overlap
    /// already.
    fn reaches(&self, normal: Vec3, gap_m: f64) -> Option<f64> {
        let closing_m = -normal.dot(self.delta);
        (closing_m > PARALLEL_M && gap_m >= -self.radius_m).then(|| max(gap_m, 0.0) / closing_m)
    }

    /// The fraction at which a point at `offset`, moving by `motion`, comes within the capsule's
    /// radius of the origin.
    fn enters_ball(&self, offset: Vec3, motion: Vec3) -> Option<f64> {
        let closing = -offset.dot(motion);
        let excess = offset.length_squared() - self.radius_m * self.radius_m;
        let discriminant = closing * closing - motion.length_squared() * excess;
        let cuts_in = discriminant > motion.length_squared() * 2.0 * self.radius_m * GRAZE_M;
        (closing > PARALLEL_M * self.radius_m && cuts_in)
            .then(|| max(excess, 0.0) / (closing + discriminant.sqrt()))
    }

    /// Keeps a contact if it is the earliest so far, or merges it with one that it ties with.
    fn add_contact(&mut self, triangle: &Triangle, fraction: f64, outward: Vec3) {
        if fraction > self.limit {
            return;
        }
        let normal = outward.normalize();
        let face = triangle.normal_towards(normal);
        let delta = self.delta;
        let more_opposed = |old: Vec3, new: Vec3| {
            if new.dot(delta) < old.dot(delta) {
                new
            } else {
                old
            }
        };
        let hit = match self.hit {
            Some(tied) if fraction >= tied.fraction - self.tie_fraction => Hit {
                fraction: min(tied.fraction, fraction),
                normal: more_opposed(tied.normal, normal),
                upward_face: if face.y > tied.upward_face.y {
                    face
                } else {
                    tied.upward_face
                },
                opposed_face: more_opposed(tied.opposed_face, face),
            },
            _ => Hit {
                fraction,
                normal,
                upward_face: face,
                opposed_face: face,
            },
        };
        self.limit = min(hit.fraction + self.tie_fraction, 1.0);
        self.hit = Some(hit);
    }
}
