//! `Skins` poses glTF skins as their joints stand before any animation.

use super::accessor::Accessor;
use super::buffers::Buffers;
use super::document::{Document, Skin, item};
use anyhow::{Context, Result};
use glam::{DAffine3, DMat4};
use gltf::json::Index;
use std::collections::btree_map::{BTreeMap, Entry};

/// The skins of one file. Each is posed once, and only if it is needed.
pub(super) struct Skins<'a> {
    buffers: &'a Buffers<'a>,
    nodes: Vec<Option<DAffine3>>,
    posed: BTreeMap<usize, Vec<DMat4>>,
}

impl<'a> Skins<'a> {
    /// `origin` places the file in the world.
    pub(super) fn new(buffers: &'a Buffers, origin: DAffine3) -> Self {
        let document = buffers.document;
        let nodes = if document.skins.is_empty() {
            Vec::new()
        } else {
            global_transforms(document, origin)
        };
        Self {
            buffers,
            nodes,
            posed: BTreeMap::new(),
        }
    }

    /// For each joint, the matrix from the mesh's space to the world.
    pub(super) fn joint_matrices(&mut self, skin: Option<Index<Skin>>) -> Result<&[DMat4]> {
        let Some(index) = skin else { return Ok(&[]) };
        let skin = item(&self.buffers.document.skins, index, "skin")?;
        Ok(match self.posed.entry(index.value()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(
                joint_matrices(self.buffers, skin, &self.nodes)
                    .with_context(|| format!("skin {index}"))?,
            ),
        })
    }
}

/// The world transform of every node, drawn or not, since a joint may be excluded. None for a node
/// in a cycle.
fn global_transforms(document: &Document, origin: DAffine3) -> Vec<Option<DAffine3>> {
    let count = document.nodes.len();
    let children = |index: usize| {
        document.nodes[index]
            .children
            .iter()
            .map(|child| child.value())
            .filter(move |&child| child < count)
    };
    let mut has_parent = vec![false; count];
    for child in (0..count).flat_map(children) {
        has_parent[child] = true;
    }
    let mut pending: Vec<_> = (0..count)
        .filter(|&index| !has_parent[index])
        .map(|root| (root, origin))
        .collect();
    let mut transforms = vec![None; count];
    while let Some((index, parent)) = pending.pop() {
        if transforms[index].is_none() {
            let transform = parent * document.nodes[index].transform();
            transforms[index] = Some(transform);
            pending.extend(children(index).map(|child| (child, transform)));
        }
    }
    transforms
}

fn joint_matrices(
    buffers: &Buffers,
    skin: &Skin,
    nodes: &[Option<DAffine3>],
) -> Result<Vec<DMat4>> {
    let inverse_binds = skin
        .inverse_bind_matrices
        .map(|index| Accessor::<16>::open(buffers, index))
        .transpose()?;
    let mut matrices = Vec::new();
    for (place, &joint) in (0..).zip(&skin.joints) {
        item(&buffers.document.nodes, joint, "node")?;
        let global =
            nodes[joint.value()].with_context(|| format!("node {joint} is in a cycle of nodes"))?;
        let inverse_bind = match &inverse_binds {
            Some(all) => {
                DMat4::from_cols_array(&all.get(place).context("its inverse bind matrices")?)
            }
            None => DMat4::IDENTITY,
        };
        matrices.push(DMat4::from(global) * inverse_bind);
    }
    Ok(matrices)
}

/// The joints that move each vertex of a primitive and their weights, in sets of four.
#[derive(Default)]
pub(super) struct JointWeights<'a>(pub(super) Vec<(Accessor<'a, 4>, Accessor<'a, 4>)>);

impl JointWeights<'_> {
    pub(super) fn bytes_per_vertex(&self) -> u64 {
        24 * self.0.len() as u64
    }

    /// None if no joint moves the vertex.
    pub(super) fn blend(&self, vertex: u32, joint_matrices: &[DMat4]) -> Result<Option<DAffine3>> {
        let mut sum = DMat4::ZERO;
        let mut total_weight = 0.0;
        for (joints, weights) in &self.0 {
            for (joint, weight) in joints.get(vertex)?.into_iter().zip(weights.get(vertex)?) {
                if weight != 0.0 {
                    let matrix = joint_matrices.get(joint as usize).with_context(|| {
                        format!(
                            "joint {joint} is out of range: the skin has {}",
                            joint_matrices.len()
                        )
                    })?;
                    sum += *matrix * weight;
                    total_weight += weight;
                }
            }
        }
        // Stored weights are rounded, and any that did not add up to 1 would pull the vertex
        // towards the origin.
        Ok((total_weight != 0.0).then(|| DAffine3::from_mat4(sum * total_weight.recip())))
    }
}
