//! These tests cover RAW heightmaps, whose layout is inferred from their samples.

use super::heightmaps::placed;
use super::{assert_refused, assert_warns, read};
use crate::Import;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::f64::consts::PI;

/// The height from 0 to 1 at a place whose coordinates run from 0 to 1.
type Ground = fn(f64, f64) -> f64;
type Encoder = fn(f64) -> Vec<u8>;

const HILLS: Ground =
    |x, z| 0.5 + 0.3 * (9.0 * x).sin() * (7.0 * z).cos() + 0.15 * (23.0 * x + 17.0 * z).sin();
const ISLAND: Ground = |x, z| (PI * x).sin().abs() * (PI * z).sin().abs() * HILLS(x, z);
const RAMP: Ground = |x, z| 0.7 * x + 0.3 * z;
const GROUNDS: [Ground; 3] = [HILLS, ISLAND, RAMP];

const U8: Encoder = |height| vec![(height * 255.0).round() as u8];
const U16: Encoder = |height| ((height * 65_535.0).round() as u16).to_le_bytes().into();
const U16_BIG: Encoder = |height| U16(height).into_iter().rev().collect();
const F32: Encoder = |height| (height as f32).to_le_bytes().into();
const F32_BIG: Encoder = |height| (height as f32).to_be_bytes().into();
const RGB: Encoder = |height| U8(height).repeat(3);
const RGBA: Encoder = |height| [RGB(height), vec![255]].concat();

fn heights([columns, rows]: [usize; 2], ground: Ground) -> Vec<f64> {
    let share = |index: usize, count: usize| index as f64 / (count - 1) as f64;
    (0..columns * rows)
        .map(|index| {
            ground(
                share(index % columns, columns),
                share(index / columns, rows),
            )
        })
        .collect()
}

fn encode(heights: &[f64], encoder: Encoder) -> Vec<u8> {
    heights.iter().copied().flat_map(encoder).collect()
}

/// Checks the terrain's heights to within half a step of an 8-bit sample.
#[track_caller]
fn assert_ground(result: Result<Import, String>, rows: usize, heights: &[f64], white_m: f64) {
    let import = result.unwrap();
    let terrain = &import.level_data.geometry.terrains[0];
    assert_eq!(
        [terrain.samples_along_z as usize, terrain.heights_m.len()],
        [rows, heights.len()]
    );
    let columns = heights.len() / rows;
    for (index, height) in heights.iter().enumerate() {
        let read_m = f64::from(terrain.heights_m[index % columns * rows + index / columns]);
        assert!(
            (read_m / white_m - height).abs() < 0.002,
            "sample {index} is {read_m}, not {}",
            height * white_m
        );
    }
}

#[track_caller]
fn assert_square_is_read(heights: &[f64], encoder: Encoder) {
    let result = placed("a.raw", &encode(heights, encoder), "heightmap.height_m = 3");
    assert_ground(result, heights.len().isqrt(), heights, 3.0);
}

#[test]
fn a_square_is_read_whatever_its_type_of_sample() {
    for side in [16, 33, 64] {
        for ground in GROUNDS {
            let heights = heights([side; 2], ground);
            for encoder in [U8, U16, U16_BIG, F32, F32_BIG, RGB, RGBA] {
                assert_square_is_read(&heights, encoder);
            }
        }
    }
}

#[test]
fn another_shape_is_refused_with_the_samples_that_make_it_right() {
    let cases = [
        ([256, 128], U16),
        ([32, 64], U16),
        ([128, 32], U16),
        ([32, 128], U16),
        ([128, 32], U8),
        ([128, 64], U8),
        ([128, 32], U16_BIG),
        ([72, 50], U16),
        ([96, 54], U16),
        ([65, 33], U16),
        ([64, 32], F32),
        ([32, 128], F32),
        ([64, 32], RGBA),
    ];
    for (shape @ [columns, rows], encoder) in cases {
        for ground in GROUNDS {
            let heights = heights(shape, ground);
            let bytes = encode(&heights, encoder);
            let samples = format!("heightmap.samples = [{columns}, {rows}]");
            assert_refused(read("a.raw", &bytes), &samples);
            assert_ground(
                placed(
                    "a.raw",
                    &bytes,
                    &format!("{samples}\nheightmap.height_m = 3"),
                ),
                rows,
                &heights,
                3.0,
            );
        }
    }
}

