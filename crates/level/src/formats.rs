//! This file tells which format a model is in, and hands the model to that format's importer.

use crate::collector::Collector;
use crate::files::{Files, extension};
use crate::limits::Limits;
use crate::model::Model;
use crate::{gltf, heightmap, obj, stats, triangles};
use anyhow::{Result, bail, ensure};
use throng_collision::Geometry;
use throng_movement::{LevelData, WorldError};

/// Reads a baked level, or returns none for any other kind of file. Baked files are known by their
/// content, so they may have any name.
pub(crate) fn baked(bytes: &[u8], limits: &Limits) -> Result<Option<LevelData>> {
    let level_data = match LevelData::from_baked(bytes) {
        Err(WorldError::NotBaked) => return Ok(None),
        other => other?,
    };
    let Geometry { meshes, terrains } = &level_data.geometry;
    limits
        .triangles
        .claim(meshes.iter().map(|mesh| mesh.triangles.len() as u64).sum())?;
    limits.samples.claim(
        terrains
            .iter()
            .map(|terrain| terrain.heights_m.len() as u64)
            .sum(),
    )?;
    level_data.geometry.checked_bounds()?;
    Ok(Some(level_data))
}

/// Adds `model` to `collector`, and returns warnings about it.
pub(crate) fn read(
    model: &Model,
    bytes: Vec<u8>,
    files: &Files,
    collector: &mut Collector,
) -> Result<Vec<String>> {
    let first_part = collector.parts.len();
    let mut warnings = Vec::new();
    let extension = extension(model.path);
    let is_heightmap = heightmap::EXTENSIONS.contains(&extension.as_str());
    ensure!(
        is_heightmap || model.heightmap.is_none(),
        "it is not a heightmap, so it takes no `heightmap` table"
    );
    if let Some(LevelData { geometry, .. }) = baked(&bytes, &files.limits)? {
        let triangles = geometry.meshes.iter().flat_map(triangles::of_mesh);
        collector.start_part("the baked level".to_owned());
        collector.add_triangles(model.transform, triangles.map(Ok))?;
        for terrain in geometry.terrains {
            collector.add_terrain(terrain, model.transform, &files.limits)?;
        }
    } else if is_heightmap {
        let settings = model.heightmap.cloned().unwrap_or_default();
        let terrain = heightmap::read(&bytes, &extension, &settings, &files.limits, &mut warnings)?;
        collector.add_terrain(terrain, model.transform, &files.limits)?;
    } else {
        match extension.as_str() {
            "gltf" | "glb" => gltf::read(model, &bytes, files, collector)?,
            "obj" => obj::read(model, bytes, &files.limits, collector, &mut warnings)?,
            "toml" => {
                bail!("a world file cannot place another; bake that one, and place the result")
            }
            _ => bail!(
                "it is not a baked level, and its name ends in none of .gltf, .glb, .obj, .toml, .{}",
                heightmap::EXTENSIONS.join(", .")
            ),
        }
    }
    let parts = &collector.parts[first_part..];
    ensure!(
        parts.iter().any(|part| part.stats.triangles > 0),
        "it has no triangles to collide with"
    );
    ensure!(
        parts.iter().any(|part| part.stats.area_m2 > 0.0),
        "it has no triangles that have any area"
    );
    warnings.extend(stats::likely_mistakes(parts));
    for pattern in model.exclusions.unmatched() {
        warnings.push(format!("\"{pattern}\" in `exclude` matches no name"));
    }
    Ok(warnings)
}
