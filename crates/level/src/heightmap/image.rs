//! `Image` holds a heightmap's samples, whatever the file's format, and works out their scale.

use super::settings::Settings;
use crate::limits::Limits;
use anyhow::{Context, Result, ensure};
use throng_collision::Vec3;

/// The default height of white, as a share of the longer side.
const DEFAULT_RELIEF: f64 = 1.0 / 16.0;
/// The default height is lowered until this share of the ground is no steeper than `GENTLE_SLOPE`,
/// which is 30 degrees.
const GENTLE_SHARE: f64 = 0.95;
const GENTLE_SLOPE: f64 = 0.577;
/// Slopes are sampled on a grid of at most this side.
const SLOPE_GRID: usize = 512;
/// Floats that reach further from zero are metres. The others run from 0 to 1, which filters
/// overshoot a little.
const MAX_NORMALIZED: f32 = 1.25;

pub(super) struct Image {
    pub(super) columns: usize,
    pub(super) rows: usize,
    /// Row by row. Integers run from 0 to `u16::MAX`.
    pub(super) values: Vec<f32>,
    pub(super) has_floats: bool,
}

/// How large a heightmap is on its own.
pub(crate) struct Scale {
    pub(super) size_m: [f64; 2],
    pub(super) cell_m: [f64; 2],
    pub(super) height_m: f64,
    /// Whether `height_m` is from the settings, and not a default.
    pub(super) is_stated: bool,
    pub(super) is_in_metres: bool,
    pub(super) has_floats: bool,
}

impl Image {
    pub(super) fn scale(&self, settings: &Settings) -> Result<Scale> {
        let cells = [self.columns, self.rows].map(|samples| (samples - 1) as f64);
        let size_m @ [x_m, z_m] = settings.size_m.unwrap_or(cells);
        ensure!(
            x_m > 0.0 && z_m > 0.0,
            "`size_m` is {size_m:?}, but both must be positive"
        );
        let cell_m = [x_m / cells[0], z_m / cells[1]];
        let is_in_metres =
            self.has_floats && self.values.iter().any(|value| value.abs() > MAX_NORMALIZED);
        let height_m = match settings.height_m {
            Some(height_m) => height_m,
            None if is_in_metres => 1.0,
            None => self.walkable_height_m(cell_m, x_m.max(z_m) * DEFAULT_RELIEF),
        };
        ensure!(
            !is_in_metres || height_m == 1.0,
            "its floats do not run from 0 to 1, so they are metres already; \
             remove `height_m`, and stretch it with `scale` if need be"
        );
        let is_stated = settings.height_m.is_some();
        Ok(Scale {
            size_m,
            cell_m,
            height_m,
            is_stated,
            is_in_metres,
            has_floats: self.has_floats,
        })
    }

    /// One sample, as a share of white.
    pub(super) fn share(&self, column: usize, row: usize) -> f64 {
        let white = if self.has_floats {
            1.0
        } else {
            f64::from(u16::MAX)
        };
        f64::from(self.values[row * self.columns + column]) / white
    }

    fn walkable_height_m(&self, cell_m: [f64; 2], usual_m: f64) -> f64 {
        let spread = |count: usize| (1..count).step_by(count.div_ceil(SLOPE_GRID));
        let slope = |column, row| {
            let x = self.share(column - 1, row) - self.share(column, row);
            let z = self.share(column, row - 1) - self.share(column, row);
            Vec3::new(x / cell_m[0], 0.0, z / cell_m[1]).length()
        };
        let grid =
            spread(self.rows).flat_map(|row| spread(self.columns).map(move |column| (column, row)));
        let mut slopes: Vec<_> = grid.map(|(column, row)| slope(column, row)).collect();
        let rank = (slopes.len() as f64 * GENTLE_SHARE) as usize;
        usual_m.min(GENTLE_SLOPE / *slopes.select_nth_unstable_by(rank, f64::total_cmp).1)
    }
}

pub(super) fn claim_samples([columns, rows]: [u32; 2], limits: &Limits) -> Result<[usize; 2]> {
    ensure!(
        columns >= 2 && rows >= 2,
        "it has {columns} × {rows} samples, and needs at least 2 × 2"
    );
    limits
        .samples
        .claim(u64::from(columns) * u64::from(rows))
        .with_context(|| format!("it is {columns} × {rows}"))?;
    Ok([columns as usize, rows as usize])
}

pub(super) fn warn_of_colour(warnings: &mut Vec<String>) {
    warnings.push(
        "the image is not grey, so it may not be a heightmap; its red channel is used".to_owned(),
    );
}
