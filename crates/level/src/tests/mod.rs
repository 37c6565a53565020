//! These are the importers' tests and their shared helpers. The tests write their own files, and
//! expected figures come from arithmetic.

mod gltf_draco;
mod gltf_errors;
mod gltf_file;
mod gltf_poses;
mod gltf_scenes;
mod heightmaps;
mod obj;
mod public_levels;
mod raw_heightmaps;
mod spawn;
mod world_files;

use crate::{Import, import};
use throng_collision::{Bounds, Mesh, Vec3};
use throng_movement::{Cache, Rules, World, standing_spot};

/// Ten metres square about the origin, facing up.
const FLOOR_OBJ: &str = "o Floor\nv -5 0 -5\nv -5 0 5\nv 5 0 5\nv 5 0 -5\nf 1 2 3 4\n";

/// Writes the files, and imports the first. An error is returned as its whole message.
fn read_all(files: &[(&str, &[u8])]) -> Result<Import, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    let message = |error| format!("{error:#}");
    let result = import(&folder.path().join(files[0].0), Rules::default()).map_err(message);
    if let Err(message) = &result {
        assert!(
            message.contains(files[0].0),
            "the file is not named in: {message}"
        );
    }
    result
}

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Import, String> {
    read_all(&[(name, content.as_ref())])
}

#[track_caller]
fn assert_figures(
    result: Result<Import, String>,
    triangles: u64,
    area_m2: f64,
    min: [f64; 3],
    max: [f64; 3],
) {
    let report = result.unwrap().report;
    assert_eq!(report.triangles, triangles);
    assert!((report.area_m2 - area_m2).abs() < 1e-3, "{report:?}");
    assert!(
        report.min.abs_diff_eq(min.into(), 1e-3) && report.max.abs_diff_eq(max.into(), 1e-3),
        "{report:?}"
    );
}

#[track_caller]
fn assert_is_the_floor(result: Result<Import, String>) {
    assert_figures(result, 2, 100.0, [-5.0, 0.0, -5.0], [5.0, 0.0, 5.0]);
}

#[track_caller]
fn assert_refused(result: Result<Import, String>, cause: &str) {
    let message = result.map(|import| import.report).unwrap_err();
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
}

#[track_caller]
fn assert_warns(import: &Import, words: &[&str]) {
    let warnings = &import.report.warnings;
    assert!(
        warnings
            .iter()
            .any(|warning| words.iter().all(|word| warning.contains(word))),
        "{warnings:?}"
    );
}

/// How high a character stands when it is dropped over `[x, z]`, in the baked level.
fn standing_height_m(import: &Import, [x, z]: [f64; 2]) -> Option<f64> {
    let world = World::load(&import.level_data.bake()).unwrap();
    let Bounds { min, max } = world.bounds();
    standing_spot(
        &world,
        &mut Cache::default(),
        Vec3::new(x, max.y + 1.0, z),
        max.y - min.y + 2.0,
    )
    .map(|feet| feet.y)
}

/// An object of closed boxes, each given by its least and greatest corner.
fn boxes_obj(name: &str, boxes: &[[[f64; 3]; 2]]) -> String {
    let mut mesh = Mesh::default();
    for &[min, max] in boxes {
        mesh.push_box(Bounds {
            min: min.into(),
            max: max.into(),
        });
    }
    let vertices = mesh
        .vertices
        .iter()
        .map(|[x, y, z]| format!("v {x} {y} {z}\n"));
    let faces = mesh
        .triangles
        .iter()
        .map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1));
    std::iter::once(format!("o {name}\n"))
        .chain(vertices)
        .chain(faces)
        .collect()
}
