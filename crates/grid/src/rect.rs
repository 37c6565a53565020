//! `Rect` is a rectangle on the ground plane.

/// Its edges are included. Points are `[x, z]` in metres.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub min: [f64; 2],
    pub max: [f64; 2],
}

impl Rect {
    pub fn at(point: [f64; 2]) -> Self {
        Self {
            min: point,
            max: point,
        }
    }

    /// The smallest rectangle that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].min(other.min[axis])),
            max: [0, 1].map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    pub fn grown(self, by_m: f64) -> Self {
        Self {
            min: self.min.map(|axis| axis - by_m),
            max: self.max.map(|axis| axis + by_m),
        }
    }

    pub fn touches(self, other: Self) -> bool {
        (0..2).all(|axis| self.min[axis] <= other.max[axis] && other.min[axis] <= self.max[axis])
    }

    /// The distance between the two along x or along z, whichever is greater. Zero if they touch.
    pub fn gap_m(self, other: Self) -> f64 {
        let [x, z] = [0, 1].map(|axis| {
            let before_m = other.min[axis] - self.max[axis];
            let beyond_m = self.min[axis] - other.max[axis];
            before_m.max(beyond_m)
        });
        x.max(z).max(0.0)
    }

    pub(crate) fn longest_side_m(self) -> f64 {
        (self.max[0] - self.min[0]).max(self.max[1] - self.min[1])
    }
}
