//! `import` turns any supported file into a blueprint that is known to load.

use crate::collector::Collector;
use crate::files::{Files, extension};
use crate::formats;
use crate::model::{Exclusions, Model};
use crate::stats::{Part, Stats};
use crate::world_file::{self, Features};
use crate::{spawn, triangles};
use anyhow::{Context, Result};
use glam::DAffine3;
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use throng_collision::{Geometry, Vec3, WORLD_EXTENT_M};
use throng_movement::{Cache, LevelData, Rules, World, standing_spot};

/// How far the default kill height is below the lowest ground, water or platform: a fall of two
/// seconds.
const KILL_DEPTH_M: f64 = 20.0;

#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    pub level_data: LevelData,
    pub report: Report,
    /// The canonical path of every file that was read.
    pub sources: BTreeSet<PathBuf>,
}

/// Figures for the fixed geometry in world space, as it was read: triangles without area still
/// count.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub triangles: u64,
    #[serde(rename = "area")]
    pub area_m2: f64,
    pub min: Vec3,
    pub max: Vec3,
    /// Likely mistakes, none of which stops the level from loading.
    pub warnings: Vec<String>,
}

/// Reads a glTF, GLB, OBJ, heightmap, world or baked file, to be played under `rules`.
/// An error names the file, and `{:#}` shows its cause.
pub fn import(path: &Path, rules: Rules) -> Result<Import> {
    read(path, rules).with_context(|| path.display().to_string())
}

/// The settings in a baked file. None for a file of any other kind.
pub fn baked_rules(path: &Path) -> Result<Option<Rules>> {
    let files = Files::default();
    let baked = files
        .read(path)
        .and_then(|it| formats::baked(&it, &files.limits));
    let baked = baked.with_context(|| path.display().to_string())?;
    Ok(baked.map(|level_data| level_data.rules))
}

fn read(path: &Path, rules: Rules) -> Result<Import> {
    let files = Files::default();
    let mut warnings = Vec::new();
    let bytes = files.read(path)?;
    let (level_data, parts) = if let Some(baked) = formats::baked(&bytes, &files.limits)? {
        drop(bytes);
        let stats = Stats::of(triangles::of_geometry(&baked.geometry));
        (
            LevelData { rules, ..baked },
            vec![Part {
                label: "the baked level".to_owned(),
                stats,
            }],
        )
    } else {
        let mut collector = Collector::default();
        let features = if extension(path) == "toml" {
            world_file::read(path, &bytes, &files, &mut collector, &mut warnings)?
        } else {
            let model = Model {
                path,
                transform: DAffine3::IDENTITY,
                exclusions: Exclusions::default(),
                heightmap: None,
            };
            warnings = formats::read(&model, bytes, &files, &mut collector)?;
            Features::default()
        };
        let (geometry, parts) = collector.finish();
        (level_data(geometry, features, rules)?, parts)
    };
    let level_data = with_spawn_points(level_data, &parts, &mut warnings)?;

    let mut seen = BTreeSet::new();
    warnings.retain(|warning| seen.insert(warning.clone()));
    let Stats {
        triangles,
        area_m2,
        bounds,
        ..
    } = Stats::of_parts(&parts);
    let report = Report {
        triangles,
        area_m2,
        min: bounds.min,
        max: bounds.max,
        warnings,
    };
    Ok(Import {
        level_data,
        report,
        sources: files.paths.into_inner(),
    })
}

fn level_data(geometry: Geometry, features: Features, rules: Rules) -> Result<LevelData> {
    let Features {
        spawn_points,
        kill_height_m,
        water,
        ladders,
        platforms,
        decks,
        navigation,
    } = features;
    let platform_bottoms = platforms.iter().map(|platform| {
        let pivot_y = platform
            .waypoints
            .iter()
            .map(|waypoint| waypoint.y)
            .fold(f64::INFINITY, f64::min);
        pivot_y + Stats::of(triangles::of_mesh(&platform.mesh)).bounds.min.y
    });
    let bottoms = water
        .iter()
        .map(|water| water.min.y)
        .chain(platform_bottoms);
    let kill_height_m = kill_height_m
        .unwrap_or(bottoms.fold(geometry.checked_bounds()?.min.y, f64::min) - KILL_DEPTH_M);
    Ok(LevelData {
        rules,
        spawn_points,
        kill_height_m,
        water,
        ladders,
        platforms,
        decks,
        navigation,
        geometry,
        ..LevelData::default()
    })
}

/// Loads the level as a zone would, which checks it, and then tries its links, and its spawn points
/// or finds one.
fn with_spawn_points(
    mut level_data: LevelData,
    parts: &[Part],
    warnings: &mut Vec<String>,
) -> Result<LevelData> {
    let bounds = Stats::of_parts(parts).bounds;
    let is_given = !level_data.spawn_points.is_empty();
    if !is_given {
        let over_all_m = (bounds.max.y.max(level_data.kill_height_m) + 1.0).min(WORLD_EXTENT_M);
        level_data
            .spawn_points
            .push(bounds.min.midpoint(bounds.max).with_y(over_all_m));
    }
    // Only the game has its custom modes, and standing needs none.
    let custom_modes = std::mem::take(&mut level_data.custom_modes);
    let world = World::load(&level_data.bake())?;
    level_data.custom_modes = custom_modes;
    warnings.extend(crate::navigation::dangling_link(&world));

    if is_given {
        let mut cache = Cache::default();
        let lift = Vec3::Y * level_data.rules.movement.step_height_m;
        for &point in &level_data.spawn_points {
            let mut stands = |feet: Vec3| {
                standing_spot(
                    &world,
                    &mut cache,
                    feet,
                    (feet.y - bounds.min.y).max(0.0) + 1.0,
                )
                .is_some()
            };
            if !stands(point) && !stands(point + lift) {
                warnings.push(format!(
                    "the spawn point {point:.2} has no walkable ground with head room below it"
                ));
            }
        }
    } else if let Some(feet) = spawn::find(&world, &level_data.geometry) {
        level_data.spawn_points = vec![feet];
    } else if let Some(Part { label, .. }) = parts
        .iter()
        .max_by(|a, b| a.stats.area_m2.total_cmp(&b.stats.area_m2))
    {
        warnings.push(format!(
            "no walkable ground with head room was found on {label} or elsewhere, so characters will start in the air; \
             check the up axis and the scale, or set spawn_points in a world file"
        ));
    }
    Ok(level_data)
}
