//! This reader decodes a RAW heightmap, and infers its layout.
//!
//! A RAW file has no header, and one length fits many layouts: 65,536 bytes are 256 × 256 8-bit
//! samples, 256 × 128 16-bit ones or 128 × 128 floats. Ground is smooth only in its true layout, so
//! the samples decide.

use super::image::{Image, claim_samples, warn_of_colour};
use super::layout::{Encoding, Layout, SampleType, probes};
use super::settings::Settings;
use crate::limits::Limits;
use anyhow::{Result, bail};

/// Fewer samples than this cannot tell noise from ground.
const MIN_SAMPLES_TO_JUDGE: usize = 36;
/// With fewer samples than this, a difference of a fifth between two means may be chance.
const MIN_SAMPLES_FOR_STATISTICS: usize = 256;
/// No shape with a shorter side is suggested.
const MIN_SIDE: usize = 8;
/// Rows look like noise where their curvature is over this share of the variance.
const NOISE: f64 = 0.1;
/// Another type of sample must be this many times smoother to be believed.
const CLEARLY_SMOOTHER: f64 = 4.0;
/// Another length of row must be this many times smoother to be believed. The bar is lower, because
/// rows of twice the true length only double each step.
const SMOOTHER: f64 = 1.5;

pub(super) fn read(
    bytes: &[u8],
    extension: &str,
    settings: &Settings,
    limits: &Limits,
    warnings: &mut Vec<String>,
) -> Result<Image> {
    let sample_type = settings.sample_type.or(match extension {
        "r8" => Some(SampleType::U8),
        "r16" => Some(SampleType::U16),
        "r32" => Some(SampleType::F32),
        _ => None,
    });
    let layout = choose_layout(bytes, sample_type, settings, warnings)?;
    claim_samples([layout.columns as u32, layout.rows as u32], limits)?;

    let encoding = layout.encoding;
    let samples = bytes.chunks(encoding.sample_type.bytes());
    if matches!(encoding.sample_type, SampleType::Rgb8 | SampleType::Rgba8)
        && !samples.clone().all(is_grey)
    {
        warn_of_colour(warnings);
    }
    let values: Vec<_> = samples.map(|sample| encoding.value(sample)).collect();
    if let Some(index) = values.iter().position(|value| !value.is_finite()) {
        bail!(
            "the sample in column {}, row {} is not a finite number",
            index % layout.columns,
            index / layout.columns
        );
    }
    Ok(Image {
        columns: layout.columns,
        rows: layout.rows,
        values,
        has_floats: encoding.sample_type == SampleType::F32,
    })
}

/// The type of sample is inferred, but a shape that is not square is only suggested: a truncated
/// file has one too.
fn choose_layout(
    bytes: &[u8],
    sample_type: Option<SampleType>,
    settings: &Settings,
    warnings: &mut Vec<String>,
) -> Result<Layout> {
    let encodings = possible_encodings(bytes, sample_type, settings);
    let stated: Vec<_> = encodings
        .iter()
        .filter_map(|&encoding| stated_layout(bytes, encoding, settings))
        .collect();
    let mut all = stated.clone();
    if settings.samples.is_none() {
        let least_bytes = least_sample_bytes(bytes, &encodings);
        let wide_enough = encodings
            .iter()
            .filter(|encoding| encoding.sample_type.bytes() >= least_bytes);
        all.extend(wide_enough.flat_map(|&encoding| shapes(bytes, encoding)));
    }
    let Some(&usual) = stated.first() else {
        bail!(explain_misfit(bytes, &all, settings))
    };

    let mut layout = usual;
    let mut reshaped = smoother_shape(bytes, usual);
    if (reshaped.is_some() || is_noise(bytes, usual))
        && let Some(best) = smoothest(bytes, &all)
        && best.encoding != usual.encoding
        && (reshaped.is_some()
            || best.roughness(bytes).overall() * CLEARLY_SMOOTHER
                < usual.roughness(bytes).overall())
    {
        layout = stated
            .iter()
            .copied()
            .find(|layout| layout.encoding == best.encoding)
            .unwrap_or(best);
        reshaped = if stated.contains(&layout) {
            smoother_shape(bytes, layout)
        } else {
            Some(layout)
        };
    }
    if sample_type.is_none()
        && settings.samples.is_none()
        && let Some(period_bytes) = wider_sample_bytes(bytes, layout)
    {
        bail!(
            "it is noise as {}, and seems to have {period_bytes} bytes a sample; \
             set `heightmap.sample_type` in a world file to u8, u16, f32, rgb8 or rgba8, or export it as a 16-bit PNG",
            layout.describe()
        );
    }
    if let Some(reshaped) = reshaped {
        if settings.samples.is_none() {
            bail!(
                "it is not a square: {}. If it is {} after all, set that shape instead",
                suggest(reshaped),
                usual.describe()
            );
        }
        warnings.push(format!(
            "`samples` may be wrong: the ground is smoother as {}",
            reshaped.describe()
        ));
    }
    Ok(layout)
}

