//! These tests cover glTF scenes, accessors and buffers that must import correctly.

use super::gltf_file::{CORNERS, F32, GltfFile, I16, U8, floats};
use super::{assert_figures, assert_is_the_floor, read, read_all};
use optimesh::{indexcodec, vertexcodec};
use serde_json::{Value, json};
use std::f64::consts::FRAC_1_SQRT_2;

const PRIMITIVE: &str = "/meshes/0/primitives/0";

#[test]
fn a_child_is_scaled_turned_and_moved_by_its_parent() {
    // A quarter turn about +Y takes +X to −Z.
    let rotation = [0.0, FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2];
    let parent = json!({"children": [1], "translation": [0, 3, 0], "rotation": rotation, "scale": [2, 1, 1]});
    let file = GltfFile::floor().with(
        "/nodes",
        json!([parent, {"mesh": 0, "translation": [5, 0, 0]}]),
    );
    assert_figures(file.read(), 2, 200.0, [-5.0, 3.0, -20.0], [5.0, 3.0, 0.0]);
}

#[test]
fn a_mirrored_matrix_is_read_by_columns_and_the_floor_still_faces_up() {
    let file = GltfFile::floor().with(
        "/nodes/0/matrix",
        json!([-2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 2, 3, 1]),
    );
    assert_figures(file.read(), 2, 200.0, [-9.0, 2.0, -2.0], [11.0, 2.0, 8.0]);
    let geometry = file.read().unwrap().level_data.geometry;
    assert!(
        crate::triangles::of_geometry(&geometry)
            .all(|triangle| crate::triangles::area_vector(triangle).y > 0.0)
    );
}

#[test]
fn the_default_scene_is_read_or_else_the_first() {
    let nodes = json!([{"mesh": 0}, {"mesh": 0, "translation": [0, 7, 0]}]);
    let file = GltfFile::floor()
        .with("/nodes", nodes)
        .with("/scenes", json!([{"nodes": [0]}, {"nodes": [1]}, {}]));
    assert_is_the_floor(file.read());
    assert_figures(
        file.with("/scene", json!(1)).read(),
        2,
        100.0,
        [-5.0, 7.0, -5.0],
        [5.0, 7.0, 5.0],
    );
}

#[test]
fn integers_may_be_written_with_a_point_and_extras_may_be_anything() {
    let file = GltfFile::floor()
        .with("/nodes/0/mesh", json!(0.0))
        .with("/accessors/0/count", json!(4.0));
    assert_is_the_floor(file.with("/meshes/0/extras", json!("text")).read());
}

#[test]
fn nodes_nest_to_any_depth() {
    let links = (1..=100_000).map(|child| json!({"children": [child]}));
    assert_is_the_floor(
        GltfFile::floor()
            .with("/nodes", links.chain([json!({"mesh": 0})]).collect())
            .read(),
    );
}

#[test]
fn instances_are_placed_within_their_node() {
    let mut file = GltfFile::floor();
    let translations = file.accessor(&floats(&[[0.0; 3], [20.0, 0.0, 0.0]]), F32, "VEC3", 2);
    let scales = file.accessor(&floats(&[[1.0; 3], [0.5; 3]]), F32, "VEC3", 2);
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": translations, "SCALE": scales}}});
    let file = file
        .with("/nodes/0/extensions", instancing)
        .with("/nodes/0/scale", json!([2, 2, 2]));
    assert_figures(
        file.read(),
        4,
        500.0,
        [-10.0, 0.0, -10.0],
        [45.0, 0.0, 10.0],
    );
}

#[test]
fn strips_and_fans_make_the_same_floor_and_lines_add_nothing() {
    let mut file = GltfFile::floor();
    let strip = file.accessor(&[1, 2, 0, 3], U8, "SCALAR", 4);
    let lines = json!({"attributes": {"POSITION": 0}, "mode": 3});
    for primitive in [json!({"mode": 5, "indices": strip}), json!({"mode": 6})] {
        file = file.with("/meshes/0/primitives", json!([primitive, lines]));
        file = file.with(&format!("{PRIMITIVE}/attributes"), json!({"POSITION": 0}));
        assert_is_the_floor(file.read());
    }
}

#[test]
fn a_sparse_accessor_replaces_the_elements_that_it_names() {
    let mut file = GltfFile::floor();
    let indices = file.view(&[2, 3]);
    let values = file.view(&floats(&[[15.0, 0.0, 5.0], [15.0, 0.0, -5.0]]));
    let indices = json!({"bufferView": indices, "componentType": U8});
    let file = file.with(
        "/accessors/0/sparse",
        json!({"count": 2, "indices": indices, "values": {"bufferView": values}}),
    );
    assert_figures(file.read(), 2, 200.0, [-5.0, 0.0, -5.0], [15.0, 0.0, 5.0]);
}

