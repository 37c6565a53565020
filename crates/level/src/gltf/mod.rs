//! glTF and GLB: the walk over a scene's nodes.

mod accessor;
mod buffers;
mod document;
mod draco;
mod mesh;
mod meshopt;
mod morph;
mod pose;
mod skin;

use crate::collector::Collector;
use crate::files::{Files, text};
use crate::model::Model;
use anyhow::{Context, Result, ensure};
use buffers::Buffers;
use document::{Document, Node, item};
use glam::{DAffine3, DMat4};
use gltf::Glb;
use mesh::{Instances, Primitive};
use morph::Morph;
use pose::Pose;
use std::collections::btree_map::{BTreeMap, Entry};

const GLB_HEADER_BYTES: usize = 12;

/// A node that draws a mesh.
struct Drawn<'a> {
    label: String,
    node: &'a Node,
    mesh: usize,
    transform: DAffine3,
}

pub(crate) fn read(
    model: &Model,
    bytes: &[u8],
    files: &Files,
    collector: &mut Collector,
) -> Result<()> {
    let glb = bytes
        .starts_with(b"glTF")
        .then(|| split_glb(bytes))
        .transpose()?;
    let document = Document::parse(&text(glb.as_ref().map_or(bytes, |glb| &glb.json)))?;
    let buffers = Buffers::new(
        &document,
        glb.as_ref().and_then(|glb| glb.bin.as_deref()),
        model.path,
        files,
    );

    // Everything is counted before anything is placed, since a small file can ask for billions of triangles.
    let (mut meshes, mut counted) = (BTreeMap::new(), Vec::new());
    for drawn in drawn_nodes(&document, model)? {
        let mut count = || {
            let (_, triangles) = match meshes.entry(drawn.mesh_key()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(open_mesh(&buffers, &drawn)?),
            };
            let instances = Instances::open(&buffers, drawn.node.extensions.instancing.as_ref())?;
            files
                .limits
                .triangles
                .claim(triangles.saturating_mul(instances.count))?;
            anyhow::Ok((*triangles > 0).then_some(instances))
        };
        counted.extend(
            count()
                .with_context(|| drawn.label.clone())?
                .map(|instances| (drawn, instances)),
        );
    }
    let mut skins = skin::Skins::new(&buffers, model.transform);
    for (drawn, instances) in counted {
        collector.start_part(drawn.label.clone());
        let primitives = &meshes[&drawn.mesh_key()].0;
        let joint_matrices = skins
            .joint_matrices(drawn.node.skin)
            .with_context(|| drawn.label.clone())?;
        drawn
            .place(&buffers, primitives, &instances, joint_matrices, collector)
            .with_context(|| drawn.label.clone())?;
    }
    Ok(())
}

impl Drawn<'_> {
    /// A mesh's joints and weights are opened only for nodes that have a skin.
    fn mesh_key(&self) -> (usize, bool) {
        (self.mesh, self.node.skin.is_some())
    }

    fn place(
        &self,
        buffers: &Buffers,
        primitives: &[Primitive],
        instances: &Instances,
        joint_matrices: &[DMat4],
        collector: &mut Collector,
    ) -> Result<()> {
        let weights = self
            .node
            .weights
            .as_deref()
            .or(buffers.document.meshes[self.mesh].weights.as_deref());
        let mut morphs = Vec::new();
        for primitive in primitives {
            let morph = Morph::open(buffers, primitive.source, weights.unwrap_or_default())?;
            // Any number of targets and joints may share the same bytes, so each reading of them counts.
            let vertex_bytes = morph.bytes_per_vertex() + primitive.influences.bytes_per_vertex();
            buffers
                .files
                .limits
                .bytes
                .claim((3 * primitive.triangles * instances.count).saturating_mul(vertex_bytes))?;
            morphs.push(morph);
        }
        for instance in 0..instances.count as u32 {
            let pose = Pose {
                node: self.transform,
                instance: instances.transform(instance)?,
                joint_matrices,
            };
            let triangles = primitives
                .iter()
                .zip(&morphs)
                .flat_map(|(primitive, morph)| {
                    (0..primitive.triangles as u32).map(move |index| (primitive, morph, index))
                });
            if self.node.skin.is_some() {
                let triangles = triangles.map(|(primitive, morph, index)| {
                    primitive.skinned_triangle(index, morph, &pose)
                });
                collector.add_triangles(DAffine3::IDENTITY, triangles)?;
            } else {
                let triangles =
                    triangles.map(|(primitive, morph, index)| primitive.triangle(index, morph));
                collector.add_triangles(pose.rigid(), triangles)?;
            }
        }
        Ok(())
    }
}

fn split_glb(bytes: &[u8]) -> Result<Glb<'_>> {
    let header = bytes
        .first_chunk::<GLB_HEADER_BYTES>()
        .context("it is truncated within its header")?;
    let stated = u32::from_le_bytes([header[8], header[9], header[10], header[11]]) as usize;
    ensure!(
        stated <= bytes.len(),
        "it is truncated: it has {} of its {stated} bytes",
        bytes.len()
    );
    // The library overflows on this.
    ensure!(
        stated >= GLB_HEADER_BYTES,
        "its header gives its length as {stated} bytes"
    );
    Glb::from_slice(&bytes[..stated]).context("it is not a valid GLB of version 2")
}

/// Its primitives that have triangles, and how many those have.
fn open_mesh<'a>(buffers: &'a Buffers, drawn: &Drawn) -> Result<(Vec<Primitive<'a>>, u64)> {
    let mut opened = Vec::new();
    let mut triangles = 0_u64;
    for primitive in &buffers.document.meshes[drawn.mesh].primitives {
        if let Some(primitive) = Primitive::open(buffers, primitive, drawn.node.skin.is_some())? {
            triangles = triangles.saturating_add(primitive.triangles);
            // Opening one may decompress it.
            buffers.files.limits.triangles.check(triangles)?;
            opened.push(primitive);
        }
    }
    Ok((opened, triangles))
}

/// It keeps its own stack, so that nodes may nest to any depth.
fn drawn_nodes<'a>(document: &'a Document, model: &Model) -> Result<Vec<Drawn<'a>>> {
    let is_excluded = |name: &Option<String>| {
        name.as_ref()
            .is_some_and(|name| model.exclusions.cover(name))
    };
    let mut pending: Vec<_> = document
        .roots()?
        .iter()
        .rev()
        .map(|&root| (root, model.transform))
        .collect();
    let (mut is_visited, mut drawn) = (vec![false; document.nodes.len()], Vec::new());
    while let Some((index, parent)) = pending.pop() {
        let node = item(&document.nodes, index, "node")?;
        let label = node
            .name
            .as_ref()
            .map_or_else(|| format!("node {index}"), |name| format!("node {name:?}"));
        let is_repeat = std::mem::replace(&mut is_visited[index.value()], true);
        ensure!(
            !is_repeat,
            "{label} is in a cycle of nodes, or has two parents"
        );
        if is_excluded(&node.name) {
            continue;
        }
        let transform = parent * node.transform();
        pending.extend(node.children.iter().rev().map(|&child| (child, transform)));
        if let Some(mesh) = node.mesh
            && !is_excluded(
                &item(&document.meshes, mesh, "mesh")
                    .with_context(|| label.clone())?
                    .name,
            )
        {
            drawn.push(Drawn {
                label,
                node,
                mesh: mesh.value(),
                transform,
            });
        }
    }
    Ok(drawn)
}
