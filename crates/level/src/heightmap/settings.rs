//! `Settings` is the `heightmap` table of a model in a world file.

use super::layout::SampleType;
use serde::de::{Deserialize, Deserializer, Error};

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The size along x and z, from the first sample to the last.
    #[serde(deserialize_with = "pair")]
    pub(super) size_m: Option<[f64; 2]>,
    /// The height of white, which is the greatest integer sample or a float of 1.
    pub(super) height_m: Option<f64>,
    /// The first row is at the greatest z, not the least.
    pub(super) flip_rows: bool,
    /// Columns and rows of a RAW file.
    #[serde(deserialize_with = "pair")]
    pub(super) samples: Option<[u32; 2]>,
    pub(super) sample_type: Option<SampleType>,
    pub(super) big_endian: Option<bool>,
    /// The height that the world file's heightmaps share, used when `height_m` is not set.
    #[serde(skip)]
    pub(crate) shared_height_m: Option<f64>,
}

impl Settings {
    pub(crate) fn has_height(&self) -> bool {
        self.height_m.is_some()
    }
}

/// Reads exactly two numbers. Read as a plain array, `[x, y, z]` would pass for `[x, y]`.
fn pair<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<[T; 2]>, D::Error> {
    let pair = Vec::deserialize(deserializer)?.try_into();
    pair.map(Some)
        .map_err(|list: Vec<T>| Error::invalid_length(list.len(), &"two numbers, for x and z"))
}
