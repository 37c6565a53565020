//! Implements `throng level path`, which finds one path on a level as `FindPath` would.

use crate::level_baker::LevelBaker;
use anyhow::Context;
use serde_json::{Value, json};
use std::path::PathBuf;
use throng_movement::{Vec3, WORLD_EXTENT_M, World};
use throng_navigation::{Navigator, Path, PathQuery};

#[derive(clap::Args)]
pub(crate) struct PathArgs {
    /// A glTF, GLB, OBJ, heightmap, world or baked file
    file: PathBuf,
    /// Where the feet start
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    from: Vec3,
    /// Where they are to go
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    to: Vec3,
    /// A movement profile from the config file, whose size the path is for
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
}

fn point(text: &str) -> Result<Vec3, String> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok());
    let numbers: Option<Vec<f64>> = numbers.collect();
    let axes = numbers.and_then(|numbers| <[f64; 3]>::try_from(numbers).ok());
    axes.filter(|axes| axes.iter().all(|axis| axis.abs() <= WORLD_EXTENT_M))
        .map(Vec3::from)
        .ok_or(format!(
            "it must be three numbers within ±{WORLD_EXTENT_M}, such as 4,0,-2.5"
        ))
}

/// Returns what to print.
pub(crate) fn run(args: &PathArgs, baker: &LevelBaker) -> anyhow::Result<String> {
    let mut level_data = throng_level::import(&args.file, baker.rules.clone())?.level_data;
    // Paths are the same in any mode.
    level_data.custom_modes.clear();
    let world = World::load(&level_data.bake())?;
    let rules = world.rules();
    let name = args.profile.as_deref().unwrap_or_default();
    let profile = rules.profile_index(name).with_context(|| {
        let names = Vec::from_iter(rules.profiles.keys());
        format!("--profile is {name:?}, but the config file has only {names:?}")
    })?;
    let query = PathQuery::new(profile, args.from, args.to);
    let path = Navigator::default().find_path(&world, 0, &query);
    Ok(if args.json { json(&path) } else { table(&path) })
}

fn json(path: &Path) -> String {
    let links = path
        .links()
        .map(|(point, kind)| json!({"point": point, "kind": kind}));
    let object = json!({
        "points": Vec::from_iter(path.points()),
        "length_m": path.length_m(),
        "is_complete": path.failure.is_none(),
        "reason": path.reason(),
        "links": Value::from_iter(links),
    });
    object.to_string()
}

fn table(path: &Path) -> String {
    let mut lines = vec![format!("start   {:.2}", path.start)];
    for leg in &path.legs {
        lines.push(format!("{:<8}{:.2}", leg.traversal.label(), leg.to));
    }
    let length_m = path.length_m();
    lines.push(match path.failure {
        None => format!("complete, {length_m:.2} m"),
        Some(_) => format!("incomplete after {length_m:.2} m: {}", path.reason()),
    });
    lines.join("\n")
}
