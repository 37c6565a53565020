//! `Draco` decodes glTF primitives that are compressed with `KHR_draco_mesh_compression`.

use super::accessor::Accessor;
use super::buffers::Buffers;
use anyhow::{Context, Result, anyhow, ensure};
use draco_core::{DecodeLimits, DecoderBuffer, ErrorKind, Mesh, MeshDecoder};
use gltf::json::{self, Index};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compression {
    buffer_view: Index<json::buffer::View>,
    /// The id that each attribute has in the stream.
    attributes: BTreeMap<String, u32>,
}

pub(super) struct Draco {
    mesh: Mesh,
    attribute_ids: BTreeMap<String, u32>,
}

impl Draco {
    /// A few bytes can stand for millions of triangles, so the decoder is told what is left of the
    /// limits.
    pub(super) fn decode(buffers: &Buffers, extension: &serde_json::Value) -> Result<Self> {
        let compression =
            Compression::deserialize(extension).context("its Draco extension is not valid")?;
        let limits = &buffers.files.limits;
        let (encoded, _) = buffers.view(compression.buffer_view)?;
        let ceilings = DecodeLimits::default()
            .with_max_faces(limits.triangles.remaining())
            .with_max_decoded_bytes(limits.bytes.remaining());
        let mut mesh = Mesh::new();
        let decoded = MeshDecoder::new().decode(
            &mut DecoderBuffer::new(encoded).with_limits(ceilings),
            &mut mesh,
        );
        decoded.map_err(|error| match error.kind() {
            ErrorKind::LimitExceeded => anyhow!(
                "its Draco data is past the limit of a level: {}",
                error.message()
            ),
            _ => anyhow!("its Draco data is corrupt or truncated: {error}"),
        })?;
        // Normals and the like were decoded too, so they count.
        for id in 0..mesh.num_attributes() {
            limits
                .bytes
                .claim(mesh.attribute(id).buffer().data_size() as u64)?;
        }
        limits.bytes.claim(size_of_val(mesh.faces()) as u64)?;
        Ok(Self {
            mesh,
            attribute_ids: compression.attributes,
        })
    }

    pub(super) fn indices(&self) -> Accessor<'static, 1> {
        Accessor::of_indices(self.mesh.faces().iter().flatten().map(|point| point.0))
    }

    /// None if the attribute is not in the stream. `accessor` is the one that the primitive names
    /// for it.
    pub(super) fn attribute<const N: usize>(
        &self,
        buffers: &Buffers,
        name: &str,
        accessor: &json::Accessor,
    ) -> Result<Option<Accessor<'static, N>>> {
        let Some(&id) = self.attribute_ids.get(name) else {
            return Ok(None);
        };
        let attribute = self
            .mesh
            .attribute_by_unique_id(id)
            .with_context(|| format!("its Draco data lacks {name}"))?;
        ensure!(
            usize::from(attribute.num_components()) == N,
            "{name} in its Draco data must have {N} components"
        );
        let points = self.mesh.num_points();
        buffers
            .files
            .limits
            .bytes
            .claim((points as u64).saturating_mul(4 * N as u64))?;
        Ok(Some(Accessor::of_decoded(
            &attribute.read_f32s(points, N),
            accessor,
        )))
    }
}
