//! These tests cover glTF skins and morph targets.

use super::gltf_file::{F32, GltfFile, U8, floats};
use super::{assert_figures, assert_is_the_floor, assert_refused, read_all};
use crate::triangles::{area_vector, of_geometry};
use glam::{Mat4, Quat, Vec3};
use serde_json::{Value, json};

const ATTRIBUTES: &str = "/meshes/0/primitives/0/attributes";

/// The first target lifts the floor by 2 m, and the second moves its far side 10 m along x.
fn with_targets() -> GltfFile {
    let mut file = GltfFile::floor();
    let lift = file.accessor(&floats(&[[0.0, 2.0, 0.0]; 4]), F32, "VEC3", 4);
    let stretch = file.accessor(
        &floats(&[[0.0; 3], [0.0; 3], [10.0, 0.0, 0.0], [10.0, 0.0, 0.0]]),
        F32,
        "VEC3",
        4,
    );
    file.with(
        "/meshes/0/primitives/0/targets",
        json!([{"POSITION": lift}, {"POSITION": stretch}, {"NORMAL": lift}]),
    )
}

/// Node 0 draws the floor, every vertex of which has `weights` for `joints`. Those are nodes 1 and
/// 2.
fn skinned(joints: [Value; 2], weights: [f32; 2]) -> GltfFile {
    let mut file = GltfFile::floor();
    let indices = file.accessor(&[0, 1, 0, 0].repeat(4), U8, "VEC4", 4);
    let weights = file.accessor(
        &floats(&[[weights[0], weights[1], 0.0, 0.0]; 4]),
        F32,
        "VEC4",
        4,
    );
    file.with(
        ATTRIBUTES,
        json!({"POSITION": 0, "JOINTS_0": indices, "WEIGHTS_0": weights}),
    )
    .with(
        "/nodes",
        json!([{"mesh": 0, "skin": 0}, joints[0], joints[1]]),
    )
    .with("/skins", json!([{"joints": [1, 2]}]))
}

fn bound_at(mut file: GltfFile, bind: Mat4) -> GltfFile {
    let matrices = file.accessor(
        &floats(&[bind.inverse().to_cols_array(); 2]),
        F32,
        "MAT4",
        2,
    );
    file.with("/skins/0/inverseBindMatrices", matrices)
}

#[track_caller]
fn assert_is_the_floor_at(file: GltfFile, [x, y, z]: [f64; 3]) {
    assert_figures(
        file.read(),
        2,
        100.0,
        [x - 5.0, y, z - 5.0],
        [x + 5.0, y, z + 5.0],
    );
}

#[test]
fn morph_targets_add_up_by_the_weights_of_the_node_or_else_of_the_mesh() {
    assert_is_the_floor(with_targets().read());
    let weighted = || with_targets().with("/meshes/0/weights", json!([1, 0, 1]));
    assert_is_the_floor_at(weighted(), [0.0, 2.0, 0.0]);
    let nodes = json!([{"mesh": 0}, {"mesh": 0, "weights": [-0.5, 0.25, 0], "scale": [1, 3, 1]}]);
    let file = weighted()
        .with("/nodes", nodes)
        .with("/scenes/0/nodes", json!([0, 1]));
    assert_figures(file.read(), 4, 225.0, [-5.0, -3.0, -5.0], [7.5, 2.0, 5.0]);
}

#[test]
fn a_skinned_mesh_follows_its_joints_and_not_its_own_node() {
    let still = skinned([json!({}), json!({})], [1.0, 0.0]);
    assert_is_the_floor(still.with("/nodes/0/translation", json!([5, 0, 0])).read());
    let chain = || {
        [
            json!({"translation": [4, 0, 0], "children": [2]}),
            json!({"translation": [0, 8, 0]}),
        ]
    };
    assert_is_the_floor_at(skinned(chain(), [0.75, 0.25]), [4.0, 2.0, 0.0]);
    let bind = Mat4::from_translation(Vec3::new(1.0, 0.0, 3.0));
    assert_is_the_floor_at(
        bound_at(skinned(chain(), [0.0, 1.0]), bind),
        [3.0, 8.0, -3.0],
    );
}

#[test]
fn weights_may_be_normalized_integers_in_several_sets() {
    let mut file = skinned([json!({}), json!({"translation": [0, 10, 0]})], [0.8, 0.0]);
    let weights = file.accessor(&[0, 51, 0, 0].repeat(4), U8, "VEC4", 4);
    let file = file
        .with(&format!("{ATTRIBUTES}/JOINTS_1"), json!(2))
        .with(&format!("{ATTRIBUTES}/WEIGHTS_1"), weights);
    assert_is_the_floor_at(
        file.with("/accessors/4/normalized", json!(true)),
        [0.0, 2.0, 0.0],
    );
}

#[test]
fn a_mesh_is_morphed_then_skinned_then_placed_and_a_mirrored_floor_still_faces_up() {
    let mut file = skinned(
        [json!({"name": "Bone", "scale": [-1, 3, 1]}), json!({})],
        [1.0, 0.0],
    );
    let lift = file.accessor(&floats(&[[1.0, 2.0, 0.0]; 4]), F32, "VEC3", 4);
    let file = file.with(
        "/meshes/0/primitives/0/targets",
        json!([{"POSITION": lift}]),
    );
    let file = file
        .with("/meshes/0/weights", json!([1]))
        .with("/scenes/0/nodes", json!([0, 1]));
    let world =
        b"version = 1\nmodels = [{ file = 'a.glb', position = [0, 1, 0], exclude = ['Bone'] }]";
    let result = read_all(&[("world.toml", world), ("a.glb", &file.glb())]);
    assert!(
        of_geometry(&result.as_ref().unwrap().level_data.geometry)
            .all(|triangle| area_vector(triangle).y > 0.0)
    );
    assert_figures(result, 2, 100.0, [-6.0, 7.0, -5.0], [4.0, 7.0, 5.0]);
}

#[test]
fn a_skin_in_its_bind_pose_bakes_to_the_same_bytes_as_no_skin() {
    let bind =
        Mat4::from_rotation_translation(Quat::from_rotation_x(0.7), Vec3::new(0.1, 1.3, -2.7));
    let joint = json!({"matrix": bind.to_cols_array()});
    let file = bound_at(skinned([joint.clone(), joint], [0.3, 0.7]), bind);
    assert_eq!(
        file.read().unwrap().level_data.bake(),
        GltfFile::floor().read().unwrap().level_data.bake()
    );
}

#[test]
fn each_fault_is_refused_with_its_cause() {
    let cases = [
        ("/nodes/0/skin", json!(1), "skin 1 is out of range"),
        ("/skins/0/joints", json!([1]), "joint 1 is out of range"),
        ("/skins/0/joints", json!([1, 9]), "node 9 is out of range"),
        ("/skins/0/inverseBindMatrices", json!(0), "16 components"),
        ("/nodes/1/children", json!([1]), "node 1 is in a cycle"),
        (
            ATTRIBUTES,
            json!({"POSITION": 0, "JOINTS_0": 2}),
            "joints without weights",
        ),
    ];
    for (pointer, value, cause) in cases {
        assert_refused(
            skinned([json!({}), json!({})], [0.5, 0.5])
                .with(pointer, value)
                .read(),
            cause,
        );
    }
    let short = with_targets()
        .with("/meshes/0/weights", json!([1, 0, 0]))
        .with("/accessors/2/count", json!(3));
    assert_refused(short.read(), "a morph target: index 3 is out of range");
}
