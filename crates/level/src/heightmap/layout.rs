//! `Layout` is one way to read the bytes of a RAW heightmap. `Roughness` measures how rough the
//! ground is when read that way.

use serde::Deserialize;

/// A larger file is judged by this many of its samples.
const MAX_PROBES: usize = 32_768;
/// Multiples of this spread evenly, and never fall in step with the length of a row.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum SampleType {
    #[serde(rename = "u8", alias = "U8")]
    U8,
    #[serde(rename = "u16", alias = "U16")]
    U16,
    #[serde(rename = "f32", alias = "F32")]
    F32,
    #[serde(rename = "rgb8", alias = "RGB8")]
    Rgb8,
    #[serde(rename = "rgba8", alias = "RGBA8")]
    Rgba8,
}

impl SampleType {
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::Rgb8 => 3,
            Self::F32 | Self::Rgba8 => 4,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Encoding {
    pub(super) sample_type: SampleType,
    pub(super) is_big_endian: bool,
}

impl Encoding {
    /// The sample at the start of `bytes`. Integers run from 0 to `u16::MAX`, and a colour gives
    /// its red.
    pub(super) fn value(self, bytes: &[u8]) -> f32 {
        match (self.sample_type, self.is_big_endian) {
            (SampleType::U16, false) => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            (SampleType::U16, true) => u16::from_be_bytes([bytes[0], bytes[1]]).into(),
            (SampleType::F32, false) => {
                f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])
            }
            (SampleType::F32, true) => f32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
            (SampleType::U8 | SampleType::Rgb8 | SampleType::Rgba8, _) => {
                u16::from_le_bytes([bytes[0]; 2]).into()
            }
        }
    }

    pub(super) fn describe(self) -> String {
        let order = if self.is_big_endian {
            "big-endian "
        } else {
            ""
        };
        let kind = match self.sample_type {
            SampleType::U8 => "8-bit samples",
            SampleType::U16 => "16-bit samples",
            SampleType::F32 => "32-bit floats",
            SampleType::Rgb8 => "RGB pixels",
            SampleType::Rgba8 => "RGBA pixels",
        };
        format!("{order}{kind}")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Layout {
    pub(super) encoding: Encoding,
    pub(super) columns: usize,
    pub(super) rows: usize,
}

/// Mean squares of the differences between neighbouring samples. Slopes are first differences, and
/// curvatures second.
pub(super) struct Roughness {
    pub(super) slope_z: f64,
    pub(super) curvature_x: f64,
    pub(super) curvature_z: f64,
    pub(super) variance: f64,
}

impl Roughness {
    /// Roughness that is independent of scale: 0 for a plane, and 12 for white noise.
    pub(super) fn overall(&self) -> f64 {
        match self.variance {
            0.0 => 0.0,
            variance if variance.is_finite() => (self.curvature_x + self.curvature_z) / variance,
            _ => f64::INFINITY,
        }
    }
}

#[derive(Default)]
struct MeanSquare {
    sum: f64,
    count: u32,
}

impl MeanSquare {
    fn add(&mut self, value: f64) {
        self.sum += value * value;
        self.count += 1;
    }

    fn get(&self) -> f64 {
        self.sum / f64::from(self.count.max(1))
    }
}

/// The indices to examine, out of `count` samples.
pub(super) fn probes(count: usize) -> impl Iterator<Item = usize> + Clone {
    let spread =
        move |probe: usize| ((probe as f64 * GOLDEN_RATIO).fract() * count as f64) as usize;
    (0..count.min(MAX_PROBES)).map(move |probe| {
        if count <= MAX_PROBES {
            probe
        } else {
            spread(probe)
        }
    })
}

impl Layout {
    pub(super) fn samples(self) -> usize {
        self.columns * self.rows
    }

    pub(super) fn describe(self) -> String {
        format!(
            "{} × {} {}",
            self.columns,
            self.rows,
            self.encoding.describe()
        )
    }

    pub(super) fn roughness(self, bytes: &[u8]) -> Roughness {
        self.roughness_at(bytes, probes(self.samples()))
    }

    pub(super) fn roughness_at(
        self,
        bytes: &[u8],
        indices: impl Iterator<Item = usize>,
    ) -> Roughness {
        let sample_bytes = self.encoding.sample_type.bytes();
        let value = |index: usize| f64::from(self.encoding.value(&bytes[index * sample_bytes..]));
        let mut slope_z = MeanSquare::default();
        let mut curvature_x = MeanSquare::default();
        let mut curvature_z = MeanSquare::default();
        let mut values = Vec::new();
        for index in indices {
            let column = index % self.columns;
            let row = index / self.columns;
            let here = value(index);
            values.push(here);
            if column > 0 && column + 1 < self.columns {
                curvature_x.add(value(index - 1) - 2.0 * here + value(index + 1));
            }
            if row + 1 < self.rows {
                slope_z.add(value(index + self.columns) - here);
            }
            if row > 0 && row + 1 < self.rows {
                curvature_z
                    .add(value(index - self.columns) - 2.0 * here + value(index + self.columns));
            }
        }
        let mean = values.iter().sum::<f64>() / values.len().max(1) as f64;
        let mut variance = MeanSquare::default();
        for value in values {
            variance.add(value - mean);
        }
        Roughness {
            slope_z: slope_z.get(),
            curvature_x: curvature_x.get(),
            curvature_z: curvature_z.get(),
            variance: variance.get(),
        }
    }
}
