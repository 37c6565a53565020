//! The glTF and GLB importer walks a scene's nodes, and adds each mesh to the collector.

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
struct MeshNode<'a> {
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

    // Everything is counted before anything is placed, since a small file can ask for billions of
    // triangles.
    let mut meshes = BTreeMap::new();
    let mut counted = Vec::new();
    for mesh_node in mesh_nodes(&document, model)? {
        let mut count = || {
            let (_, triangles) = match meshes.entry(mesh_node.mesh_key()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(open_mesh(&buffers, &mesh_node)?),
            };
            let instances =
                Instances::open(&buffers, mesh_node.node.extensions.instancing.as_ref())?;
            files
                .limits
                .triangles
                .claim(triangles.saturating_mul(instances.count))?;
            anyhow::Ok((*triangles > 0).then_some(instances))
        };
        if let Some(instances) = count().with_context(|| mesh_node.label.clone())? {
            counted.push((mesh_node, instances));
        }
    }
    let mut skins = skin::Skins::new(&buffers, model.transform);
    for (mesh_node, instances) in counted {
        collector.start_part(mesh_node.label.clone());
        let primitives = &meshes[&mesh_node.mesh_key()].0;
        let joint_matrices = skins
            .joint_matrices(mesh_node.node.skin)
            .with_context(|| mesh_node.label.clone())?;
        mesh_node
            .place(&buffers, primitives, &instances, joint_matrices, collector)
            .with_context(|| mesh_node.label.clone())?;
    }
    Ok(())
}

impl MeshNode<'_> {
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
            // Any number of targets and joints may share the same bytes, so each reading of them
            // counts.
            let vertex_bytes =
                morph.bytes_per_vertex() + primitive.joint_weights.bytes_per_vertex();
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
    // The `gltf` crate overflows on a shorter length.
    ensure!(
        stated >= GLB_HEADER_BYTES,
        "its header gives its length as {stated} bytes"
    );
    Glb::from_slice(&bytes[..stated]).context("it is not a valid GLB of version 2")
}

/// The mesh's primitives that have triangles, and their total number of triangles.
fn open_mesh<'a>(buffers: &'a Buffers, mesh_node: &MeshNode) -> Result<(Vec<Primitive<'a>>, u64)> {
    let mut opened = Vec::new();
    let mut triangles = 0_u64;
    for primitive in &buffers.document.meshes[mesh_node.mesh].primitives {
        if let Some(primitive) = Primitive::open(buffers, primitive, mesh_node.node.skin.is_some())?
        {
            triangles = triangles.saturating_add(primitive.triangles);
            // Opening one may decompress it.
            buffers.files.limits.triangles.check(triangles)?;
            opened.push(primitive);
        }
    }
    Ok((opened, triangles))
}

/// The nodes that draw a mesh and are not excluded. The walk keeps its own stack, so that nodes may
/// nest to any depth.
fn mesh_nodes<'a>(document: &'a Document, model: &Model) -> Result<Vec<MeshNode<'a>>> {
    let is_excluded = |name: &Option<String>| {
        name.as_ref()
            .is_some_and(|name| model.exclusions.excludes(name))
    };
    let mut pending: Vec<_> = document
        .roots()?
        .iter()
        .rev()
        .map(|&root| (root, model.transform))
        .collect();
    let mut is_visited = vec![false; document.nodes.len()];
    let mut found = Vec::new();
    while let Some((index, parent)) = pending.pop() {
        let node = item(&document.nodes, index, "node")?;
        let label = node
            .name
            .as_ref()
            .map_or_else(|| format!("node {index}"), |name| format!("node {name:?}"));
        ensure!(
            !is_visited[index.value()],
            "{label} is in a cycle of nodes, or has two parents"
        );
        is_visited[index.value()] = true;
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
            found.push(MeshNode {
                label,
                node,
                mesh: mesh.value(),
                transform,
            });
        }
    }
    Ok(found)
}
