//! Heightmaps in PNG and RAW files.

mod layout;
mod raw;
pub(crate) mod tiles;

use crate::limits::Limits;
use anyhow::{Context, Result, ensure};
use layout::SampleType;
use serde::de::{Deserialize, Deserializer, Error};
use std::io::Cursor;
use throng_collision::{Terrain, Vec3};

pub(crate) const EXTENSIONS: [&str; 5] = ["png", "raw", "r32", "r16", "r8"];
/// The default height of white, over the longer side.
const USUAL_RELIEF: f64 = 1.0 / 16.0;
/// The default is lowered until this share of the ground rises by no more than `GENTLE_SLOPE`, which is 30 degrees.
const GENTLE_SHARE: f64 = 0.95;
const GENTLE_SLOPE: f64 = 0.577;
/// Slopes are sampled on a grid of at most this side.
const SLOPE_GRID: usize = 512;
/// Floats that reach further from zero are metres. The others run from 0 to 1, which filters overshoot a little.
const MAX_NORMALIZED: f32 = 1.25;

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Along x and z, from the first sample to the last.
    #[serde(deserialize_with = "pair")]
    size_m: Option<[f64; 2]>,
    /// Of white: the greatest value that an integer can have, or a float of 1.
    height_m: Option<f64>,
    /// The first row is at the greatest z, not the least.
    flip_rows: bool,
    /// Columns and rows of a RAW file.
    #[serde(deserialize_with = "pair")]
    samples: Option<[u32; 2]>,
    sample_type: Option<SampleType>,
    big_endian: Option<bool>,
    /// What stands in for `height_m` among several heightmaps.
    #[serde(skip)]
    pub(crate) shared_height_m: Option<f64>,
}

impl Settings {
    pub(crate) fn has_height(&self) -> bool {
        self.height_m.is_some()
    }
}

/// Read as a plain array, `[x, y, z]` would pass for `[x, y]`.
fn pair<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<[T; 2]>, D::Error> {
    let pair = Vec::deserialize(deserializer)?.try_into();
    pair.map(Some)
        .map_err(|list: Vec<T>| Error::invalid_length(list.len(), &"two numbers, for x and z"))
}

struct Image {
    columns: usize,
    rows: usize,
    /// Row by row. Integers run from 0 to `u16::MAX`.
    values: Vec<f32>,
    has_floats: bool,
}

/// How large a heightmap is on its own.
pub(crate) struct Scale {
    size_m: [f64; 2],
    cell_m: [f64; 2],
    height_m: f64,
    /// `height_m` is from the settings, not a default.
    is_stated: bool,
    is_in_metres: bool,
    has_floats: bool,
}

/// Centred on the origin. Seen from above with −Z ahead, it looks as the image does.
pub(crate) fn read(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<Terrain> {
    let image = Image::read(bytes, extension, settings, limits, warnings)?;
    let Scale {
        size_m,
        cell_m,
        mut height_m,
        is_stated,
        ..
    } = image.scale(settings)?;
    if !is_stated {
        height_m = settings.shared_height_m.unwrap_or(height_m);
        warnings.push(format!(
            "a heightmap has no scale of its own, so it is taken as size_m = {size_m:?} and height_m = {height_m:.2}; \
             a world file can set others"
        ));
    }
    let Image { columns, rows, .. } = image;
    let [x_m, z_m] = size_m;
    let sample = |index: usize| {
        let row = if settings.flip_rows {
            rows - 1 - index % rows
        } else {
            index % rows
        };
        (image.share(index / rows, row) * height_m) as f32
    };
    let heights_m = (0..columns * rows).map(sample).collect();
    Ok(Terrain {
        origin: Vec3::new(x_m, 0.0, z_m) / -2.0,
        cell_m,
        samples_along_z: rows as u32,
        heights_m,
    })
}

/// Its warnings are left to [`read`].
pub(crate) fn measure(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
) -> Result<Scale> {
    Image::read(bytes, extension, settings, limits, &mut Vec::new())?.scale(settings)
}

impl Image {
    fn read(
        bytes: &[u8],
        extension: &str,
        settings: &Settings,
        limits: &Limits,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        if extension != "png" {
            return raw::read(bytes, extension, settings, limits, warnings);
        }
        ensure!(
            settings.samples.is_none()
                && settings.sample_type.is_none()
                && settings.big_endian != Some(true),
            "`samples`, `sample_type` and `big_endian` are for RAW files"
        );
        read_png(bytes, limits, warnings)
    }

    fn scale(&self, settings: &Settings) -> Result<Scale> {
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
            None => self.walkable_height_m(cell_m, x_m.max(z_m) * USUAL_RELIEF),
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

    /// Of white.
    fn share(&self, column: usize, row: usize) -> f64 {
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
            let [x, z] = [self.share(column - 1, row), self.share(column, row - 1)]
                .map(|s| s - self.share(column, row));
            Vec3::new(x / cell_m[0], 0.0, z / cell_m[1]).length()
        };
        let grid =
            spread(self.rows).flat_map(|row| spread(self.columns).map(move |column| (column, row)));
        let mut slopes: Vec<_> = grid.map(|(column, row)| slope(column, row)).collect();
        let rank = (slopes.len() as f64 * GENTLE_SHARE) as usize;
        usual_m.min(GENTLE_SLOPE / *slopes.select_nth_unstable_by(rank, f64::total_cmp).1)
    }
}

fn claim_samples([columns, rows]: [u32; 2], limits: &Limits) -> Result<[usize; 2]> {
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

fn warn_of_colour(warnings: &mut Vec<String>) {
    warnings.push(
        "the image is not grey, so it may not be a heightmap; its red channel is used".to_owned(),
    );
}

fn read_png(bytes: &[u8], limits: &Limits, warnings: &mut Vec<String>) -> Result<Image> {
    const DAMAGED: &str = "it is truncated or not a valid PNG";
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let [columns, rows] = claim_samples(
        decoder.read_header_info().context(DAMAGED)?.size().into(),
        limits,
    )?;
    let mut reader = decoder.read_info().context(DAMAGED)?;
    let mut pixels = vec![0; reader.output_buffer_size().context(DAMAGED)?];
    let frame = reader.next_frame(&mut pixels).context(DAMAGED)?;
    reader.finish().context(DAMAGED)?;

    let (channels, sample_bytes) = (frame.color_type.samples(), frame.bit_depth as usize / 8);
    let pixels = pixels.chunks(channels * sample_bytes);
    if channels >= 3
        && pixels
            .clone()
            .any(|pixel| pixel[..2 * sample_bytes] != pixel[sample_bytes..3 * sample_bytes])
    {
        warn_of_colour(warnings);
    }
    // A sample of one byte is that byte twice, which stretches 255 to `u16::MAX`.
    let values = pixels
        .map(|pixel| u16::from_be_bytes([pixel[0], pixel[sample_bytes - 1]]).into())
        .collect();
    Ok(Image {
        columns,
        rows,
        values,
        has_floats: false,
    })
}
