//! `Primitive` reads the triangles of a glTF mesh, and `Instances` the copies of a mesh that one
//! node draws.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{DRACO, Instancing, item, transform};
use super::draco::Draco;
use super::morph::Morph;
use super::pose::Pose;
use super::skin::JointWeights;
use crate::triangles::Triangle;
use anyhow::{Context, Result, bail, ensure};
use glam::{DAffine3, DQuat};
use gltf::json;
use gltf::json::accessor::ComponentType;
use gltf::json::mesh::{Mode, Semantic};
use gltf::json::validation::Checked::Valid;
use throng_collision::Vec3;

pub(super) struct Primitive<'a> {
    pub(super) source: &'a json::mesh::Primitive,
    pub(super) triangles: u64,
    pub(super) joint_weights: JointWeights<'a>,
    mode: Mode,
    positions: Accessor<'a, 3>,
    indices: Option<Accessor<'a, 1>>,
}

/// The attributes of a primitive, wherever they are stored.
struct Attributes<'a> {
    buffers: &'a Buffers<'a>,
    primitive: &'a json::mesh::Primitive,
    draco: Option<Draco>,
}

impl<'a> Attributes<'a> {
    fn open<const N: usize>(&self, semantic: Semantic) -> Result<Option<Accessor<'a, N>>> {
        let name = semantic.to_string();
        let Some(&index) = self.primitive.attributes.get(&Valid(semantic)) else {
            return Ok(None);
        };
        let accessor = item(&self.buffers.document.accessors, index, "accessor")?;
        if let Some(draco) = &self.draco
            && let Some(decoded) = draco.attribute(self.buffers, &name, accessor)?
        {
            return Ok(Some(decoded));
        }
        Accessor::open(self.buffers, index).map(Some)
    }

    fn joint_weights(&self) -> Result<JointWeights<'a>> {
        let mut sets = Vec::new();
        while let Some(joints) = self.open(Semantic::Joints(sets.len() as u32))? {
            let weights = self.open(Semantic::Weights(sets.len() as u32))?;
            sets.push((
                joints,
                weights.context("a primitive has joints without weights")?,
            ));
        }
        Ok(JointWeights(sets))
    }
}

impl<'a> Primitive<'a> {
    /// None if the primitive has no triangles.
    pub(super) fn open(
        buffers: &'a Buffers,
        source: &'a json::mesh::Primitive,
        has_skin: bool,
    ) -> Result<Option<Self>> {
        let Valid(mut mode) = source.mode else {
            bail!("a primitive has an unknown mode")
        };
        let (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan, Some(&positions)) =
            (mode, source.attributes.get(&Valid(Semantic::Positions)))
        else {
            return Ok(None);
        };
        // A file may hold an uncompressed copy too, which has not been rounded.
        let has_plain_copy = item(&buffers.document.accessors, positions, "accessor")?
            .buffer_view
            .is_some();
        let compression = source
            .extensions
            .as_ref()
            .and_then(|all| all.others.get(DRACO))
            .filter(|_| !has_plain_copy);
        let draco = compression
            .map(|compression| Draco::decode(buffers, compression))
            .transpose()?;
        let attributes = Attributes {
            buffers,
            primitive: source,
            draco,
        };
        let positions = attributes
            .open(Semantic::Positions)?
            .filter(Accessor::has_data);
        let positions =
            positions.context("a primitive's positions are missing their buffer view")?;
        let joint_weights = if has_skin {
            attributes.joint_weights()?
        } else {
            JointWeights::default()
        };
        let indices = match &attributes.draco {
            Some(draco) => {
                // Draco stores whole triangles, even of a strip.
                mode = Mode::Triangles;
                Some(draco.indices())
            }
            None => source
                .indices
                .map(|indices| Accessor::open(buffers, indices))
                .transpose()?,
        };
        let is_unsigned = |kind| {
            matches!(
                kind,
                ComponentType::U8 | ComponentType::U16 | ComponentType::U32
            )
        };
        ensure!(
            indices.iter().all(|indices| is_unsigned(indices.component)),
            "its indices are not unsigned integers"
        );
        let corners = indices
            .as_ref()
            .map_or(positions.count, |indices| indices.count);
        let triangles = if mode == Mode::Triangles {
            corners / 3
        } else {
            corners.saturating_sub(2)
        };
        ensure!(
            mode != Mode::Triangles || corners.is_multiple_of(3),
            "{corners} corners do not make whole triangles"
        );
        Ok((triangles > 0).then_some(Self {
            source,
            triangles,
            joint_weights,
            mode,
            positions,
            indices,
        }))
    }

