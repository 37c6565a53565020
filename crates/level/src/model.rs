//! One file of geometry, whatever its format, and where it goes.

use crate::collector::Collector;
use crate::files::{Files, extension};
use crate::limits::Limits;
use crate::{gltf, heightmap, obj, survey, triangles};
use anyhow::{Result, bail, ensure};
use glam::DAffine3;
use std::cell::Cell;
use std::path::Path;
use throng_collision::Geometry;
use throng_movement::{Blueprint, WorldError};
use wildmatch::WildMatch;

/// Patterns of names to leave out, each with whether it has matched.
#[derive(Default)]
pub(crate) struct Exclusions(Vec<(WildMatch, Cell<bool>)>);

impl Exclusions {
    pub(crate) fn new(patterns: &[String]) -> Self {
        Self(
            patterns
                .iter()
                .map(|pattern| (WildMatch::new_case_insensitive(pattern), Cell::new(false)))
                .collect(),
        )
    }

    pub(crate) fn cover(&self, name: &str) -> bool {
        let matching = self.0.iter().filter(|(pattern, _)| pattern.matches(name));
        matching
            .map(|(_, has_matched)| has_matched.set(true))
            .count()
            > 0
    }
}

pub(crate) struct Model<'a> {
    pub(crate) path: &'a Path,
    pub(crate) transform: DAffine3,
    pub(crate) exclusions: Exclusions,
    /// Only a heightmap may have any.
    pub(crate) heightmap: Option<&'a heightmap::Settings>,
}

/// None if it is some other kind of file. Baked files are known by their content, so they may have any name.
pub(crate) fn baked(bytes: &[u8], limits: &Limits) -> Result<Option<Blueprint>> {
    let blueprint = match Blueprint::from_baked(bytes) {
        Err(WorldError::NotBaked) => return Ok(None),
        other => other?,
    };
    let Geometry { meshes, terrains } = &blueprint.geometry;
    limits
        .triangles
        .claim(meshes.iter().map(|mesh| mesh.triangles.len() as u64).sum())?;
    limits.samples.claim(
        terrains
            .iter()
            .map(|terrain| terrain.heights_m.len() as u64)
            .sum(),
    )?;
    blueprint.geometry.checked_bounds()?;
    Ok(Some(blueprint))
}

impl Model<'_> {
    /// Adds it to `collector`, and returns warnings about it.
    pub(crate) fn read(
        &self,
        bytes: Vec<u8>,
        files: &Files,
        collector: &mut Collector,
    ) -> Result<Vec<String>> {
        let (first_part, mut warnings) = (collector.parts.len(), Vec::new());
        let extension = extension(self.path);
        let is_heightmap = heightmap::EXTENSIONS.contains(&extension.as_str());
        ensure!(
            is_heightmap || self.heightmap.is_none(),
            "it is not a heightmap, so it takes no `heightmap` table"
        );
        if let Some(Blueprint { geometry, .. }) = baked(&bytes, &files.limits)? {
            let triangles = geometry.meshes.iter().flat_map(triangles::of_mesh);
            collector.start_part("the baked level".to_owned());
            collector.add_triangles(self.transform, triangles.map(Ok))?;
            for terrain in geometry.terrains {
                collector.add_terrain(terrain, self.transform, &files.limits)?;
            }
        } else if is_heightmap {
            let settings = self.heightmap.cloned().unwrap_or_default();
            let terrain =
                heightmap::read(&bytes, &extension, &settings, &files.limits, &mut warnings)?;
            collector.add_terrain(terrain, self.transform, &files.limits)?;
        } else {
            match extension.as_str() {
                "gltf" | "glb" => gltf::read(self, &bytes, files, collector)?,
                "obj" => obj::read(self, bytes, &files.limits, collector, &mut warnings)?,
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
            parts.iter().any(|part| part.tally.triangles > 0),
            "it has no triangles to collide with"
        );
        ensure!(
            parts.iter().any(|part| part.tally.area_m2 > 0.0),
            "it has no triangles that have any area"
        );
        warnings.extend(survey::likely_mistakes(parts));
        let unmatched = self
            .exclusions
            .0
            .iter()
            .filter(|(_, has_matched)| !has_matched.get());
        warnings.extend(
            unmatched.map(|(pattern, _)| format!("\"{pattern}\" in `exclude` matches no name")),
        );
        Ok(warnings)
    }
}
