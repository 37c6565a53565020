//! The triangles of a mesh, and the copies of it that one node draws.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{DRACO, Instancing, refuse_draco, transform};
use crate::triangles::Triangle;
use anyhow::{Result, bail, ensure};
use glam::{DAffine3, DQuat};
use gltf::json;
use gltf::json::accessor::ComponentType;
use gltf::json::mesh::{Mode, Semantic};
use gltf::json::validation::Checked::Valid;
use throng_collision::Vec3;

pub(super) struct Primitive<'a> {
    pub(super) triangles: u64,
    mode: Mode,
    positions: Accessor<'a, 3>,
    indices: Option<Accessor<'a, 1>>,
}

impl<'a> Primitive<'a> {
    /// None if it has no triangles.
    pub(super) fn open(buffers: &'a Buffers, primitive: &json::mesh::Primitive) -> Result<Option<Self>> {
        let Valid(mode) = primitive.mode else { bail!("a primitive has an unknown mode") };
        let (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan, Some(&positions)) =
            (mode, primitive.attributes.get(&Valid(Semantic::Positions)))
        else {
            return Ok(None);
        };
        let positions = Accessor::open(buffers, positions)?;
        if !positions.has_data() {
            let is_draco = primitive.extensions.as_ref().is_some_and(|all| all.others.contains_key(DRACO));
            return if is_draco {
                refuse_draco()
            } else {
                bail!("a primitive's positions are missing their buffer view")
            };
        }
        let indices = primitive.indices.map(|indices| Accessor::open(buffers, indices)).transpose()?;
        let is_unsigned = |kind| matches!(kind, ComponentType::U8 | ComponentType::U16 | ComponentType::U32);
        ensure!(indices.iter().all(|indices| is_unsigned(indices.component)), "its indices are not unsigned integers");
        let corners = indices.as_ref().map_or(positions.count, |indices| indices.count);
        let triangles = if mode == Mode::Triangles { corners / 3 } else { corners.saturating_sub(2) };
        ensure!(mode != Mode::Triangles || corners.is_multiple_of(3), "{corners} corners do not make whole triangles");
        Ok((triangles > 0).then_some(Self { triangles, mode, positions, indices }))
    }

    fn corner(&self, place: u32) -> Result<Vec3> {
        let index =
            self.indices.as_ref().map_or(Ok(place), |indices| indices.get(place).map(|[index]| index as u32))?;
        self.positions.get(index).map(Vec3::from)
    }

    pub(super) fn triangles(&self) -> impl Iterator<Item = Result<Triangle>> {
        (0..self.triangles as u32).map(|i| {
            let [a, b, c] = match self.mode {
                Mode::TriangleStrip => [i, i + 1 + i % 2, i + 2 - i % 2],
                Mode::TriangleFan => [i + 1, i + 2, 0],
                _ => [3 * i, 3 * i + 1, 3 * i + 2],
            };
            Ok([self.corner(a)?, self.corner(b)?, self.corner(c)?])
        })
    }
}

/// Of `EXT_mesh_gpu_instancing`. Without it, there is one, at the node itself.
pub(super) struct Instances<'a> {
    pub(super) count: u64,
    translations: Option<Accessor<'a, 3>>,
    rotations: Option<Accessor<'a, 4>>,
    scales: Option<Accessor<'a, 3>>,
}

fn element<const N: usize>(accessor: &Option<Accessor<N>>, index: u32) -> Result<Option<[f64; N]>> {
    accessor.as_ref().map(|accessor| accessor.get(index)).transpose()
}

impl<'a> Instances<'a> {
    pub(super) fn open(buffers: &'a Buffers, instancing: Option<&Instancing>) -> Result<Self> {
        let attribute = |name: &str| instancing?.attributes.get(name).copied();
        let [translations, scales] = ["TRANSLATION", "SCALE"]
            .map(|name| attribute(name).map(|index| Accessor::open(buffers, index)).transpose());
        let (translations, scales) = (translations?, scales?);
        let rotations = attribute("ROTATION").map(|index| Accessor::open(buffers, index)).transpose()?;
        let counts =
            translations.iter().chain(&scales).map(|all| all.count).chain(rotations.iter().map(|all| all.count));
        Ok(Self { count: counts.max().unwrap_or(1), translations, rotations, scales })
    }

    pub(super) fn transform(&self, index: u32) -> Result<DAffine3> {
        Ok(transform(
            element(&self.translations, index)?.map(Vec3::from),
            element(&self.rotations, index)?.map(DQuat::from_array),
            element(&self.scales, index)?.map(Vec3::from),
        ))
    }
}
