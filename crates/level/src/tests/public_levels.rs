//! These tests import public levels, and compare them with the figures from other readers that are
//! listed in the `SOURCES.md` beside the files.

use super::heightmaps::corner_heights_m;
use crate::triangles::{area_vector, of_geometry};
use crate::{Import, import};
use std::path::{Path, PathBuf};
use throng_collision::Vec3;
use throng_movement::{Cache, Mode, Rules, State, World, step};

/// Each file under a heading of `SOURCES.md`, with what is said about it.
fn listed(heading: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder =
        root.join(std::env::var_os("THRONG_TEST_LEVELS").unwrap_or("../shared/levels".into()));
    let sources = std::fs::read_to_string(folder.join("SOURCES.md"))
        .expect("THRONG_TEST_LEVELS names the levels");
    let section = sources
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let entries = section
        .split("\n### ")
        .skip(1)
        .map(|entry| entry.split_once('\n').unwrap());
    let entries: Vec<_> = entries
        .map(|(name, notes)| (folder.join(name), notes.to_owned()))
        .collect();
    assert!(!entries.is_empty());
    entries
}

/// The numbers on the rest of the line that has `marker`.
fn numbers_after(notes: &str, marker: &str) -> Vec<f64> {
    let line = notes
        .split_once(marker)
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .replace(',', "");
    line.split([' ', '[', ']', ';'])
        .filter_map(|word| word.parse().ok())
        .collect()
}

fn read(path: &Path) -> Result<Import, String> {
    import(path, Rules::default()).map_err(|error| format!("{error:#}"))
}

#[test]
#[ignore = "needs the public levels"]
fn models_have_the_listed_triangles_bounds_and_area() {
    for (path, notes) in [listed("Levels"), listed("Importer cases")].concat() {
        let figures = numbers_after(&notes, "- Triangles:");
        let result = read(&path);
        if figures == [0.0] {
            super::assert_refused(result, "no triangles");
        } else {
            let report = result.unwrap().report;
            let is_near =
                |corner: Vec3, listed: &[f64]| corner.abs_diff_eq(Vec3::from_slice(listed), 0.001);
            // The area of a face that is not flat depends on how it is cut.
            let tolerance = if notes.contains("some are not flat") {
                1e-3
            } else {
                1e-6
            };
            let is_area_near =
                (report.area_m2 - figures[7]).abs() <= 0.005 + tolerance * figures[7];
            let are_bounds_near =
                is_near(report.min, &figures[1..]) && is_near(report.max, &figures[4..]);
            assert!(
                report.triangles as f64 == figures[0] && are_bounds_near && is_area_near,
                "{path:?}: {report:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the public levels"]
fn heightmaps_have_the_listed_corners_and_are_mostly_walkable() {
    for (path, notes) in listed("Heightmaps") {
        let import = read(&path).unwrap();
        let [least, greatest, corners @ .., triangles] = &numbers_after(&notes, " values ")[..]
        else {
            panic!("{notes}")
        };
        let metres_per_value = import.report.max.y / greatest;
        assert_eq!((import.report.min.y / metres_per_value).round(), *least);
        assert_eq!(
            corner_heights_m(&import).map(|height_m| (height_m / metres_per_value).round()),
            corners
        );
        assert_eq!(import.report.triangles as f64, *triangles);
        let walkable = of_geometry(&import.level_data.geometry)
            .filter(|&t| area_vector(t).normalize().y >= 0.71);
        assert!(walkable.count() as f64 > 0.95 * triangles, "{path:?}");
    }
}

#[test]
#[ignore = "needs the public levels"]
fn a_character_stands_where_it_starts_in_every_level() {
    for (path, _) in [listed("Levels"), listed("Heightmaps")].concat() {
        let Import {
            level_data, report, ..
        } = read(&path).unwrap();
        assert!(
            report
                .warnings
                .iter()
                .all(|warning| warning.contains("no scale of its own")),
            "{path:?}: {report:?}"
        );
        let world = World::load(&level_data.bake()).unwrap();
        let mut cache = Cache::default();
        let mut state = State::dropped_at(world.spawn_point(0), 0);
        for frame in 1..=20 {
            step(
                &world,
                &mut cache,
                &mut state,
                Default::default(),
                50_000,
                frame * 50_000,
                &[],
            );
        }
        assert!(
            state.mode == Mode::Walking && state.feet.distance(world.spawn_point(0)) < 0.05,
            "{path:?}: {state:?}"
        );
    }
}
