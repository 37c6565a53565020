//! These tests cover the OBJ importer.

use super::{
    FLOOR_OBJ, assert_figures, assert_is_the_floor, assert_refused, assert_warns, boxes_obj, read,
};
use super::{read_all, standing_height_m};
use throng_collision::Vec3;

#[test]
fn a_concave_face_keeps_its_outline_whichever_corner_comes_first() {
    // A square of 9 m with a notch of 3 × 6 m, and one corner on a straight edge.
    let mut outline = [
        (0, 0),
        (0, 9),
        (3, 9),
        (3, 3),
        (6, 3),
        (6, 9),
        (9, 9),
        (9, 0),
        (4, 0),
    ];
    for _ in 0..outline.len() {
        outline.rotate_left(1);
        let obj = outline.map(|(x, z)| format!("v {x} 0 {z}\n")).concat() + "f 1 2 3 4 5 6 7 8 9";
        assert_figures(read("a.obj", &obj), 7, 63.0, [0.0; 3], [9.0, 0.0, 9.0]);
        assert_eq!(
            standing_height_m(&read("a.obj", &obj).unwrap(), [4.5, 6.0]),
            None
        );
    }
}

#[test]
fn negative_indices_count_back_from_the_latest_vertex() {
    assert_is_the_floor(read(
        "a.obj",
        format!(
            "v 9 9 9\n{}v 8 8 8",
            FLOOR_OBJ.replace("1 2 3 4", "-4 -3 -2 -1")
        ),
    ));
}

#[test]
fn materials_texture_coordinates_and_lines_do_not_matter() {
    let extras = "mtllib absent.mtl\nusemtl\nvt 0.5\nvn nan 0 0\nv 9 9 9 1 0 0 1\nl 1 5\ns off\nf 1/7/7 2//1 3/1 4";
    assert_is_the_floor(read("a.obj", FLOOR_OBJ.replace("f 1 2 3 4", extras)));
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let without_name = FLOOR_OBJ.replace("o Floor\n", "");
    let utf16 = format!("\u{feff}{without_name}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        format!("\u{feff}{without_name}"),
        FLOOR_OBJ.replace('\n', "\r\n"),
        FLOOR_OBJ.replace('\n', "\r"),
        FLOOR_OBJ.replace('\n', " \t\n\n  "),
        FLOOR_OBJ.replace('\n', " # C:\\models\\\n"),
        FLOOR_OBJ.replace(' ', "\t"),
        FLOOR_OBJ.replace("2 3", "2 \\\r\n3"),
        FLOOR_OBJ.to_uppercase(),
    ];
    let latin1 = [b"# caf\xe9\ng r\xe9z\n", without_name.as_bytes()].concat();
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([latin1, utf16])
    {
        assert_is_the_floor(read("a.OBJ", bytes));
    }
}

#[test]
fn vertices_far_apart_and_far_out_are_baked_to_a_tenth_of_a_millimetre() {
    let corners = [-32_000.000_7, 32_000.000_7]
        .map(|at| [[at, 0.0, at], [at, 0.0, at + 3.0], [at + 3.0, 0.0, at]]);
    let vertices: String = corners
        .as_flattened()
        .iter()
        .map(|[x, y, z]| format!("v {x} {y} {z}\n"))
        .collect();
    let geometry = read("a.obj", vertices + "f 1 2 3\nf 4 5 6")
        .unwrap()
        .level_data
        .geometry;
    let baked: Vec<_> = crate::triangles::of_geometry(&geometry).flatten().collect();
    assert_eq!(baked.len(), 6);
    assert!(
        baked
            .iter()
            .zip(corners.as_flattened())
            .all(|(baked, &read)| baked.abs_diff_eq(Vec3::from(read), 1e-4))
    );
}

#[test]
fn triangles_without_area_are_counted_but_not_baked() {
    let import = read("a.obj", format!("{FLOOR_OBJ}f 1 1 2")).unwrap();
    assert_eq!(
        (
            import.report.triangles,
            import.level_data.geometry.meshes[0].triangles.len()
        ),
        (3, 2)
    );
}

#[test]
fn objects_and_groups_are_excluded_by_name() {
    let obj = format!("{FLOOR_OBJ}g Moss\nf 1 2 3\no Tree 1\ng Trunk\nv 0 9 0\nf 1 2 5");
    let world = b"version = 1\nmodels = [{ file = 'a.obj', exclude = ['moss', 'Tree ?', 'Bush'] }]";
    let result = read_all(&[("world.toml", world), ("a.obj", obj.as_bytes())]);
    assert_warns(
        result.as_ref().unwrap(),
        &["a.obj", "\"Bush\"", "matches no name"],
    );
    assert_is_the_floor(result);
}

