//! `Triangle` is a triangle with its normal, as the sweep, overlap and ray tests need it.

use crate::Vec3;

#[derive(Clone)]
pub(crate) struct Triangle {
    pub(crate) corners: [Vec3; 3],
    /// Unit length, by the right-hand rule.
    pub(crate) normal: Vec3,
}

impl Triangle {
    /// None if the triangle has no area.
    pub(crate) fn new(corners @ [a, b, c]: [Vec3; 3]) -> Option<Self> {
        Some(Self {
            corners,
            normal: (b - a).cross(c - a).try_normalize()?,
        })
    }

    /// Each edge as its start, relative to `origin`, and the vector to its end.
    pub(crate) fn edges_from(&self, origin: Vec3) -> [(Vec3, Vec3); 3] {
        let a = self.corners[0] - origin;
        let b = self.corners[1] - origin;
        let c = self.corners[2] - origin;
        [(a, b - a), (b, c - b), (c, a - c)]
    }

    /// Whether `point` lies over the triangle with these `edges`, looking along its normal.
    pub(crate) fn covers(&self, edges: &[(Vec3, Vec3); 3], point: Vec3) -> bool {
        edges
            .iter()
            .all(|&(from, edge)| edge.cross(point - from).dot(self.normal) >= 0.0)
    }

    /// The normal on the side that `direction` points to.
    pub(crate) fn normal_towards(&self, direction: Vec3) -> Vec3 {
        if self.normal.dot(direction) < 0.0 {
            -self.normal
        } else {
            self.normal
        }
    }
}
