//! `Stats` measures imported triangles, and `likely_mistakes` tells from the figures what an export
//! probably got wrong.

use crate::triangles::{Triangle, area_vector};
use throng_collision::{Bounds, Vec3};

/// In metres few walls have one face this tall, while in a file in centimetres nearly all do.
const TALL_WALL_M: f64 = 150.0;
/// Smaller things that stand upright are more likely a wall from a kit than a floor on its side.
const LEAST_FLOOR_SIDE_M: f64 = 4.0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Stats {
    pub(crate) triangles: u64,
    pub(crate) area_m2: f64,
    pub(crate) bounds: Bounds,
    /// The area as seen along each axis.
    seen_area_m2: Vec3,
    wall_area_m2: f64,
    tall_wall_area_m2: f64,
}

impl Stats {
    pub(crate) fn of(triangles: impl Iterator<Item = Triangle>) -> Self {
        let mut stats = Self::default();
        for triangle in triangles {
            stats.count(triangle);
        }
        stats
    }

    pub(crate) fn of_parts(parts: &[Part]) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.add(&part.stats);
        }
        whole
    }

    pub(crate) fn count(&mut self, triangle: Triangle) {
        let seen_area_m2 = area_vector(triangle).abs();
        let bounds = Bounds::around(triangle);
        let area_m2 = seen_area_m2.length();
        let wall_area_m2 = if seen_area_m2.y < 0.1 * area_m2 {
            area_m2
        } else {
            0.0
        };
        let tall_wall_area_m2 = if bounds.max.y - bounds.min.y >= TALL_WALL_M {
            wall_area_m2
        } else {
            0.0
        };
        self.add(&Self {
            triangles: 1,
            area_m2,
            bounds,
            seen_area_m2,
            wall_area_m2,
            tall_wall_area_m2,
        });
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.triangles += other.triangles;
        self.area_m2 += other.area_m2;
        self.bounds = Bounds {
            min: self.bounds.min.min(other.bounds.min),
            max: self.bounds.max.max(other.bounds.max),
        };
        self.seen_area_m2 += other.seen_area_m2;
        self.wall_area_m2 += other.wall_area_m2;
        self.tall_wall_area_m2 += other.tall_wall_area_m2;
    }

    fn size_m(&self) -> Vec3 {
        self.bounds.max - self.bounds.min
    }
}

/// A node, an object or a heightmap.
pub(crate) struct Part {
    /// The name that messages use, such as `node "Floor"`.
    pub(crate) label: String,
    pub(crate) stats: Stats,
}

/// Warnings about the parts of one file, judged after they have been placed.
pub(crate) fn likely_mistakes(parts: &[Part]) -> Vec<String> {
    let whole = Stats::of_parts(parts);
    let most = |measure: fn(&Stats) -> f64| {
        parts
            .iter()
            .max_by(|a, b| measure(&a.stats).total_cmp(&measure(&b.stats)))
    };
    let size_m = whole.size_m();
    let mut mistakes = Vec::new();

    let is_floor_on_its_side = size_m.x.min(size_m.y) > LEAST_FLOOR_SIDE_M.max(1.5 * size_m.z)
        && whole.seen_area_m2.z > 1.5 * whole.seen_area_m2.y;
    if is_floor_on_its_side && let Some(Part { label, .. }) = most(|stats| stats.seen_area_m2.z) {
        mistakes.push(format!(
            "{label} faces along Z like a floor on its side, so the file may be Z up; \
             export it with Y up, or set up = \"z\" in a world file"
        ));
    }
    if whole.tall_wall_area_m2 > whole.wall_area_m2 / 2.0
        && let Some(Part { label, stats }) = most(|stats| stats.tall_wall_area_m2)
    {
        mistakes.push(format!(
            "{label} is {:.0} m tall, so the file may be in centimetres; \
             export it in metres, or set scale = 0.01 in a world file",
            stats.size_m().y
        ));
    }
    mistakes
}
