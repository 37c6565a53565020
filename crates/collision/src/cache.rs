//! `Cache` keeps the triangles around one character. The sweep and overlap queries run on it.

use crate::level::TriangleId;
use crate::overlap::overlap;
use crate::sweep::Sweep;
use crate::triangle::Triangle;
use crate::{Bounds, Capsule, Hit, Level, Overlap, Vec3};
use std::ops::Range;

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
    /// The memory that the next query is likely to read, for a server to prefetch.
    #[doc(hidden)]
    pub fn memory(&self) -> [Range<*const u8>; 2] {
        let boxes = self.boxes.as_ptr_range();
        let triangles = self.triangles.as_ptr_range();
        [
            boxes.start.cast()..boxes.end.cast(),
            triangles.start.cast()..triangles.end.cast(),
        ]
    }

    /// Visits exactly the triangles whose boxes touch `bounds`, sorted by id, so the sequence is the
    /// same whatever was cached before.
    #[inline]
    fn visit_near(&mut self, level: &Level, bounds: Bounds, mut visit: impl FnMut(&Triangle)) {
        if !self.covered.contains(&bounds) {
            self.refill(level, bounds.grown(MARGIN));
        }
        let chunk = u64::BITS as usize;
        for (boxes, triangles) in self.boxes.chunks(chunk).zip(self.triangles.chunks(chunk)) {
            // This loop has no branch, because the CPU cannot predict which boxes touch.
            let mut touching = 0_u64;
            for (bit, around) in boxes.iter().enumerate() {
                touching |= u64::from(around.touches(&bounds)) << bit;
            }
            while touching != 0 {
                visit(&triangles[touching.trailing_zeros() as usize].1);
                touching &= touching - 1;
            }
        }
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
        cache.visit_near(self, capsule.swept_bounds(feet, delta), |triangle| {
            sweep.test_triangle(triangle);
        });
        sweep.finish()
    }

    /// The deepest overlap of a capsule at `feet`. Touching is not overlapping.
    pub fn overlap(&self, cache: &mut Cache, capsule: Capsule, feet: Vec3) -> Option<Overlap> {
        let mut deepest: Option<Overlap> = None;
        cache.visit_near(self, capsule.swept_bounds(feet, Vec3::ZERO), |triangle| {
            if let Some(next) = overlap(capsule, feet, triangle)
                && deepest.is_none_or(|deepest| next.depth_m > deepest.depth_m)
            {
                deepest = Some(next);
            }
        });
        deepest
    }
}
