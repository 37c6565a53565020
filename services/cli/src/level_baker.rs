//! Builds baked levels and the director's world definition from the flags and the game's rules.

use crate::flags::{LevelFlags, WorldFlags};
use anyhow::Context;
use std::path::Path;
use throng_director::Definition;
use throng_domain::Layout;
use throng_level::BUILTIN_SIDE_M;
use throng_movement::{CustomModes, LevelData, Rules};

/// What the config file and the game's code add to a level.
pub(crate) struct LevelBaker {
    pub(crate) rules: Rules,
    pub(crate) modes: CustomModes,
}

impl LevelBaker {
    /// `least_side_m` is how large the built-in level must be, unless its size is given.
    pub(crate) fn bake(&self, args: &LevelFlags, least_side_m: u32) -> anyhow::Result<Vec<u8>> {
        let side_m = args
            .builtin_size
            .unwrap_or(least_side_m.max(BUILTIN_SIDE_M));
        let mut level_data = match &args.level {
            Some(path) => self.read_level(path)?,
            None => LevelData {
                rules: self.rules.clone(),
                ..throng_level::builtin(side_m, args.builtin_seed)
            },
        };
        level_data.custom_modes = self.mode_names();
        Ok(level_data.bake())
    }

    pub(crate) fn mode_names(&self) -> Vec<String> {
        self.modes
            .iter()
            .map(|mode| mode.name().to_owned())
            .collect()
    }

    /// Bakes the main level and those of `--levels`. `least_side_m` is as for [`Self::bake`].
    pub(crate) fn define_world(
        &self,
        args: &WorldFlags,
        least_side_m: u32,
    ) -> anyhow::Result<Definition> {
        let layout = Layout {
            zone_size_m: args.zone_size,
            view_radius_m: args.view_radius,
            tick_hz: args.tick_rate,
        };
        let mut definition =
            Definition::new(self.bake(&args.level, least_side_m)?, layout, &self.modes)?;
        for (name, path) in &args.levels {
            let level = LevelFlags {
                level: Some(path.clone()),
                ..args.level
            };
            definition
                .add_level(name, self.bake(&level, 0)?, &self.modes)
                .with_context(|| format!("--levels {name}"))?;
        }
        Ok(definition)
    }

    /// Imports the level at `path`, and logs its warnings.
    fn read_level(&self, path: &Path) -> anyhow::Result<LevelData> {
        let import = throng_level::import(path, self.rules.clone())?;
        for warning in &import.report.warnings {
            tracing::warn!("{}: {warning}", path.display());
        }
        Ok(import.level_data)
    }
}
