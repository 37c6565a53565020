//! This reader decodes a PNG heightmap into samples.

use super::image::{Image, claim_samples, warn_of_colour};
use crate::limits::Limits;
use anyhow::{Context, Result};
use std::io::Cursor;

pub(super) fn read(bytes: &[u8], limits: &Limits, warnings: &mut Vec<String>) -> Result<Image> {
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

    let channels = frame.color_type.samples();
    let sample_bytes = frame.bit_depth as usize / 8;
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
