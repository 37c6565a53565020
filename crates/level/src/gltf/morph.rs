//! `Morph` applies glTF morph targets, at the weights that a node has before any animation.

use super::accessor::Accessor;
use super::buffers::Buffers;
use anyhow::{Context, Result};
use gltf::json;
use throng_collision::Vec3;

/// The targets of one primitive that move it, each with its weight.
pub(super) struct Morph<'a>(Vec<(Accessor<'a, 3>, f64)>);

impl<'a> Morph<'a> {
    pub(super) fn open(
        buffers: &'a Buffers,
        primitive: &json::mesh::Primitive,
        weights: &[f32],
    ) -> Result<Self> {
        buffers
            .files
            .limits
            .bytes
            .claim(size_of_val(weights) as u64)?;
        let mut moving = Vec::new();
        for (index, (target, &weight)) in
            primitive.targets.iter().flatten().zip(weights).enumerate()
        {
            if let Some(displacements) = target.positions.filter(|_| weight != 0.0) {
                let displacements = Accessor::open(buffers, displacements);
                moving.push((
                    displacements.with_context(|| format!("morph target {index}"))?,
                    weight.into(),
                ));
            }
        }
        Ok(Self(moving))
    }

    pub(super) fn bytes_per_vertex(&self) -> u64 {
        12 * self.0.len() as u64
    }

    pub(super) fn apply(&self, vertex: u32, mut position: Vec3) -> Result<Vec3> {
        for (displacements, weight) in &self.0 {
            position += Vec3::from(displacements.get(vertex).context("a morph target")?) * *weight;
        }
        Ok(position)
    }
}