#[test]
fn flat_stepped_repeating_and_random_squares_are_not_taken_for_other_layouts() {
    let grounds: [Ground; 8] = [
        |_, _| 0.25,
        |x, _| x,
        |_, z| z,
        |x, _| if x < 0.5 { 0.2 } else { 0.9 },
        |_, z| (z * 4.0).floor() / 4.0,
        |x, z| {
            if (x - 0.5).abs().max((z - 0.5).abs()) < 0.2 {
                1.0
            } else {
                0.0
            }
        },
        |x, z| ((x * 7.99).floor() + (z * 7.99).floor()) % 2.0,
        |x, z| 0.5 + 0.4 * (8.0 * PI * x).sin() * (8.0 * PI * z).sin(),
    ];
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for side in [32, 60, 65] {
        let noise = (0..side * side).map(|_| random.random::<f64>()).collect();
        for heights in grounds
            .map(|ground| heights([side; 2], ground))
            .into_iter()
            .chain([noise])
        {
            for encoder in [U8, U16, F32] {
                assert_square_is_read(&heights, encoder);
            }
        }
    }
}

#[test]
fn floats_beyond_one_are_metres() {
    let heights = heights([17; 2], |x, z| 40.0 * HILLS(x, z) - 10.0);
    let bytes = encode(&heights, F32);
    assert_ground(read("a.raw", &bytes), 17, &heights, 1.0);
    assert_ground(read("a.R32", &bytes), 17, &heights, 1.0);
    assert_refused(
        placed("a.raw", &bytes, "heightmap.height_m = 40"),
        "remove `height_m`",
    );
}

#[test]
fn samples_of_an_unknown_type_are_refused_until_it_is_set() {
    let heights = heights([32; 2], HILLS);
    let coloured = encode(&heights, |height| {
        [U8(height), U8(1.0 - height), vec![9, 255]].concat()
    });
    let with_a_hole = [F32(f64::NAN), encode(&heights[1..], F32)].concat();
    let doubles = encode(&heights, |height| height.to_le_bytes().into());
    for bytes in [&coloured, &with_a_hole, &doubles] {
        assert_refused(read("a.raw", bytes), "`heightmap.sample_type`");
    }
    assert_refused(
        placed("a.raw", &coloured, "heightmap.samples = [32, 32]"),
        "`heightmap.sample_type`",
    );
    let result = placed(
        "a.raw",
        &coloured,
        "heightmap = { sample_type = 'rgba8', height_m = 3 }",
    );
    assert_warns(result.as_ref().unwrap(), &["not grey"]);
    assert_ground(result, 32, &heights, 3.0);
    assert_refused(
        read("a.r32", with_a_hole),
        "column 0, row 0 is not a finite number",
    );
}

#[test]
fn settings_are_obeyed_however_the_ground_looks() {
    let bytes = encode(&heights([64, 32], HILLS), U16);
    let as_bytes: Vec<_> = bytes.iter().map(|&byte| f64::from(byte) / 255.0).collect();
    assert_ground(
        placed(
            "a.raw",
            &bytes,
            "heightmap = { samples = [64, 64], height_m = 3 }",
        ),
        64,
        &as_bytes,
        3.0,
    );
    assert_warns(
        &placed("a.raw", &bytes, "heightmap.samples = [32, 64]").unwrap(),
        &["`samples`", "64 × 32"],
    );
}

/// The heights along the seam of two tiles of 33 × 33 floats, on its west and east sides.
fn seam_heights_m(ground: Ground, west_settings: &str) -> [Vec<f32>; 2] {
    let heights = heights([65, 33], ground);
    let tile = |first: usize| {
        heights
            .chunks(65)
            .flat_map(|row| encode(&row[first..first + 33], F32))
            .collect::<Vec<_>>()
    };
    let world = format!(
        "version = 1\n[[models]]\nfile = 'west.r32'\n{west_settings}\n[[models]]\nfile = 'east.r32'\nposition = [32, 0, 0]"
    );
    let import = super::read_all(&[
        ("a.toml", world.as_bytes()),
        ("west.r32", &tile(0)),
        ("east.r32", &tile(32)),
    ]);
    let terrains = import.unwrap().level_data.geometry.terrains;
    [
        terrains[0].heights_m[32 * 33..].to_vec(),
        terrains[1].heights_m[..33].to_vec(),
    ]
}

#[test]
fn tiles_share_the_scale_that_keeps_the_steepest_walkable() {
    // The west is level, and the east rises from black to white within each metre.
    let ridges: Ground = |x, _| {
        if x > 0.5 {
            1.0 - (x * 64.0).round() % 2.0
        } else {
            1.0
        }
    };
    for side in seam_heights_m(ridges, "") {
        assert!(
            side.iter()
                .all(|height_m| (height_m - 30_f32.to_radians().tan()).abs() < 1e-3),
            "{side:?}"
        );
    }
    assert_eq!(
        seam_heights_m(ridges, "heightmap.height_m = 7"),
        [[7.0; 33]; 2]
    );
}

#[test]
fn a_tile_of_lowland_is_in_metres_if_another_is() {
    assert_eq!(
        seam_heights_m(|x, _| 0.5 + 100.0 * (x - 0.5).max(0.0), ""),
        [[0.5; 33]; 2]
    );
}
