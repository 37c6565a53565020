//! `Document` holds the parts of a glTF file that decide its shape. Materials and textures are
//! never parsed, so faults in them do not matter.

use anyhow::{Context, Result, ensure};
use glam::{DAffine3, DMat4, DQuat};
use gltf::json::{self, Index};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use throng_collision::Vec3;

pub(super) const DRACO: &str = "KHR_draco_mesh_compression";
pub(super) const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
const ALSO_READ: [&str; 3] = [DRACO, "KHR_mesh_quantization", "EXT_mesh_gpu_instancing"];
/// An extension with one of these words in its name does not affect the triangles, and is ignored.
const NOT_SHAPE: [&str; 12] = [
    "material",
    "texture",
    "image",
    "light",
    "technique",
    "animation",
    "audio",
    "physics",
    "collider",
    "metadata",
    "xmp",
    "visibility",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document {
    asset: json::Asset,
    scene: Option<Index<Scene>>,
    #[serde(default)]
    scenes: Vec<Scene>,
    #[serde(default)]
    extensions_required: Vec<String>,
    #[serde(default)]
    pub(super) nodes: Vec<Node>,
    #[serde(default)]
    pub(super) meshes: Vec<json::Mesh>,
    #[serde(default)]
    pub(super) skins: Vec<Skin>,
    #[serde(default)]
    pub(super) accessors: Vec<json::Accessor>,
    #[serde(default)]
    pub(super) buffer_views: Vec<json::buffer::View>,
    #[serde(default)]
    pub(super) buffers: Vec<json::Buffer>,
}

#[derive(Deserialize)]
struct Scene {
    #[serde(default)]
    nodes: Vec<Index<Node>>,
}

/// A scene node. The `gltf` crate's own type rounds transforms to `f32`, which is 2 mm at the edge
/// of the world.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    pub(super) name: Option<String>,
    pub(super) mesh: Option<Index<json::Mesh>>,
    pub(super) skin: Option<Index<Skin>>,
    /// Weights for the mesh's morph targets, which override the mesh's own.
    pub(super) weights: Option<Vec<f32>>,
    pub(super) children: Vec<Index<Node>>,
    pub(super) extensions: NodeExtensions,
    matrix: Option<[f64; 16]>,
    translation: Option<Vec3>,
    rotation: Option<DQuat>,
    scale: Option<Vec3>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Skin {
    pub(super) joints: Vec<Index<Node>>,
    pub(super) inverse_bind_matrices: Option<Index<json::Accessor>>,
}

#[derive(Default, Deserialize)]
pub(super) struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub(super) instancing: Option<Instancing>,
}

#[derive(Deserialize)]
pub(super) struct Instancing {
    pub(super) attributes: BTreeMap<String, Index<json::Accessor>>,
}

/// The item at `index`, or an error that names its `kind`.
pub(super) fn item<'a, T>(items: &'a [T], index: Index<T>, kind: &str) -> Result<&'a T> {
    items.get(index.value()).with_context(|| {
        format!(
            "{kind} {index} is out of range: the file has {}",
            items.len()
        )
    })
}

pub(super) fn transform(
    translation: Option<Vec3>,
    rotation: Option<DQuat>,
    scale: Option<Vec3>,
) -> DAffine3 {
    // Stored rotations are rounded, and one that is not of unit length would scale too.
    let rotation = rotation
        .filter(|rotation| rotation.length() != 0.0)
        .map_or(DQuat::IDENTITY, DQuat::normalize);
    DAffine3::from_scale_rotation_translation(
        scale.unwrap_or(Vec3::ONE),
        rotation,
        translation.unwrap_or_default(),
    )
}

/// Turns whole floats into integers, since glTF lets an integer be written as 2.0 or 2e0. The
/// parser bounds the depth of the recursion.
fn restore_integers(json: &mut Value) {
    match json {
        Value::Array(items) => {
            for item in items {
                restore_integers(item);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                restore_integers(member);
            }
        }
        _ => {
            if let Some(whole) = json
                .as_f64()
                .filter(|&number| f64::from(number as u32) == number)
            {
                *json = (whole as u32).into();
            }
        }
    }
}

impl Node {
    pub(super) fn transform(&self) -> DAffine3 {
        match &self.matrix {
            Some(columns) => DAffine3::from_mat4(DMat4::from_cols_array(columns)),
            None => transform(self.translation, self.rotation, self.scale),
        }
    }
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut json = serde_json::from_str(text).map_err(|error| {
            let cause = if error.is_eof() {
                "it is truncated"
            } else {
                "it is not valid JSON"
            };
            anyhow::Error::new(error).context(cause)
        })?;
        restore_integers(&mut json);
        let document: Self =
            serde_path_to_error::deserialize(json).context("it is not valid glTF 2.0")?;
        let version = &document.asset.version;
        ensure!(
            version.split('.').next() == Some("2"),
            "it is glTF {version}, and only version 2 is supported"
        );
        for name in document.extensions_required.iter().map(String::as_str) {
            let is_read = MESHOPT.contains(&name) || ALSO_READ.contains(&name);
            ensure!(
                is_read || NOT_SHAPE.iter().any(|word| name.contains(word)),
                "it needs {name}, which is not supported"
            );
        }
        Ok(document)
    }

    /// The root nodes of the default scene, or else of the first scene.
    pub(super) fn roots(&self) -> Result<&[Index<Node>]> {
        ensure!(
            !self.scenes.is_empty(),
            "it has no scene, and so no triangles"
        );
        Ok(&item(&self.scenes, self.scene.unwrap_or(Index::new(0)), "scene")?.nodes)
    }
}

/// The `length` bytes at `offset`, or an error if they are out of range.
pub(super) fn range(bytes: &[u8], offset: u64, length: u64) -> Result<&[u8]> {
    let end = offset.saturating_add(length);
    let size = bytes.len() as u64;
    ensure!(
        end <= size,
        "it is out of range: it ends at byte {end} of {size}"
    );
    Ok(&bytes[offset as usize..end as usize])
}
