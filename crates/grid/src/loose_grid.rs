//! A hierarchical loose grid. Each rectangle is in one cell only: the one that has its least
//! corner, in the finest level whose cells are at least as large as it is.

use crate::Rect;
use rpds::RedBlackTreeMapSync;

/// The last is larger than any world.
const CELL_SIDES_M: [f64; 8] = [
    16.0, 64.0, 256.0, 1024.0, 4096.0, 16_384.0, 65_536.0, 262_144.0,
];

/// A cell's column and row, and the id of a rectangle in it.
type Key = (i16, i16, u32);

/// A change and a clone each take logarithmic time at most, since clones share their memory.
#[derive(Clone, Default)]
pub struct LooseGrid {
    levels: [RedBlackTreeMapSync<Key, Rect>; CELL_SIDES_M.len()],
}

fn cell_of(point: [f64; 2], side_m: f64) -> [i16; 2] {
    point.map(|axis| (axis / side_m).floor() as i16)
}

fn level_and_key(id: u32, rect: Rect) -> (usize, Key) {
    let level = CELL_SIDES_M
        .partition_point(|&side_m| side_m < rect.longest_side_m())
        .min(CELL_SIDES_M.len() - 1);
    let [column, row] = cell_of(rect.min, CELL_SIDES_M[level]);
    (level, (column, row, id))
}

impl LooseGrid {
    /// Moves `id` from the rectangle that it was last given to a new one. None is absent.
    pub fn replace(&mut self, id: u32, old: Option<Rect>, new: Option<Rect>) {
        if let Some(old) = old {
            let (level, key) = level_and_key(id, old);
            self.levels[level].remove_mut(&key);
        }
        if let Some(new) = new {
            let (level, key) = level_and_key(id, new);
            self.levels[level].insert_mut(key, new);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.levels.iter().all(RedBlackTreeMapSync::is_empty)
    }

    /// The rectangles that touch `area`, in no particular order.
    pub fn touching(&self, area: Rect) -> Vec<(u32, Rect)> {
        let mut found = Vec::new();
        for (level, side_m) in self.levels.iter().zip(CELL_SIDES_M) {
            if level.is_empty() {
                continue;
            }
            let [first_column, first_row] = cell_of(area.grown(side_m).min, side_m);
            let [last_column, last_row] = cell_of(area.max, side_m);
            if first_row > last_row {
                continue;
            }
            for column in first_column..=last_column {
                let cells = (column, first_row, 0)..=(column, last_row, u32::MAX);
                for (&(_, _, id), &rect) in level.range(cells) {
                    if rect.touches(area) {
                        found.push((id, rect));
                    }
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    fn random_rect(rng: &mut StdRng) -> Rect {
        let min = [(); 2].map(|()| rng.random_range(-2000.0..2000.0));
        let max = min.map(|axis| axis + 2f64.powf(rng.random_range(-4.0..13.0)));
        Rect { min, max }
    }

    #[test]
    fn it_finds_what_a_scan_finds_and_a_clone_keeps_what_it_had() {
        let rng = &mut StdRng::seed_from_u64(1);
        let mut grid = LooseGrid::default();
        let mut rects = vec![None; 500];
        let mut versions = Vec::new();
        for _ in 0..20 {
            for _ in 0..100 {
                let id = rng.random_range(0..rects.len());
                let new = rng.random_bool(0.8).then(|| random_rect(rng));
                grid.replace(id as u32, rects[id], new);
                rects[id] = new;
            }
            versions.push((grid.clone(), rects.clone()));
        }
        for (grid, rects) in versions {
            for _ in 0..50 {
                let area = random_rect(rng);
                let mut found = Vec::from_iter(grid.touching(area).iter().map(|&(id, _)| id));
                found.sort();
                let is_near =
                    |&id: &u32| rects[id as usize].is_some_and(|rect| rect.gap_m(area) == 0.0);
                assert_eq!(found, Vec::from_iter((0..500).filter(is_near)));
            }
        }
    }
}
