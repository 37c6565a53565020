//! Builds baked levels and the director's world definition from the flags and the game's rules.

use crate::flags::{LevelFlags, WorldFlags};
use anyhow::Context;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use throng_director::Definition;
use throng_domain::Layout;
use throng_level::BUILTIN_SIDE_M;
use throng_movement::{CustomModes, LevelData, Rules};

/// What the config file and the game's code add to a level.
#[derive(Clone)]
pub(crate) struct LevelBaker {
    pub(crate) rules: Rules,
    pub(crate) modes: CustomModes,
    pub(crate) config: Option<PathBuf>,
}

pub(crate) struct ReadLevel {
    pub(crate) data: LevelData,
    /// Every file that was read for it.
    pub(crate) sources: BTreeSet<PathBuf>,
}

impl LevelBaker {
    /// `least_side_m` is how large the built-in level must be, unless its size is given.
    pub(crate) fn read(&self, args: &LevelFlags, least_side_m: u32) -> anyhow::Result<ReadLevel> {
        let side_m = args
            .builtin_size
            .unwrap_or(least_side_m.max(BUILTIN_SIDE_M));
        let mut level = match &args.level {
            Some(path) => self.import(path)?,
            None => ReadLevel {
                data: LevelData {
                    rules: self.rules.clone(),
                    ..throng_level::builtin(side_m, args.builtin_seed)
                },
                sources: BTreeSet::new(),
            },
        };
        level.data.custom_modes = self.mode_names();
        Ok(level)
    }

    /// `least_side_m` is as for [`Self::read`].
    pub(crate) fn bake(&self, args: &LevelFlags, least_side_m: u32) -> anyhow::Result<Vec<u8>> {
        Ok(self.read(args, least_side_m)?.data.bake())
    }

    pub(crate) fn mode_names(&self) -> Vec<String> {
        self.modes
            .iter()
            .map(|mode| mode.name().to_owned())
            .collect()
    }

    /// Reads the main level and those of `--levels`. Also returns the files that each was read from,
    /// in the order of [`WorldFlags::all_levels`]. `least_side_m` is as for [`Self::read`].
    pub(crate) fn define_world(
        &self,
        args: &WorldFlags,
        least_side_m: u32,
    ) -> anyhow::Result<(Definition, Vec<BTreeSet<PathBuf>>)> {
        let layout = Layout {
            zone_size_m: args.zone_size,
            view_radius_m: args.view_radius,
            max_visible: args.max_visible,
            tick_hz: args.tick_rate,
        };
        let main = self.read(&args.level, least_side_m)?;
        let mut definition = Definition::new(main.data, layout, &self.modes)?;
        let mut sources = vec![main.sources];
        for (name, flags) in args.all_levels().skip(1) {
            let level = self.read(&flags, 0)?;
            sources.push(level.sources);
            definition
                .add_level(&name, level.data, &self.modes)
                .with_context(|| format!("--levels {name}"))?;
        }
        Ok((definition, sources))
    }

    /// Imports the level at `path`, and logs its warnings.
    fn import(&self, path: &Path) -> anyhow::Result<ReadLevel> {
        let import = throng_level::import(path, self.rules.clone())?;
        for warning in &import.report.warnings {
            tracing::warn!("{}: {warning}", path.display());
        }
        Ok(ReadLevel {
            data: import.level_data,
            sources: import.sources,
        })
    }
}
