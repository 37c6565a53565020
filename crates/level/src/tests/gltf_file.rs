//! `GltfFile` builds the glTF files that the tests import.

use serde_json::{Value, json};

pub(super) const I16: u32 = 5122;
pub(super) const U8: u32 = 5121;
pub(super) const F32: u32 = 5126;
/// The floor's corners, in the order of a fan.
pub(super) const CORNERS: [[f32; 3]; 4] = [
    [-5.0, 0.0, -5.0],
    [-5.0, 0.0, 5.0],
    [5.0, 0.0, 5.0],
    [5.0, 0.0, -5.0],
];

pub(super) struct GltfFile {
    pub(super) json: Value,
    pub(super) buffer: Vec<u8>,
}

pub(super) fn floats<const N: usize>(elements: &[[f32; N]]) -> Vec<u8> {
    elements
        .as_flattened()
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

impl GltfFile {
    /// Accessor 0 has the positions, and accessor 1 has 8-bit indices.
    pub(super) fn floor() -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"name": "Floor", "mesh": 0}],
            "meshes": [{"name": "Slab", "primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
            "accessors": [],
            "bufferViews": [],
        });
        let mut file = Self {
            json,
            buffer: Vec::new(),
        };
        file.accessor(&floats(&CORNERS), F32, "VEC3", 4);
        file.accessor(&[0, 1, 2, 0, 2, 3], U8, "SCALAR", 6);
        file
    }

    fn push(&mut self, list: &str, item: Value) -> Value {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        json!(list.len() - 1)
    }

    pub(super) fn view(&mut self, bytes: &[u8]) -> Value {
        let view = json!({"buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len()});
        self.buffer.extend(bytes);
        self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{"byteLength": self.buffer.len()}]);
        self.push("bufferViews", view)
    }

    pub(super) fn accessor(
        &mut self,
        bytes: &[u8],
        component: u32,
        kind: &str,
        count: usize,
    ) -> Value {
        let view = self.view(bytes);
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": component, "type": kind, "count": count}),
        )
    }

    /// Sets what a JSON pointer names, whether or not it is there yet.
    pub(super) fn with(mut self, pointer: &str, value: Value) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.json.pointer_mut(parent).unwrap()[key] = value;
        self
    }

    pub(super) fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let [version, total, json_bytes, buffer_bytes] = [
            2,
            28 + json.len() + self.buffer.len(),
            json.len(),
            self.buffer.len(),
        ]
        .map(|n| (n as u32).to_le_bytes());
        [
            &b"glTF"[..],
            &version,
            &total,
            &json_bytes,
            b"JSON",
            &json,
            &buffer_bytes,
            b"BIN\0",
            &self.buffer,
        ]
        .concat()
    }

    pub(super) fn read(&self) -> Result<crate::Import, String> {
        super::read("level.glb", self.glb())
    }
}