/// The encodings that the file could have, the most common first.
fn possible_encodings(
    bytes: &[u8],
    sample_type: Option<SampleType>,
    settings: &Settings,
) -> Vec<Encoding> {
    use SampleType::{F32, Rgb8, Rgba8, U8, U16};
    let mut encodings = Vec::new();
    for is_big_endian in settings
        .big_endian
        .map_or(vec![false, true], |is_big_endian| vec![is_big_endian])
    {
        for sample_type in sample_type.map_or(vec![U16, U8, F32, Rgba8, Rgb8], |sample_type| {
            vec![sample_type]
        }) {
            let encoding = Encoding {
                sample_type,
                is_big_endian: is_big_endian && matches!(sample_type, U16 | F32),
            };
            if bytes.len().is_multiple_of(sample_type.bytes()) && !encodings.contains(&encoding) {
                encodings.push(encoding);
            }
        }
    }
    if sample_type.is_some() {
        // Floats in the wrong byte order are seldom heights. If neither order gives any, reading
        // them will say why.
        let first = encodings.first().copied();
        encodings.retain(|&encoding| is_plausible(bytes, encoding));
        return if encodings.is_empty() {
            Vec::from_iter(first)
        } else {
            encodings
        };
    }
    encodings.retain(|&encoding| is_plausible(bytes, encoding));
    if settings.samples.is_some() {
        return encodings;
    }
    if is_flat(bytes) {
        encodings.retain(|encoding| encoding.sample_type != Rgb8);
    }
    if are_single_bytes(bytes) {
        encodings.retain(|encoding| encoding.sample_type != U16);
    }
    let integers = encodings
        .iter()
        .filter(|encoding| encoding.sample_type.bytes() <= 2);
    let mut squares = integers.filter_map(|&encoding| stated_layout(bytes, encoding, settings));
    if squares.any(|square| square.samples() >= MIN_SAMPLES_TO_JUDGE && !is_noise(bytes, square)) {
        return encodings;
    }
    let evident = |sample_type| {
        encodings
            .iter()
            .copied()
            .find(|&encoding| encoding.sample_type == sample_type && is_evident(bytes, encoding))
    };
    match evident(Rgba8).or_else(|| evident(F32)) {
        Some(encoding) => vec![encoding],
        None => encodings,
    }
}

/// For each probed sample, the bytes from there to the end of the file.
fn probed_samples(bytes: &[u8], sample_bytes: usize) -> impl Iterator<Item = &[u8]> + Clone {
    probes(bytes.len() / sample_bytes).map(move |index| &bytes[index * sample_bytes..])
}

fn is_grey(pixel: &[u8]) -> bool {
    pixel[0] == pixel[1] && pixel[1] == pixel[2]
}

fn is_flat(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == bytes[0])
}

/// Whether the file holds 8-bit samples. Pairs of those make smooth 16-bit ground too, of half the
/// width. But the two bytes of such a pair differ as any two neighbours do, while the low byte of a
/// true 16-bit sample is unrelated to the high one, or a copy of it.
fn are_single_bytes(bytes: &[u8]) -> bool {
    let differences = |first: usize, second: usize| {
        let pairs = probed_samples(bytes, 2).filter(|rest| rest.len() >= 4);
        pairs.map(move |rest| u64::from(rest[first].abs_diff(rest[second])))
    };
    let changes = |first, second| {
        differences(first, second)
            .filter(|&difference| difference > 0)
            .count()
    };
    let total = |first, second| differences(first, second).sum::<u64>();
    let changes_within_pairs_too = changes(0, 1) * 10 > changes(1, 2) * 7;
    let neighbours_are_closest = total(0, 1) * 10 < total(0, 2).min(total(1, 3)) * 8;
    bytes.len() >= MIN_SAMPLES_FOR_STATISTICS && changes_within_pairs_too && neighbours_are_closest
}

