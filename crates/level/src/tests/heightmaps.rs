//! These tests cover the orientation, scale and faults of heightmaps.

use super::{assert_figures, assert_refused, assert_warns, read, read_all, standing_height_m};
use crate::Import;
use crate::triangles::{area_vector, of_geometry};
use png::{BitDepth, ColorType};

/// Three columns and two rows.
const GREYS: [u8; 6] = [0, 51, 102, 153, 204, 255];

fn png([columns, rows]: [u32; 2], colour: ColorType, depth: BitDepth, pixels: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns, rows);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    encoder
        .write_header()
        .unwrap()
        .write_image_data(pixels)
        .unwrap();
    bytes
}

pub(super) fn placed(name: &str, bytes: &[u8], settings: &str) -> Result<Import, String> {
    read_all(&[
        (
            "world.toml",
            format!("version = 1\n[[models]]\nfile = '{name}'\n{settings}").as_bytes(),
        ),
        (name, bytes),
    ])
}

/// The heights of the four corners: left and right at the least z, then at the greatest z.
pub(super) fn corner_heights_m(import: &Import) -> [f64; 4] {
    let min = import.report.min;
    let max = import.report.max;
    [
        [min.x, min.z],
        [max.x, min.z],
        [min.x, max.z],
        [max.x, max.z],
    ]
    .map(|[x, z]| {
        let mut corners = of_geometry(&import.level_data.geometry).flatten();
        corners
            .find(|corner| (corner.x - x).abs() + (corner.z - z).abs() < 1e-3)
            .unwrap()
            .y
    })
}

#[track_caller]
fn assert_corners(result: Result<Import, String>, expected_m: [f64; 4]) {
    let corners_m = corner_heights_m(&result.unwrap());
    assert!(
        corners_m
            .iter()
            .zip(expected_m)
            .all(|(a, b)| (a - b).abs() < 1e-3),
        "{corners_m:?}"
    );
}

#[test]
fn the_top_left_of_the_image_is_at_the_least_x_and_z_in_every_format() {
    let repeated = |times| GREYS.map(|grey| vec![grey; times]).concat();
    let files = [
        (
            "a.png",
            png([3, 2], ColorType::Grayscale, BitDepth::Eight, &GREYS),
            "",
        ),
        (
            "a.PNG",
            png([3, 2], ColorType::Rgba, BitDepth::Eight, &repeated(4)),
            "",
        ),
        (
            "a.png",
            png([3, 2], ColorType::Rgb, BitDepth::Sixteen, &repeated(6)),
            "",
        ),
        ("a.raw", GREYS.to_vec(), ", samples = [3, 2]"),
        ("a.RAW", repeated(2), ", samples = [3, 2]"),
    ];
    for (name, bytes, more) in files {
        let result = placed(
            name,
            &bytes,
            &format!("heightmap = {{ size_m = [40, 30], height_m = 5{more} }}"),
        );
        // The plane rises by 2 m across and 3 m down the image, and a character hovers 2 cm over
        // it.
        assert!(
            (standing_height_m(result.as_ref().unwrap(), [10.0, -7.5]).unwrap() - 2.27).abs()
                < 0.01
        );
        assert_corners(result, [0.0, 2.0, 3.0, 5.0]);
    }
}

#[test]
fn all_sixteen_bits_count_in_either_byte_order() {
    let values = [1_u16, 2, 256, 770];
    let [little, big] =
        [u16::to_le_bytes, u16::to_be_bytes].map(|bytes| values.map(bytes).concat());
    let settings = "[models.heightmap]\nheight_m = 65535\n";
    let expected_m = values.map(f64::from);
    assert_corners(
        placed(
            "a.png",
            &png([2, 2], ColorType::Grayscale, BitDepth::Sixteen, &big),
            settings,
        ),
        expected_m,
    );
    assert_corners(placed("a.r16", &little, settings), expected_m);
    assert_corners(
        placed("a.raw", &big, &format!("{settings}big_endian = true")),
        expected_m,
    );
}