    /// The vertex at each corner of a triangle.
    fn vertices(&self, i: u32) -> Result<[u32; 3]> {
        let [a, b, c] = match self.mode {
            Mode::TriangleStrip => [i, i + 1 + i % 2, i + 2 - i % 2],
            Mode::TriangleFan => [i + 1, i + 2, 0],
            _ => [3 * i, 3 * i + 1, 3 * i + 2],
        };
        let Some(indices) = &self.indices else {
            return Ok([a, b, c]);
        };
        let vertex = |place| indices.get(place).map(|[index]| index as u32);
        Ok([vertex(a)?, vertex(b)?, vertex(c)?])
    }

    fn position(&self, vertex: u32, morph: &Morph) -> Result<Vec3> {
        morph.apply(vertex, self.positions.get(vertex)?.into())
    }

    /// One triangle, in the mesh's own space.
    pub(super) fn triangle(&self, index: u32, morph: &Morph) -> Result<Triangle> {
        let [a, b, c] = self.vertices(index)?;
        Ok([
            self.position(a, morph)?,
            self.position(b, morph)?,
            self.position(c, morph)?,
        ])
    }

    /// One triangle of a skinned mesh, in world space.
    pub(super) fn skinned_triangle(
        &self,
        index: u32,
        morph: &Morph,
        pose: &Pose,
    ) -> Result<Triangle> {
        let place = |vertex| {
            let joints = self.joint_weights.blend(vertex, pose.joint_matrices)?;
            anyhow::Ok(pose.place(self.position(vertex, morph)?, joints))
        };
        let [a, b, c] = self.vertices(index)?;
        let (a, is_mirrored) = place(a)?;
        let (b, _) = place(b)?;
        let (c, _) = place(c)?;
        Ok(if is_mirrored { [a, c, b] } else { [a, b, c] })
    }
}

/// A node's instances under `EXT_mesh_gpu_instancing`. Without that extension there is one
/// instance, at the node itself.
pub(super) struct Instances<'a> {
    pub(super) count: u64,
    translations: Option<Accessor<'a, 3>>,
    rotations: Option<Accessor<'a, 4>>,
    scales: Option<Accessor<'a, 3>>,
}

fn element<const N: usize>(accessor: &Option<Accessor<N>>, index: u32) -> Result<Option<[f64; N]>> {
    accessor
        .as_ref()
        .map(|accessor| accessor.get(index))
        .transpose()
}

impl<'a> Instances<'a> {
    pub(super) fn open(buffers: &'a Buffers, instancing: Option<&Instancing>) -> Result<Self> {
        let index_of = |name: &str| instancing?.attributes.get(name).copied();
        let translations = index_of("TRANSLATION").map(|index| Accessor::open(buffers, index));
        let scales = index_of("SCALE").map(|index| Accessor::open(buffers, index));
        let translations = translations.transpose()?;
        let scales = scales.transpose()?;
        let rotations = index_of("ROTATION")
            .map(|index| Accessor::open(buffers, index))
            .transpose()?;
        let counts = translations
            .iter()
            .chain(&scales)
            .map(|all| all.count)
            .chain(rotations.iter().map(|all| all.count));
        Ok(Self {
            count: counts.max().unwrap_or(1),
            translations,
            rotations,
            scales,
        })
    }

    pub(super) fn transform(&self, index: u32) -> Result<DAffine3> {
        Ok(transform(
            element(&self.translations, index)?.map(Vec3::from),
            element(&self.rotations, index)?.map(DQuat::from_array),
            element(&self.scales, index)?.map(Vec3::from),
        ))
    }
}
