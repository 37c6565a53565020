//! A uniform grid over the characters of one publication, for searches by area.

use throng_domain::CharacterId;

/// All that a search by area needs of a pose, which is far larger.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) feet_cm: [i32; 3],
    pub(super) character: CharacterId,
}

impl Place {
    pub(super) fn is_between(&self, [min_cm, max_cm]: [[i32; 3]; 2]) -> bool {
        (0..3).all(|axis| (min_cm[axis]..=max_cm[axis]).contains(&self.feet_cm[axis]))
    }
}

/// It just covers its places, with about one cell for each.
pub(super) struct PoseGrid {
    /// The least x and z.
    origin_cm: [i64; 2],
    /// A cell is 2 to this power wide, in centimetres.
    cell_shift: u32,
    cells_a_side: usize,
    /// Where each cell's places start, by x and then by z, and last where they all end.
    starts: Vec<u32>,
    places: Vec<Place>,
}

impl PoseGrid {
    pub(super) fn new(places: Vec<Place>) -> Self {
        let along = |axis: usize| places.iter().map(move |it| i64::from(it.feet_cm[axis]));
        let origin_cm = [0, 2].map(|axis| along(axis).min().unwrap_or(0));
        let end_cm = [0, 2].map(|axis| along(axis).max().unwrap_or(0));
        let side_cm = (end_cm[0] - origin_cm[0]).max(end_cm[1] - origin_cm[1]) as u64;
        let least_cell_cm = side_cm / (places.len().isqrt() as u64 + 1) + 1;
        let cell_shift = least_cell_cm.next_power_of_two().ilog2();
        let cells_a_side = (side_cm >> cell_shift) as usize + 1;
        let mut grid = Self {
            origin_cm,
            cell_shift,
            cells_a_side,
            starts: vec![0; cells_a_side * cells_a_side + 1],
            places: places.clone(),
        };
        grid.sort_by_cell(&places);
        grid
    }

    /// A counting sort.
    fn sort_by_cell(&mut self, places: &[Place]) {
        for place in places {
            let cell = self.index_of(self.nearest_cell(place.feet_cm));
            self.starts[cell] += 1;
        }
        for cell in 1..self.starts.len() {
            self.starts[cell] += self.starts[cell - 1];
        }
        for place in places {
            let cell = self.index_of(self.nearest_cell(place.feet_cm));
            self.starts[cell] -= 1;
            self.places[self.starts[cell] as usize] = *place;
        }
    }

    fn nearest_cell(&self, [x_cm, _, z_cm]: [i32; 3]) -> [usize; 2] {
        let along = |cm: i32, origin_cm: i64| {
            let cell = (i64::from(cm) - origin_cm).max(0) >> self.cell_shift;
            (cell as usize).min(self.cells_a_side - 1)
        };
        let [origin_x_cm, origin_z_cm] = self.origin_cm;
        [along(x_cm, origin_x_cm), along(z_cm, origin_z_cm)]
    }

    fn index_of(&self, [x, z]: [usize; 2]) -> usize {
        x * self.cells_a_side + z
    }

    /// The places of the cells that a box touches, as one run for each x.
    pub(super) fn near(&self, [min_cm, max_cm]: [[i32; 3]; 2]) -> impl Iterator<Item = &[Place]> {
        let [min_x, min_z] = self.nearest_cell(min_cm);
        let [max_x, max_z] = self.nearest_cell(max_cm);
        (min_x..=max_x).filter_map(move |x| {
            let start = self.starts[self.index_of([x, min_z])] as usize;
            let end = self.starts[self.index_of([x, max_z]) + 1] as usize;
            // The range is backwards if the corners are those of an empty box.
            self.places.get(start..end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn a_search_finds_what_a_scan_of_every_place_does() {
        let mut rng = SmallRng::seed_from_u64(1);
        let mut found_in_all = 0;
        for count in [0, 1, 2, 17, 300] {
            for reach_cm in [0, 3, 12_800, i32::MAX] {
                let mut point = || [(); 3].map(|()| rng.random_range(-reach_cm..=reach_cm));
                let places = Vec::from_iter((0..count).map(|id| Place {
                    feet_cm: point(),
                    character: CharacterId(id),
                }));
                let grid = PoseGrid::new(places.clone());
                assert!(grid.starts.len() <= 2 * places.len() + 3);
                for _ in 0..100 {
                    let [min, max] = [point(), point()];
                    let near = grid.near([min, max]).flatten();
                    let inside = near.filter(|place| place.is_between([min, max]));
                    let mut found = Vec::from_iter(inside.map(|place| place.character));
                    found.sort();
                    let inside = places.iter().filter(|place| {
                        (0..3).all(|axis| (min[axis]..=max[axis]).contains(&place.feet_cm[axis]))
                    });
                    assert_eq!(found, Vec::from_iter(inside.map(|place| place.character)));
                    found_in_all += found.len();
                }
            }
        }
        assert!(found_in_all > 0);
    }
}