#[test]
fn a_heightmap_can_be_flipped_turned_scaled_and_moved() {
    let image = png([3, 2], ColorType::Grayscale, BitDepth::Eight, &GREYS);
    assert_corners(
        placed(
            "a.png",
            &image,
            "heightmap = { height_m = 5, flip_rows = true }",
        ),
        [3.0, 5.0, 0.0, 2.0],
    );
    let turned = "heightmap.height_m = 5\nrotation_deg = [0, 90, 0]";
    assert_corners(placed("a.png", &image, turned), [2.0, 5.0, 0.0, 3.0]);
    let moved = "heightmap.height_m = 1\nscale = [3, 2, 4]\nposition = [100, 1, 0]";
    assert_figures(
        placed("a.r8", &[255; 9], moved),
        8,
        48.0,
        [97.0, 3.0, -4.0],
        [103.0, 3.0, 4.0],
    );
}

#[test]
fn a_bare_heightmap_has_a_metre_a_sample_and_a_sixteenth_of_its_side_in_height() {
    let result = read("a.raw", [255; 33 * 33]);
    assert_warns(result.as_ref().unwrap(), &["height_m = 2.00"]);
    assert_figures(
        result,
        2 * 32 * 32,
        1024.0,
        [-16.0, 2.0, -16.0],
        [16.0, 2.0, 16.0],
    );
}

#[test]
fn a_bare_heightmap_is_lowered_until_it_is_walkable() {
    let ridges: Vec<u8> = (0..65 * 65)
        .map(|index| if index % 65 % 2 == 0 { 0 } else { 255 })
        .collect();
    let geometry = read("a.raw", ridges).unwrap().level_data.geometry;
    let slopes_deg = of_geometry(&geometry)
        .map(|triangle| area_vector(triangle).normalize().y.acos().to_degrees());
    assert!((slopes_deg.fold(0.0, f64::max) - 30.0).abs() < 0.1);
}

#[test]
fn images_in_one_world_file_have_one_scale_unless_they_set_their_own() {
    let white = |side: u32| {
        png(
            [side; 2],
            ColorType::Grayscale,
            BitDepth::Eight,
            &vec![255; (side * side) as usize],
        )
    };
    let world = b"version = 1
        models = [
            { file = 'large.png' },
            { file = 'small.png', position = [48, 0, 0] },
            { file = 'small.png', position = [500, 0, 0], heightmap.height_m = 9 },
        ]";
    let import = read_all(&[
        ("a.toml", world),
        ("large.png", &white(65)),
        ("small.png", &white(33)),
    ])
    .unwrap();
    let heights_m: Vec<_> = import
        .level_data
        .geometry
        .terrains
        .iter()
        .map(|terrain| terrain.heights_m[0])
        .collect();
    assert_eq!(heights_m, [32.0 / 16.0, 32.0 / 16.0, 9.0]);
}

#[test]
fn a_coloured_image_gets_a_warning() {
    let image = png(
        [2, 2],
        ColorType::Rgb,
        BitDepth::Eight,
        &[9, 9, 200].repeat(4),
    );
    assert_warns(&read("a.png", image).unwrap(), &["not grey"]);
}

#[test]
fn each_fault_is_refused_with_its_cause() {
    let image = png([3, 2], ColorType::Grayscale, BitDepth::Eight, &GREYS);
    for length in 1..image.len() {
        assert_refused(read("a.png", &image[..length]), "truncated");
    }
    assert_refused(
        read(
            "a.png",
            png([6, 1], ColorType::Grayscale, BitDepth::Eight, &GREYS),
        ),
        "at least 2 × 2",
    );
    assert_refused(read("a.raw", [0; 17]), "not a square");
    assert_refused(read("a.r16", [0; 16]), "not a square");
    assert_refused(
        placed("a.raw", &[0; 16], "heightmap.samples = [3, 3]"),
        "not 3 × 3 samples",
    );
    assert_refused(
        placed("a.raw", &[0; 16], "heightmap.size_m = [9, 1, 9]"),
        "two numbers",
    );
    assert_refused(
        placed("a.raw", &[0; 16], "heightmap.size_m = [0, 3]"),
        "positive",
    );
    assert_refused(
        placed("a.raw", &[0; 16], "heightmap.size_m = [70000, 3]"),
        "±32768 m",
    );
}

#[test]
fn a_huge_image_is_refused_by_its_header() {
    let mut header = Vec::new();
    png::Encoder::new(&mut header, 100_000, 100_000)
        .write_header()
        .unwrap();
    assert_refused(read("a.png", header), "100000 × 100000");
}
