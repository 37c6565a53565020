//! Implements `throng level`, which checks a level, bakes it into the file that clients load, finds
//! a path on it, or pushes it.

use crate::level_baker::LevelBaker;
use crate::level_path::{self, PathArgs};
use crate::level_push::{self, ListArgs, PushArgs};
use anyhow::{Context, ensure};
use std::fs::File;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use throng_level::{Import, Report, import};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Measures a level, and warns of likely mistakes
    Check {
        /// A glTF, GLB, OBJ, heightmap, world or baked file
        file: PathBuf,
        /// Prints one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Writes the file that clients load
    Bake {
        /// A glTF, GLB, OBJ, heightmap, world or baked file
        file: PathBuf,
        /// The file to write, such as town.level
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    /// Finds the way that an NPC would take, or says why there is none
    Path(PathArgs),
    /// Changes a level or its settings under running worlds, or adds a level
    Push(PushArgs),
    /// Lists a running cluster's levels, and the versions that can be pushed back
    List(ListArgs),
}

pub(crate) fn run(command: Command, baker: LevelBaker) -> anyhow::Result<()> {
    let rules = baker.rules.clone();
    let summary = match command {
        Command::Check { file, json: true } => json(&import(&file, rules)?)?,
        Command::Check { file, json: false } => table(&import(&file, rules)?),
        Command::Push(args) => return level_push::push(&args, baker),
        Command::List(args) => return level_push::list(&args),
        Command::Path(args) => level_path::run(&args, &baker)?,
        Command::Bake { file, output } => {
            let mut import = import(&file, rules)?;
            import.level_data.custom_modes = baker.mode_names();
            let bytes = bake(&import, &output)
                .with_context(|| format!("cannot write {}", output.display()))?;
            format!(
                "{}\nWrote {} ({bytes} bytes).",
                table(&import),
                output.display()
            )
        }
    };
    Ok(writeln!(stdout(), "{summary}")?)
}

fn json(import: &Import) -> anyhow::Result<String> {
    let level_data = &import.level_data;
    let mut object = serde_json::to_value(&import.report)?;
    object["spawn_points"] = serde_json::to_value(&level_data.spawn_points)?;
    object["kill_height_m"] = level_data.kill_height_m.into();
    object["water"] = level_data.water.len().into();
    object["ladders"] = level_data.ladders.len().into();
    object["links"] = level_data.navigation.links.len().into();
    object["areas"] = level_data.navigation.areas.len().into();
    object["platforms"] = level_data.platforms.len().into();
    object["decks"] = level_data.decks.len().into();
    Ok(object.to_string())
}

fn table(import: &Import) -> String {
    let level_data = &import.level_data;
    let Report {
        triangles,
        area_m2,
        min,
        max,
        warnings,
        ..
    } = &import.report;
    let mut lines = vec![
        format!("triangles     {triangles}"),
        format!("area          {area_m2:.2} m²"),
        format!("min           {min:.3}"),
        format!("max           {max:.3}"),
        format!(
            "spawn points  {}, first at {:.3}",
            level_data.spawn_points.len(),
            level_data.spawn_points[0]
        ),
        format!("kill height   {:.3} m", level_data.kill_height_m),
        format!("water         {}", level_data.water.len()),
        format!("ladders       {}", level_data.ladders.len()),
        format!("platforms     {}", level_data.platforms.len()),
        format!("decks         {}", level_data.decks.len()),
        format!("links         {}", level_data.navigation.links.len()),
        format!("areas         {}", level_data.navigation.areas.len()),
    ];
    for warning in warnings {
        lines.push(format!("warning: {warning}"));
    }
    lines.join("\n")
}

/// Writes the baked level atomically, and returns its size in bytes.
fn bake(import: &Import, output: &Path) -> anyhow::Result<usize> {
    let output = output
        .canonicalize()
        .or_else(|_| std::path::absolute(output))?;
    ensure!(
        !import.sources.contains(&output),
        "the level is read from it"
    );
    ensure!(
        output.is_file() || !output.exists(),
        "it is not a regular file"
    );
    let baked = import.level_data.bake();
    // `make_in` gives the file normal permissions. By default, `tempfile` lets only its owner read.
    let mut file = tempfile::Builder::new()
        .make_in(output.with_file_name(""), |path| File::create_new(path))?;
    file.write_all(&baked)?;
    file.as_file().sync_all()?;
    file.persist(output)?;
    Ok(baked.len())
}