/// The least possible size of a sample. Bytes that always come in equal twos, threes or fours are
/// one sample each time.
fn least_sample_bytes(bytes: &[u8], encodings: &[Encoding]) -> usize {
    let repeat = |&size: &usize| probed_samples(bytes, size).all(|rest| is_flat(&rest[..size]));
    let sizes = encodings
        .iter()
        .map(|encoding| encoding.sample_type.bytes());
    sizes
        .filter(repeat)
        .max()
        .filter(|_| !is_flat(bytes))
        .unwrap_or(1)
}

/// Whether the samples could be heights.
fn is_plausible(bytes: &[u8], encoding: Encoding) -> bool {
    let mut samples = probed_samples(bytes, encoding.sample_type.bytes());
    match encoding.sample_type {
        SampleType::U8 | SampleType::U16 => true,
        SampleType::Rgb8 | SampleType::Rgba8 => samples.all(is_grey),
        SampleType::F32 => {
            let greatest = samples
                .map(|sample| encoding.value(sample).abs())
                .max_by(f32::total_cmp);
            greatest.is_some_and(|greatest| (1e-4..=1e6).contains(&greatest))
        }
    }
}

/// Whether plausible floats or RGBA pixels have a pattern that smaller samples would not have,
/// however rough they are.
fn is_evident(bytes: &[u8], encoding: Encoding) -> bool {
    let samples = probed_samples(bytes, 4);
    if encoding.sample_type == SampleType::Rgba8 {
        let is_opaque = samples.clone().all(|pixel| pixel[3] == u8::MAX);
        return is_opaque && samples.clone().any(|pixel| pixel[0] != u8::MAX) && bytes.len() >= 16;
    }
    let are_round = samples
        .clone()
        .all(|sample| encoding.value(sample).to_bits() as u16 == 0);
    // With their halves swapped, floats get random exponents, while 8-bit or 16-bit samples look as
    // they did.
    let swapped =
        samples.map(|sample| f32::from_bits(encoding.value(sample).to_bits().rotate_left(16)));
    let wild = swapped
        .clone()
        .filter(|value| value.is_nan() || value.abs() > 1e15)
        .count();
    (are_round && bytes.len() >= 16)
        || (wild * 10 > swapped.count() && bytes.len() >= MIN_SAMPLES_TO_JUDGE)
}

/// The shape that `samples` gives, or else a square. None if the file has another length.
fn stated_layout(bytes: &[u8], encoding: Encoding, settings: &Settings) -> Option<Layout> {
    let count = bytes.len() / encoding.sample_type.bytes();
    let [columns, rows] = settings
        .samples
        .map_or([count.isqrt(); 2], |sides| sides.map(|side| side as usize));
    (columns.checked_mul(rows) == Some(count)).then_some(Layout {
        encoding,
        columns,
        rows,
    })
}

/// Every shape but the square that has the file's length, the squarest first.
fn shapes(bytes: &[u8], encoding: Encoding) -> Vec<Layout> {
    let count = bytes.len() / encoding.sample_type.bytes();
    let mut shapes = Vec::new();
    for short in (MIN_SIDE..=count.isqrt()).rev() {
        let long = count / short;
        if short * long == count && short != long {
            shapes.push(Layout {
                encoding,
                columns: long,
                rows: short,
            });
            shapes.push(Layout {
                encoding,
                columns: short,
                rows: long,
            });
        }
    }
    shapes
}

fn smoothest(bytes: &[u8], layouts: &[Layout]) -> Option<Layout> {
    let measured = layouts
        .iter()
        .map(|&layout| (layout, layout.roughness(bytes).overall()));
    measured
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(layout, _)| layout)
}

/// Whether the rows look like noise, as when the wrong type of sample mixes high bytes with low
/// ones.
fn is_noise(bytes: &[u8], layout: Layout) -> bool {
    let roughness = layout.roughness(bytes);
    layout.samples() >= MIN_SAMPLES_TO_JUDGE && roughness.curvature_x > NOISE * roughness.variance
}

