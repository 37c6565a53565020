//! `throng level`.

use std::path::Path;
use throng_movement::{Blueprint, Rules};

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

pub(crate) fn run(command: Command, _rules: Rules) -> anyhow::Result<()> {
    match command {}
}

/// The level at `path`, under `rules`.
pub(crate) fn read(path: &Path, rules: Rules) -> anyhow::Result<Blueprint> {
    Ok(Blueprint { rules, ..Blueprint::from_baked(&std::fs::read(path)?)? })
}
