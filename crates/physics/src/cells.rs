//! `Cells` marks the ground that some bodies may touch, so that whatever is far from all of them
//! stays out of the pipeline.

use rustc_hash::FxHashSet;
use std::ops::RangeInclusive;
use throng_movement::{Bounds, Vec3};

const CELL_M: f64 = 4.0;
/// Covers what a body gains from gravity, or from a gentle push, within one tick.
const MARGIN_M: f64 = 0.5;

/// Along one axis, the numbers of the cells of side `cell_m` that `bounds` reaches into.
pub(crate) fn cells_along(axis: usize, bounds: &Bounds, cell_m: f64) -> RangeInclusive<i32> {
    let cell_of = |point: Vec3| (point[axis] / cell_m).floor() as i32;
    cell_of(bounds.min)..=cell_of(bounds.max)
}

fn cells_under(bounds: &Bounds) -> impl Iterator<Item = [i32; 2]> + use<> {
    let [xs, zs] = [0, 2].map(|axis| cells_along(axis, bounds, CELL_M));
    xs.flat_map(move |x| zs.clone().map(move |z| [x, z]))
}

#[derive(Default)]
pub(crate) struct Cells(FxHashSet<[i32; 2]>);

impl Cells {
    pub(crate) fn refill(&mut self, bodies: impl Iterator<Item = Bounds>) {
        self.0.clear();
        for bounds in bodies {
            self.0
                .extend(cells_under(&bounds.grown(Vec3::splat(MARGIN_M))));
        }
    }

    pub(crate) fn touches(&self, bounds: &Bounds) -> bool {
        !self.0.is_empty() && cells_under(bounds).any(|cell| self.0.contains(&cell))
    }
}