/// A shape in which the same samples fit together better.
fn smoother_shape(bytes: &[u8], layout: Layout) -> Option<Layout> {
    // Ground that repeats every few rows is smooth as a thin strip too, so strips count only if the
    // rows are unrelated.
    let roughness = layout.roughness(bytes);
    let counts_strips = roughness.slope_z > roughness.variance;
    let mut shapes = shapes(bytes, layout.encoding);
    shapes.retain(|shape| {
        counts_strips || shape.columns.max(shape.rows) <= 16 * shape.columns.min(shape.rows)
    });
    shapes.retain(|&shape| shape != layout && is_smoother(bytes, shape, layout));
    smoothest(bytes, &shapes)
}

fn is_smoother(bytes: &[u8], shape: Layout, than: Layout) -> bool {
    // Elsewhere, the next row of a narrower shape lies within one row of `than`, and any level
    // ground would favour it.
    let indices =
        probes(than.samples()).filter(|index| index % than.columns + shape.columns >= than.columns);
    let new = shape.roughness_at(bytes, indices.clone());
    let old = than.roughness_at(bytes, indices);
    // Rounding alone makes curvature of about one step.
    let rounding = match than.encoding.sample_type {
        SampleType::U16 => 1.0,
        SampleType::F32 => 1e-10 * old.variance,
        SampleType::U8 | SampleType::Rgb8 | SampleType::Rgba8 => 257.0 * 257.0,
    };
    let is_straighter = |new: f64, old: f64, times: f64| (new + rounding) * times < old;
    // A plane is a plane in narrower rows too, with less slope, so slope alone proves nothing.
    let is_less_curved = is_straighter(new.curvature_z, old.curvature_z, SMOOTHER)
        || is_straighter(new.curvature_x, old.curvature_x, SMOOTHER);
    let rows_meet_better = new.slope_z * SMOOTHER < old.slope_z && is_less_curved;
    let loses_a_cliff = new.slope_z <= old.slope_z
        && is_straighter(new.curvature_x, old.curvature_x, CLEARLY_SMOOTHER);
    rows_meet_better || loses_a_cliff
}

/// The size of samples of some other type, such as coloured pixels or doubles: values that far
/// apart are more alike than neighbouring samples of `layout`.
fn wider_sample_bytes(bytes: &[u8], layout: Layout) -> Option<usize> {
    let sample_bytes = layout.encoding.sample_type.bytes();
    if sample_bytes > 2 || layout.samples() < MIN_SAMPLES_FOR_STATISTICS || !is_noise(bytes, layout)
    {
        return None;
    }
    let value = |index: usize| f64::from(layout.encoding.value(&bytes[index * sample_bytes..]));
    let difference = |lag: usize| {
        probes(layout.samples() - 4)
            .map(|index| (value(index) - value(index + lag)).abs())
            .sum::<f64>()
    };
    let lags = (2..=4).filter(|&lag| layout.samples().is_multiple_of(lag));
    let likeliest = lags.min_by(|&a, &b| difference(a).total_cmp(&difference(b)))?;
    (difference(likeliest) < 0.85 * difference(1)).then_some(likeliest * sample_bytes)
}

fn suggest(layout: Layout) -> String {
    let Layout { columns, rows, .. } = layout;
    format!(
        "it looks like {}, so set `heightmap.samples = [{columns}, {rows}]` in a world file",
        layout.describe()
    )
}

/// Why no layout has the stated shape.
fn explain_misfit(bytes: &[u8], layouts: &[Layout], settings: &Settings) -> String {
    let length = bytes.len();
    let Some([columns, rows]) = settings.samples else {
        return match smoothest(bytes, layouts).filter(|&layout| !is_noise(bytes, layout)) {
            Some(layout) => format!(
                "its {length} bytes are not a square; it is truncated, or {}",
                suggest(layout)
            ),
            None => format!(
                "its {length} bytes are not a square; it is truncated, \
                 or needs `heightmap.samples` or `heightmap.sample_type` in a world file"
            ),
        };
    };
    let count = u128::from(columns) * u128::from(rows);
    if settings.sample_type.is_none() && [3 * count, 4 * count].contains(&(length as u128)) {
        return format!(
            "its {length} bytes are not {columns} × {rows} samples of a type that can be inferred; \
             set `heightmap.sample_type` to f32, rgb8 or rgba8"
        );
    }
    format!("its {length} bytes are not {columns} × {rows} samples")
}
