//! Defines the groups of flags that several subcommands share.

use clap::{Args, value_parser};
use std::num::NonZero;
use std::path::PathBuf;
use throng_loadtest::percentage;
use throng_netcode::{MAX_NEAR, MAX_VISIBLE, MIN_VISIBLE};

pub(crate) const MAX_BOTS: i64 = throng_loadtest::MAX_BOTS as i64;

#[derive(Args, Clone)]
pub(crate) struct LevelFlags {
    /// A glTF, GLB, OBJ, heightmap, world or baked file [default: the built-in level]
    #[arg(long, value_name = "FILE")]
    pub(crate) level: Option<PathBuf>,
    /// The side of the built-in level, in metres [default: 2048, or what --bots need]
    #[arg(long, value_name = "M", value_parser = value_parser!(u32).range(256..=8192))]
    pub(crate) builtin_size: Option<u32>,
    /// The seed of the built-in level
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(crate) builtin_seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "World")]
pub(crate) struct WorldFlags {
    #[command(flatten)]
    pub(crate) level: LevelFlags,
    /// More levels, that the game can create worlds from, such as arena=arena.glb,cave=cave.obj
    #[arg(long, value_name = "NAME=FILE", value_delimiter = ',', value_parser = named_level)]
    pub(crate) levels: Vec<(String, PathBuf)>,
    /// The side of a zone, in metres
    #[arg(long, value_name = "M", default_value_t = 256.0)]
    pub(crate) zone_size: f64,
    /// How far players see, in metres
    #[arg(long, value_name = "M", default_value_t = 100.0)]
    pub(crate) view_radius: f64,
    /// The most characters that a player sees, from 16 to 8192. Beyond the nearest 256 they are coarser
    #[arg(long, value_name = "N", default_value_t = MAX_NEAR, value_parser = visible_count)]
    pub(crate) max_visible: u16,
    /// Ticks a second, and so snapshots a second
    #[arg(long, value_name = "HZ", default_value_t = 20)]
    pub(crate) tick_rate: u32,
}

impl WorldFlags {
    /// Each level's name and flags. The main level comes first.
    pub(crate) fn all_levels(&self) -> impl Iterator<Item = (String, LevelFlags)> {
        let named = self.levels.iter().map(|(name, path)| {
            let flags = LevelFlags {
                level: Some(path.clone()),
                ..self.level
            };
            (name.clone(), flags)
        });
        std::iter::once((String::new(), self.level.clone())).chain(named)
    }
}

#[derive(Args)]
pub(crate) struct Sampling {
    /// The share of moves to trace, over OTLP [default: what OTEL_TRACES_SAMPLER says, or 0%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    trace: Option<f64>,
}

impl Sampling {
    pub(crate) fn share(&self) -> anyhow::Result<f64> {
        self.trace.map_or_else(throng_telemetry::sampled_share, Ok)
    }
}

fn named_level(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, path) = text
        .split_once('=')
        .ok_or("write each level as NAME=FILE")?;
    Ok((
        throng_movement::normalize_name(name.trim()),
        path.trim().into(),
    ))
}

pub(crate) fn download_rate(text: &str) -> Result<f64, &'static str> {
    let rate = text
        .parse()
        .ok()
        .filter(|rate| (0.1..=1000.0).contains(rate));
    rate.ok_or("expected a number from 0.1 to 1000")
}

pub(crate) fn visible_count(text: &str) -> Result<u16, String> {
    let count = text.parse().ok();
    count
        .filter(|count| (MIN_VISIBLE..=MAX_VISIBLE).contains(count))
        .ok_or(format!(
            "expected a number from {MIN_VISIBLE} to {MAX_VISIBLE}"
        ))
}

pub(crate) fn thread_count(text: &str) -> Result<NonZero<u8>, &'static str> {
    text.parse().or(Err("expected a number from 1 to 255"))
}

/// The number of threads to run: `asked`, or else one for every `cores_per_thread` cores.
pub(crate) fn threads(asked: Option<NonZero<u8>>, cores_per_thread: usize) -> NonZero<usize> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    asked
        .map(NonZero::from)
        .or(NonZero::new(cores / cores_per_thread))
        .unwrap_or(NonZero::<usize>::MIN)
}
