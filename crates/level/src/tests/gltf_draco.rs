//! These tests cover glTF primitives that are compressed with Draco.

use super::gltf_file::{F32, GltfFile};
use super::{assert_figures, assert_is_the_floor, assert_refused};
use serde_json::json;

/// The floor, from Google's `draco_encoder -cl 7` and `-cl 0`.
const EDGEBREAKER: &[u8] = include_bytes!("fixtures/floor_edgebreaker.drc");
const SEQUENTIAL: &[u8] = include_bytes!("fixtures/floor_sequential.drc");
const EXTENSION: &str = "/meshes/0/primitives/0/extensions/KHR_draco_mesh_compression";

fn with_uncompressed_copy(stream: &[u8]) -> GltfFile {
    let mut file = GltfFile::floor();
    let compression = json!({"bufferView": file.view(stream), "attributes": {"POSITION": 0}});
    file.with(
        "/meshes/0/primitives/0/extensions",
        json!({"KHR_draco_mesh_compression": compression}),
    )
}

fn compressed(stream: &[u8]) -> GltfFile {
    with_uncompressed_copy(stream)
        .with("/extensionsRequired", json!(["KHR_draco_mesh_compression"]))
        .with("/accessors/0/bufferView", json!(null))
        .with("/accessors/1/bufferView", json!(null))
}

#[test]
fn both_methods_are_decoded_and_placed_by_the_node() {
    for stream in [EDGEBREAKER, SEQUENTIAL] {
        assert_is_the_floor(compressed(stream).read());
        let moved = compressed(stream).with("/nodes/0/translation", json!([1, 2, 3]));
        assert_figures(moved.read(), 2, 100.0, [-4.0, 2.0, -2.0], [6.0, 2.0, 8.0]);
    }
}

#[test]
fn an_uncompressed_copy_is_read_instead() {
    let with_copy = with_uncompressed_copy(b"not Draco").read().unwrap();
    assert_eq!(
        with_copy.level_data,
        GltfFile::floor().read().unwrap().level_data
    );
}

#[test]
fn each_fault_is_refused_with_its_cause() {
    assert_refused(
        compressed(b"not Draco").read(),
        "node \"Floor\": its Draco data is corrupt",
    );
    assert_refused(compressed(&EDGEBREAKER[..30]).read(), "truncated");
    let misnumbered =
        compressed(EDGEBREAKER).with(&format!("{EXTENSION}/attributes/POSITION"), json!(5));
    assert_refused(misnumbered.read(), "lacks POSITION");
    assert_refused(
        compressed(EDGEBREAKER)
            .with(&format!("{EXTENSION}/bufferView"), json!(9))
            .read(),
        "out of range",
    );
}

#[test]
fn the_decoder_stops_at_what_is_left_of_the_limit_on_triangles() {
    for stream in [EDGEBREAKER, SEQUENTIAL] {
        let mut file = compressed(stream);
        let attributes = json!({"TRANSLATION": file.accessor(&[], F32, "VEC3", 10_000_000)});
        let nodes = json!([
            {"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}}},
            {"mesh": 1},
        ]);
        let mesh = file.json["meshes"][0].clone();
        let file = file
            .with("/accessors/2/bufferView", json!(null))
            .with("/meshes", json!([mesh, mesh]));
        let file = file
            .with("/nodes", nodes)
            .with("/scenes/0/nodes", json!([0, 1]));
        assert_refused(file.read(), "node 1: its Draco data is past the limit");
    }
}

#[test]
fn no_change_of_one_byte_causes_a_panic() {
    for stream in [EDGEBREAKER, SEQUENTIAL] {
        for place in 0..stream.len() {
            for byte in [0, 0x7f, 0xff] {
                let mut changed = stream.to_vec();
                changed[place] = byte;
                _ = compressed(&changed).read();
            }
        }
    }
}
