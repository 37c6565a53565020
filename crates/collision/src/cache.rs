//! `Cache` keeps the triangles around one character. The sweep and overlap queries run on it.

use crate::level::TriangleId;
use crate::overlap::overlap;
use crate::sweep::Sweep;
use crate::triangle::Triangle;
use crate::{Bounds, Capsule, Hit, Level, Overlap, Vec3};

/// How far a refill reaches beyond the query. A larger margin makes refills rarer, but leaves more
/// triangles to skip in each query.
const MARGIN: Vec3 = Vec3::new(1.25, 1.0, 1.25);

/// The triangles near recent queries. Keep one cache per character and level, so that most queries
/// never reach rapier.
#[derive(Clone, Default)]
pub struct Cache {
    covered: Bounds,
    /// Each triangle's box. Stored separately, since a query reads every box but few triangles.
    boxes: Vec<Bounds>,
    triangles: Vec<(TriangleId, Triangle)>,
}

impl Cache {
    /// Exactly the triangles whose boxes touch `bounds`, sorted by id, so the sequence is the same
    /// whatever was cached before.
    fn near(&mut self, level: &Level, bounds: Bounds) -> impl Iterator<Item = &Triangle> {
        if !self.covered.contains(&bounds) {
            self.refill(level, bounds.grown(MARGIN));
        }
        let entries = self.boxes.iter().zip(&self.triangles);
        entries
            .filter(move |(around, _)| around.touches(&bounds))
            .map(|(_, (_, triangle))| triangle)
    }

    fn refill(&mut self, level: &Level, covered: Bounds) {
        self.covered = covered;
        self.triangles.clear();
        level.select(&covered, |id, corners| {
            if Bounds::around(corners).touches(&covered)
                && let Some(triangle) = Triangle::new(corners)
            {
                self.triangles.push((id, triangle));
            }
        });
        self.triangles.sort_unstable_by_key(|&(id, _)| id);
        self.boxes.clear();
        self.boxes.extend(
            self.triangles
                .iter()
                .map(|(_, triangle)| Bounds::around(triangle.corners)),
        );
    }
}

impl Level {
    /// The first contact of a capsule that moves from `feet` by `delta`.
    /// A surface that it already touches or overlaps blocks only motion into that surface.
    pub fn sweep(
        &self,
        cache: &mut Cache,
        capsule: Capsule,
        feet: Vec3,
        delta: Vec3,
    ) -> Option<Hit> {
        let mut sweep = Sweep::new(capsule, feet, delta)?;
        for triangle in cache.near(self, capsule.swept_bounds(feet, delta)) {
            sweep.test_triangle(triangle);
        }
        sweep.finish()
    }

    /// The deepest overlap of a capsule at `feet`. Touching is not overlapping.
    pub fn overlap(&self, cache: &mut Cache, capsule: Capsule, feet: Vec3) -> Option<Overlap> {
        let near = cache.near(self, capsule.swept_bounds(feet, Vec3::ZERO));
        let overlaps = near.filter_map(|triangle| overlap(capsule, feet, triangle));
        overlaps.reduce(|deepest, next| {
            if next.depth_m > deepest.depth_m {
                next
            } else {
                deepest
            }
        })
    }
}
