//! The triangles around one character, and the queries that run on them.

use crate::level::TriangleId;
use crate::overlap::overlap;
use crate::sweep::Sweep;
use crate::triangle::Triangle;
use crate::{Bounds, Capsule, Hit, Level, Overlap, Vec3};

/// How far a refill reaches beyond the query. More means rarer refills, but more triangles to skip in each query.
const MARGIN: Vec3 = Vec3::new(1.25, 1.0, 1.25);

/// Keep one per character and level, so that most queries never reach rapier.
#[derive(Clone, Default)]
pub struct Cache {
    covered: Bounds,
    /// Apart from the triangles, since a query reads all of these and few of those.
    boxes: Vec<Bounds>,
    triangles: Vec<(TriangleId, Triangle)>,
}

impl Cache {
    /// Exactly the triangles whose boxes touch `bounds`, by id: the same sequence whatever was cached before.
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
            if Bounds::around(corners).touches(&covered) {
                self.triangles
                    .extend(Triangle::new(corners).map(|triangle| (id, triangle)));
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
        cache
            .near(self, capsule.swept_bounds(feet, delta))
            .for_each(|triangle| sweep.triangle(triangle));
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