#[test]
fn a_face_with_fewer_than_three_corners_is_skipped_and_curves_add_nothing() {
    let obj = FLOOR_OBJ.replace("f 1 2 3 4", "f 1 3\nf 1 2 3 4\nf 2/1/1\ncurv 0 1 1 2\nf");
    let result = read("a.obj", obj);
    assert_warns(result.as_ref().unwrap(), &["skipped: 3", "line 6"]);
    assert_is_the_floor(result);
}

#[test]
fn a_group_is_excluded_by_any_of_its_names_or_by_all_as_one() {
    let obj = format!(
        "{FLOOR_OBJ}g old moss # damp\nf 1 2 3\nsurf 0 1 0 1 1 2 3 4\ng tall tree\nf 1 2 3"
    );
    for exclude in ["['old', 'tall tree']", "['moss', 'old', 'tree']"] {
        let world = format!("version = 1\nmodels = [{{ file = 'a.obj', exclude = {exclude} }}]");
        let result = read_all(&[("world.toml", world.as_bytes()), ("a.obj", obj.as_bytes())]);
        assert_eq!(result.as_ref().unwrap().report.warnings, [""; 0]);
        assert_is_the_floor(result);
    }
}

#[test]
fn each_fault_is_refused_with_its_cause() {
    let cases = [
        ("f 1 2 5", "out of range"),
        ("f 0 1 2", "out of range"),
        ("f -5 1 2", "out of range"),
        ("f 1,2,3", "line 7: a face's corners"),
        ("f /1 /2 /3", "line 7: a face's corners"),
        ("f 1 2 //3", "line 7: a face's corners"),
        ("f 1 2 3 /4", "line 7: a face's corners"),
        (
            "cstype bezier\nsurf 0 1 0 1 1 2 3 4\nend",
            "line 8: `surf` is a free-form surface",
        ),
        ("bzp 1 2 3 4", "`bzp`"),
        ("call walls.obj", "`call`"),
        ("f 1 2 \\", "truncated"),
        ("f 1 2 x", "line 7: a face's corners"),
        ("v 1 2", "line 7: a vertex needs three numbers"),
        ("v 1,5 2 3", "line 7: a vertex needs three numbers"),
        (
            "v nan 0 0\nf 1 2 5",
            "object \"Floor\": the level has a coordinate that is not a finite number",
        ),
        ("v 1e999 0 0\nf 1 2 3 4 5", "not a finite number"),
        ("v 0 0 -32769\nf 1 2 5", "±32768 m"),
        (&format!("f{}", " 1".repeat(16_385)), "16385 corners"),
    ];
    for (ending, cause) in cases {
        assert_refused(read("a.obj", format!("{FLOOR_OBJ}{ending}")), cause);
    }
    assert_refused(read("a.obj", "v 0 0 0"), "no triangles");
    assert_refused(read("a.obj", ""), "empty");
    assert_refused(read("a.fbx", FLOOR_OBJ), ".gltf, .glb, .obj");
}

#[test]
fn likely_mistakes_are_named_by_object() {
    let house = |scale: f64, [x, y, z]: [usize; 3]| {
        let boxes = [
            [[-10.0, -0.2, -10.0], [10.0, 0.0, 10.0]],
            [[9.0, 0.0, -10.0], [10.0, 3.0, 10.0]],
        ];
        let boxes = boxes
            .map(|ends| ends.map(|corner| [corner[x], corner[y], corner[z]].map(|at| at * scale)));
        read("a.obj", boxes_obj("House", &boxes)).unwrap()
    };
    assert_eq!(house(1.0, [0, 1, 2]).report.warnings, [""; 0]);
    assert_warns(
        &house(100.0, [0, 1, 2]),
        &["object \"House\"", "centimetres"],
    );
    assert_warns(&house(1.0, [0, 2, 1]), &["object \"House\"", "Z up"]);
    let cliff = read("a.obj", "o Cliff\nv 0 0 0\nv 9 0 0\nv 0 9 1\nf 1 2 3").unwrap();
    assert_warns(&cliff, &["object \"Cliff\"", "no walkable ground"]);
}
