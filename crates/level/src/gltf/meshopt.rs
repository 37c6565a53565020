//! `Compression` decodes glTF buffer views that are compressed with `EXT_meshopt_compression`.

use super::document::range;
use crate::limits::Limits;
use anyhow::{Result, anyhow, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use gltf::json::{self, Index};
use optimesh::{indexcodec, vertexcodec, vertexfilter};
use serde::Deserialize;

/// The codecs spend at least two bits on each byte of a block of 256 elements.
const MAX_RATIO: u64 = 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compression {
    pub(super) buffer: Index<json::Buffer>,
    #[serde(default)]
    byte_offset: u64,
    byte_length: u64,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

fn corrupt(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("its meshopt data is corrupt ({error:?})")
}

impl Compression {
    pub(super) fn decode(&self, buffer: &[u8], limits: &Limits) -> Result<Vec<u8>> {
        let Self {
            count,
            byte_stride: stride,
            ..
        } = *self;
        let encoded = range(buffer, self.byte_offset, self.byte_length)?;
        let size = count.saturating_mul(stride) as u64;
        ensure!(
            size / MAX_RATIO <= self.byte_length,
            "its meshopt data is too short for {count} elements"
        );
        limits.bytes.claim(size)?;
        match (self.mode.as_str(), stride) {
            ("ATTRIBUTES", 4..=256) if stride.is_multiple_of(4) => self.attributes(encoded),
            ("TRIANGLES", 2 | 4) if count.is_multiple_of(3) => {
                self.indices(encoded, indexcodec::decode_index_buffer)
            }
            ("INDICES", 2 | 4) => self.indices(encoded, indexcodec::decode_index_sequence),
            (mode, _) => {
                bail!("meshopt mode {mode} cannot have {count} elements of {stride} bytes")
            }
        }
    }

    fn attributes(&self, encoded: &[u8]) -> Result<Vec<u8>> {
        // The filters need 4-byte alignment, so decode into words.
        let mut words = vec![0_u32; self.count * self.byte_stride / 4];
        vertexcodec::decode_vertex_buffer(
            cast_slice_mut(&mut words),
            self.count,
            self.byte_stride,
            encoded,
        )
        .map_err(corrupt)?;
        match (self.filter.as_deref().unwrap_or("NONE"), self.byte_stride) {
            ("NONE", _) => {}
            ("EXPONENTIAL", _) => vertexfilter::decode_filter_exp(&mut words),
            ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast_slice_mut(&mut words)),
            (filter, stride) => {
                bail!(
                    "meshopt filter {filter} on {stride} bytes is not one for positions or rotations"
                )
            }
        }
        Ok(cast_slice(&words).to_vec())
    }

    fn indices(
        &self,
        encoded: &[u8],
        decode: fn(&mut [u32], &[u8]) -> Result<(), indexcodec::DecodeError>,
    ) -> Result<Vec<u8>> {
        let mut indices = vec![0; self.count];
        decode(&mut indices, encoded).map_err(corrupt)?;
        Ok(indices
            .iter()
            .flat_map(|index| index.to_le_bytes().into_iter().take(self.byte_stride))
            .collect())
    }
}