#[test]
fn quantized_positions_are_normalized_and_may_be_padded() {
    let mut file = GltfFile::floor();
    let padded = CORNERS.iter().flat_map(|&[x, y, z]| [x, y, z, 0.0]);
    let bytes: Vec<_> = padded
        .flat_map(|value| ((value / 5.0 * 32768.0) as i16).to_le_bytes())
        .collect();
    let positions = file.accessor(&bytes, I16, "VEC3", 4);
    let file = file.with(&format!("{PRIMITIVE}/attributes/POSITION"), positions);
    let file = file
        .with("/bufferViews/2/byteStride", json!(8))
        .with("/accessors/2/normalized", json!(true));
    assert_is_the_floor(file.with("/nodes/0/scale", json!([5, 5, 5])).read());
}

pub(super) fn meshopt_floor() -> GltfFile {
    let mut file = GltfFile::floor();
    let mut scratch = [0; 4096];
    let mut compress = |view: usize, encoded: &[u8], mode: &str, count: usize, stride: usize| {
        let source = file.view(encoded).as_u64().unwrap() as usize;
        let mut compression = file.json["bufferViews"][source].clone();
        compression["mode"] = mode.into();
        compression["count"] = count.into();
        compression["byteStride"] = stride.into();
        let extensions = json!({"EXT_meshopt_compression": compression});
        file.json["bufferViews"][view] =
            json!({"buffer": 1, "byteLength": count * stride, "extensions": extensions});
    };
    let length = vertexcodec::encode_vertex_buffer(&mut scratch, &floats(&CORNERS), 4, 12);
    compress(0, &scratch[..length], "ATTRIBUTES", 4, 12);
    let length = indexcodec::encode_index_buffer(&mut scratch, &[0, 1, 2, 0, 2, 3]);
    compress(1, &scratch[..length], "TRIANGLES", 6, 2);
    file.with("/accessors/1/componentType", json!(5123))
        .with("/extensionsRequired", json!(["EXT_meshopt_compression"]))
}

#[test]
fn meshopt_views_are_decompressed() {
    assert_is_the_floor(meshopt_floor().read());
}

#[test]
fn textures_and_materials_do_not_matter_even_when_required() {
    let file = GltfFile::floor().with(
        "/extensionsRequired",
        json!(["EXT_texture_webp", "KHR_materials_unlit"]),
    );
    let file = file
        .with("/images", json!([{"uri": "absent.webp"}]))
        .with("/textures", json!([{"source": "wrong"}]));
    assert_is_the_floor(file.with(&format!("{PRIMITIVE}/material"), json!(9)).read());
}

#[test]
fn a_buffer_is_found_however_its_name_is_spelled() {
    let cases = [
        ("a%20b%E2%9D%A4.bin", "a b❤.bin"),
        ("a b❤.bin", "a b❤.bin"),
        ("100%25.bin", "100%25.bin"),
        ("Data\\FLOOR.BIN", "data/floor.bin"),
    ];
    for (uri, name) in cases {
        let file = GltfFile::floor().with("/buffers/0/uri", uri.into());
        assert_is_the_floor(read_all(&[
            ("level.GLTF", file.json.to_string().as_bytes()),
            (name, &file.buffer),
        ]));
    }
}

#[test]
fn a_data_uri_is_read_from_json_that_windows_saved() {
    // Bytes 0 0 0 0, 0 0 1 0 and 1 0 0 0: three corners with a stride of 4.
    let buffer =
        json!({"byteLength": 12, "uri": "data:application/octet-stream;base64,AAAAAAAAAQABAAAA"});
    let file = GltfFile::floor()
        .with("/buffers", json!([buffer]))
        .with(
            "/bufferViews",
            json!([{"buffer": 0, "byteLength": 12, "byteStride": 4}]),
        )
        .with(
            "/accessors",
            json!([{"bufferView": 0, "componentType": U8, "type": "VEC3", "count": 3}]),
        )
        .with(&format!("{PRIMITIVE}/indices"), Value::Null);
    let text = format!("\u{feff}{:#}\n", file.json).replace('\n', "\r\n");
    assert_figures(read("level.gltf", text), 1, 0.5, [0.0; 3], [1.0, 0.0, 1.0]);
}

#[test]
fn a_node_is_excluded_with_its_children_by_its_name_or_its_meshs() {
    let nodes = json!([
        {"mesh": 0},
        {"name": "Tree.001", "children": [2]},
        {"mesh": 0, "translation": [0, 9, 0]},
        {"mesh": 1, "translation": [0, 5, 0]},
    ]);
    let file = GltfFile::floor()
        .with("/nodes", nodes)
        .with("/scenes/0/nodes", json!([0, 1, 3]));
    let slab = file.json["meshes"][0].clone();
    let meshes = json!([slab, {"name": "Leaves", "primitives": slab["primitives"]}]);
    let world = b"version = 1\nmodels = [{ file = 'a.glb', exclude = ['tree*', 'Leaves'] }]";
    assert_is_the_floor(read_all(&[
        ("world.toml", world),
        ("a.glb", &file.with("/meshes", meshes).glb()),
    ]));
}
