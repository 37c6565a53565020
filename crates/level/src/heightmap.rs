//! Heightmaps in PNG and RAW files.

use crate::limits::Limits;
use anyhow::{Context, Result, bail, ensure};
use serde::de::{Deserialize, Deserializer, Error};
use std::io::Cursor;
use throng_collision::{Terrain, Vec3};

pub(crate) const EXTENSIONS: [&str; 4] = ["png", "raw", "r16", "r8"];
/// The default height of white, over the longer side.
const USUAL_RELIEF: f64 = 1.0 / 16.0;
/// The default is lowered until this share of the ground rises by no more than `GENTLE_SLOPE`, which is 30 degrees.
const GENTLE_SHARE: f64 = 0.95;
const GENTLE_SLOPE: f64 = 0.577;
/// Slopes are sampled on a grid of at most this side.
const SLOPE_GRID: usize = 512;

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Along x and z, from the first sample to the last.
    #[serde(deserialize_with = "pair")]
    size_m: Option<[f64; 2]>,
    /// Of the greatest value that a sample can have.
    height_m: Option<f64>,
    /// The first row is at the greatest z, not the least.
    flip_rows: bool,
    /// Columns and rows of a RAW file.
    #[serde(deserialize_with = "pair")]
    samples: Option<[u32; 2]>,
    big_endian: bool,
}

/// Read as a plain array, `[x, y, z]` would pass for `[x, y]`.
fn pair<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<[T; 2]>, D::Error> {
    let pair = Vec::deserialize(deserializer)?.try_into();
    pair.map(Some).map_err(|list: Vec<T>| Error::invalid_length(list.len(), &"two numbers, for x and z"))
}

/// Row by row, from 0 to `u16::MAX`.
struct Image {
    columns: usize,
    rows: usize,
    values: Vec<u16>,
}

/// Centred on the origin. Seen from above with −Z ahead, it looks as the image does.
pub(crate) fn read(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<Terrain> {
    let image = match extension {
        "png" => {
            ensure!(settings.samples.is_none() && !settings.big_endian, "`samples` and `big_endian` are for RAW files");
            read_png(bytes, limits, warnings)?
        }
        "r8" => read_raw(bytes, &[1], settings, limits)?,
        "r16" => read_raw(bytes, &[2], settings, limits)?,
        _ => read_raw(bytes, &[2, 1], settings, limits)?,
    };
    let Image { columns, rows, .. } = image;
    let cells = [columns, rows].map(|samples| (samples - 1) as f64);
    let size_m @ [x_m, z_m] = settings.size_m.unwrap_or(cells);
    ensure!(x_m > 0.0 && z_m > 0.0, "`size_m` is {size_m:?}, but both must be positive");
    let cell_m = [x_m / cells[0], z_m / cells[1]];
    let height_m = settings.height_m.unwrap_or_else(|| image.walkable_height_m(cell_m, x_m.max(z_m) * USUAL_RELIEF));
    if settings.height_m.is_none() {
        warnings.push(format!(
            "a heightmap has no scale of its own, so it is taken as size_m = {size_m:?} and height_m = {height_m:.2}; \
             a world file can set others"
        ));
    }
    let sample = |index: usize| {
        let row = if settings.flip_rows { rows - 1 - index % rows } else { index % rows };
        (image.share(index / rows, row) * height_m) as f32
    };
    let heights_m = (0..columns * rows).map(sample).collect();
    Ok(Terrain { origin: Vec3::new(x_m, 0.0, z_m) / -2.0, cell_m, samples_along_z: rows as u32, heights_m })
}

impl Image {
    fn share(&self, column: usize, row: usize) -> f64 {
        f64::from(self.values[row * self.columns + column]) / f64::from(u16::MAX)
    }

    fn walkable_height_m(&self, cell_m: [f64; 2], usual_m: f64) -> f64 {
        let spread = |count: usize| (1..count).step_by(count.div_ceil(SLOPE_GRID));
        let slope = |column, row| {
            let [x, z] =
                [self.share(column - 1, row), self.share(column, row - 1)].map(|s| s - self.share(column, row));
            Vec3::new(x / cell_m[0], 0.0, z / cell_m[1]).length()
        };
        let grid = spread(self.rows).flat_map(|row| spread(self.columns).map(move |column| (column, row)));
        let mut slopes: Vec<_> = grid.map(|(column, row)| slope(column, row)).collect();
        let rank = (slopes.len() as f64 * GENTLE_SHARE) as usize;
        usual_m.min(GENTLE_SLOPE / *slopes.select_nth_unstable_by(rank, f64::total_cmp).1)
    }
}

fn claim_samples([columns, rows]: [u32; 2], limits: &Limits) -> Result<[usize; 2]> {
    ensure!(columns >= 2 && rows >= 2, "it has {columns} × {rows} samples, and needs at least 2 × 2");
    limits.samples.claim(u64::from(columns) * u64::from(rows)).with_context(|| format!("it is {columns} × {rows}"))?;
    Ok([columns as usize, rows as usize])
}

/// A sample of one byte is that byte twice, which stretches 255 to `u16::MAX`.
fn value(sample: &[u8], is_big_endian: bool) -> u16 {
    let bytes = [sample[0], sample[sample.len() - 1]];
    if is_big_endian { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) }
}

fn read_png(bytes: &[u8], limits: &Limits, warnings: &mut Vec<String>) -> Result<Image> {
    const DAMAGED: &str = "it is truncated or not a valid PNG";
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let [columns, rows] = claim_samples(decoder.read_header_info().context(DAMAGED)?.size().into(), limits)?;
    let mut reader = decoder.read_info().context(DAMAGED)?;
    let mut pixels = vec![0; reader.output_buffer_size().context(DAMAGED)?];
    let frame = reader.next_frame(&mut pixels).context(DAMAGED)?;
    reader.finish().context(DAMAGED)?;

    let (channels, sample_bytes) = (frame.color_type.samples(), frame.bit_depth as usize / 8);
    let pixels = pixels.chunks(channels * sample_bytes);
    if channels >= 3 && pixels.clone().any(|pixel| pixel[..2 * sample_bytes] != pixel[sample_bytes..3 * sample_bytes]) {
        warnings.push("the image is not grey, so it may not be a heightmap; its red channel is used".to_owned());
    }
    Ok(Image { columns, rows, values: pixels.map(|pixel| value(&pixel[..sample_bytes], true)).collect() })
}

/// The length tells the sample's size, as no square is twice another.
fn read_raw(bytes: &[u8], sample_sizes: &[usize], settings: &Settings, limits: &Limits) -> Result<Image> {
    for &sample_bytes in sample_sizes {
        let samples = settings.samples.unwrap_or([(bytes.len() / sample_bytes).isqrt() as u32; 2]);
        if u128::from(samples[0]) * u128::from(samples[1]) * sample_bytes as u128 == bytes.len() as u128 {
            let [columns, rows] = claim_samples(samples, limits)?;
            let values = bytes.chunks(sample_bytes).map(|sample| value(sample, settings.big_endian)).collect();
            return Ok(Image { columns, rows, values });
        }
    }
    match settings.samples {
        Some([columns, rows]) => bail!("its {} bytes are not {columns} × {rows} samples", bytes.len()),
        None => {
            bail!("its {} bytes are not a square; it is truncated, or needs `samples` in a world file", bytes.len())
        }
    }
}
