//! These tests check that faulty glTF files are refused with their cause, and never panic.

use super::gltf_file::{F32, GltfFile};
use super::gltf_scenes::meshopt_floor;
use super::{assert_refused, read, read_all};
use serde_json::json;

#[test]
fn each_fault_is_refused_with_its_cause() {
    let cases = [
        (
            "/nodes/0/children",
            json!([0]),
            "node \"Floor\" is in a cycle",
        ),
        ("/nodes/0/children", json!([7]), "node 7 is out of range"),
        ("/nodes/0/mesh", json!(1), "mesh 1 is out of range"),
        ("/nodes/0/mesh", json!(0.5), "nodes[0].mesh"),
        ("/scene", json!(1), "scene 1 is out of range"),
        ("/scenes", json!([]), "no triangles"),
        ("/meshes/0/primitives/0/mode", json!(3), "no triangles"),
        ("/nodes/0/scale", json!([0, 0, 0]), "no triangles"),
        ("/accessors/0/count", json!(3), "index 3 is out of range"),
        (
            "/accessors/0/count",
            json!(u64::MAX),
            "accessor 0: it is out of range",
        ),
        ("/accessors/0/type", json!("VEC2"), "3 components"),
        ("/accessors/1/count", json!(5), "whole triangles"),
        (
            "/bufferViews/0/byteOffset",
            json!(u64::MAX),
            "buffer view 0: it is out of range",
        ),
        ("/bufferViews/0/byteStride", json!(4), "only 4 apart"),
        ("/buffers/0/uri", json!("absent.bin"), "absent.bin"),
        ("/buffers/0/uri", json!("."), "not a regular file"),
        (
            "/buffers/0/uri",
            json!("data:;base64,A"),
            "data URI is corrupt",
        ),
        ("/buffers/0/byteLength", json!(1000), "truncated"),
        ("/nodes/0/translation", json!([32_768, 0, 0]), "±32768 m"),
        (
            "/nodes/0/scale",
            json!([1e308, 1, 1]),
            "not a finite number",
        ),
        ("/asset/version", json!("1.0"), "glTF 1.0"),
        (
            "/extensionsRequired",
            json!(["ACME_mesh_zip"]),
            "ACME_mesh_zip",
        ),
    ];
    for (pointer, value, cause) in cases {
        assert_refused(GltfFile::floor().with(pointer, value).read(), cause);
    }
}

#[test]
fn a_position_that_is_not_a_number_is_refused_by_node() {
    let mut file = GltfFile::floor();
    file.buffer[..4].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_refused(
        file.read(),
        "node \"Floor\": the level has a coordinate that is not a finite number",
    );
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_refused() {
    let glb = GltfFile::floor().glb();
    for length in 4..glb.len() {
        assert_refused(read("level.glb", &glb[..length]), "truncated");
    }
    let file = GltfFile::floor().with("/buffers/0/uri", json!("a.bin"));
    let text = file.json.to_string();
    assert_refused(read("level.gltf", &text[..text.len() / 2]), "truncated");
    assert_refused(
        read_all(&[
            ("level.gltf", text.as_bytes()),
            ("a.bin", &file.buffer[..9]),
        ]),
        "(a.bin) is truncated",
    );
}

#[test]
fn no_change_of_one_byte_causes_a_panic() {
    let glb = meshopt_floor().glb();
    for place in 0..glb.len() {
        for byte in [0, b'9', 0xff] {
            let mut changed = glb.clone();
            changed[place] = byte;
            _ = read("level.glb", changed);
        }
    }
}

#[test]
fn instances_past_the_limit_are_refused_before_any_is_placed() {
    let mut file = GltfFile::floor();
    let attributes = json!({"TRANSLATION": file.accessor(&[], F32, "VEC3", 10_000_001)});
    let file = file.with(
        "/nodes/0/extensions",
        json!({"EXT_mesh_gpu_instancing": {"attributes": attributes}}),
    );
    assert_refused(
        file.with("/accessors/2/bufferView", json!(null)).read(),
        "20000002 triangles",
    );
}

#[test]
fn meshopt_data_cannot_claim_more_than_it_could_hold() {
    let count = "/bufferViews/0/extensions/EXT_meshopt_compression/count";
    assert_refused(
        meshopt_floor().with(count, json!(100_000_000)).read(),
        "too short",
    );
}

#[test]
fn deeply_nested_json_does_not_overflow_the_stack() {
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let text = GltfFile::floor()
        .with("/bufferViews/0/extensions", json!({"X": "nested"}))
        .json
        .to_string();
    assert_refused(
        read("level.gltf", text.replace("\"nested\"", &nested)),
        "recursion limit",
    );
}
