//! A uniform grid that finds the characters near a point. It is rebuilt each tick.

const MAX_CELLS_PER_SIDE: usize = 64;

/// A position in centimetres. `f32` holds every whole centimetre of the largest level exactly.
pub type Point = [f32; 3];

#[inline]
pub fn distance_squared(a: Point, b: Point) -> f32 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    x * x + y * y + z * z
}

pub struct PointGrid {
    corner_cm: [f32; 2],
    cells_per_cm: f32,
    side: usize,
    /// Where each cell's points begin in `points`, row by row, and where the last cell's end.
    starts: Vec<u32>,
    points: Vec<(Point, u32)>,
}

impl PointGrid {
    /// Points outside the square belong to its edge cells.
    pub fn new(corner_cm: [f32; 2], side_cm: f32, cell_cm: f32) -> Self {
        let side = ((side_cm / cell_cm) as usize).clamp(1, MAX_CELLS_PER_SIDE);
        Self {
            corner_cm,
            cells_per_cm: side as f32 / side_cm,
            side,
            starts: Vec::new(),
            points: Vec::new(),
        }
    }

    #[inline]
    fn index(&self, axis: usize, coordinate_cm: f32) -> usize {
        (((coordinate_cm - self.corner_cm[axis]) * self.cells_per_cm) as usize).min(self.side - 1)
    }

    #[inline]
    fn cell(&self, point: Point) -> usize {
        self.index(1, point[2]) * self.side + self.index(0, point[0])
    }

    pub fn rebuild(&mut self, points: impl Iterator<Item = (Point, u32)> + Clone) {
        self.starts.clear();
        self.starts.resize(self.side * self.side + 1, 0);
        for (point, _) in points.clone() {
            let cell = self.cell(point);
            self.starts[cell] += 1;
        }
        let mut total = 0;
        for end in &mut self.starts {
            total += *end;
            *end = total;
        }
        // Filling each cell from its end leaves `starts` at the beginnings.
        self.points.resize(total as usize, Default::default());
        for entry in points {
            let cell = self.cell(entry.0);
            self.starts[cell] -= 1;
            self.points[self.starts[cell] as usize] = entry;
        }
    }

    /// Visits each point within `radius_cm` of `centre`, with its squared distance.
    pub fn within(&self, centre: Point, radius_cm: f32, mut visit: impl FnMut(u32, f32)) {
        let left = self.index(0, centre[0] - radius_cm);
        let right = self.index(0, centre[0] + radius_cm);
        for row in self.index(1, centre[2] - radius_cm)..=self.index(1, centre[2] + radius_cm) {
            let [from, to] =
                [left, right + 1].map(|column| self.starts[row * self.side + column] as usize);
            for &(point, index) in &self.points[from..to] {
                let squared = distance_squared(point, centre);
                if squared <= radius_cm * radius_cm {
                    visit(index, squared);
                }
            }
        }
    }
}
