//! The commands and their flags. `config` gives each flag a variable and a key.

use anyhow::Context;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use std::num::NonZero;
use std::path::PathBuf;
use throng_loadtest::percentage;
use throng_runtime::LogFormat;

pub(crate) const MAX_BOTS: i64 = throng_loadtest::MAX_BOTS as i64;

/// A movement backend for online worlds.
#[derive(Parser)]
#[command(name = "throng", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// A TOML file of settings. A flag beats its variable, and a variable beats the file
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    config: Option<PathBuf>,
    /// A log level, or directives such as warn,throng_zone=debug [default: info for services, otherwise warn]
    #[arg(long, global = true, value_name = "FILTER", help_heading = "General")]
    log: Option<String>,
    /// How logs are written to standard error
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true,
        help_heading = "General"
    )]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Cli {
    pub(crate) fn start_logs(&self, default_filter: &str) -> anyhow::Result<()> {
        let format = match self.log_format {
            Format::Text => LogFormat::Text,
            Format::Json => LogFormat::Json,
        };
        throng_runtime::init_logs(self.log.as_deref().unwrap_or(default_filter), format)
            .context("--log")
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Runs the whole cluster in one process, with no secrets to set
    Dev(Dev),
    /// Prints new values for all the secrets that services and API callers need
    Keygen {
        /// Instead, writes each that is missing from this folder as a file. A variable that is set gives its value
        #[arg(long, value_name = "DIR")]
        folder: Option<PathBuf>,
        /// Instead, adds each that is missing to this Secret in the pod's namespace, and creates that if need be
        #[arg(long, value_name = "NAME", conflicts_with = "folder")]
        kubernetes_secret: Option<String>,
    },
    /// Fails, and says why, unless the service with this --http address is ready
    Ready {
        /// Such as http://127.0.0.1:7780
        url: String,
    },
    /// Runs a director, which defines the world, issues tickets and places zones
    Director(Director),
    /// Runs a zone host, which simulates and replicates characters
    Zone(Zone),
    /// Runs a gateway, which clients connect to
    Gateway(Gateway),
    /// Plays bots against a cluster, and reports what they saw
    Loadtest(Box<crate::loadtest::Loadtest>),
    /// Merges the reports of several generators, or compares two runs
    Report(crate::report::Merge),
    /// Tells how and why a character was corrected lately
    Explain(crate::operator::Explain),
    /// Traces every move of one character for a while
    Trace(crate::operator::Trace),
    /// Checks or bakes a level
    #[command(subcommand)]
    Level(crate::level::Command),
    /// Runs a script of inputs through the movement step, and prints one JSON line per frame
    Simulate(Simulate),
}

#[derive(Args)]
pub(crate) struct Level {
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
pub(crate) struct World {
    #[command(flatten)]
    pub(crate) level: Level,
    /// More levels, that the game can create worlds from, such as arena=arena.glb,cave=cave.obj
    #[arg(long, value_name = "NAME=FILE", value_delimiter = ',', value_parser = named_level)]
    pub(crate) levels: Vec<(String, PathBuf)>,
    /// The side of a zone, in metres
    #[arg(long, value_name = "M", default_value_t = 256.0)]
    pub(crate) zone_size: f64,
    /// How far players see, in metres
    #[arg(long, value_name = "M", default_value_t = 100.0)]
    pub(crate) view_radius: f64,
    /// Ticks a second, and so snapshots a second
    #[arg(long, value_name = "HZ", default_value_t = 20)]
    pub(crate) tick_rate: u32,
}

#[derive(Args)]
#[command(next_help_heading = "Secrets")]
pub(crate) struct SecretFiles {
    /// Holds the value of THRONG_TICKET_KEY
    #[arg(long, value_name = "FILE")]
    pub(crate) ticket_key_file: Option<PathBuf>,
    /// Holds the value of THRONG_CLUSTER_TOKEN
    #[arg(long, value_name = "FILE")]
    pub(crate) cluster_token_file: Option<PathBuf>,
    /// Holds the value of THRONG_API_TOKEN
    #[arg(long, value_name = "FILE")]
    pub(crate) api_token_file: Option<PathBuf>,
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

#[derive(Args)]
pub(crate) struct Dev {
    /// Bots to play in it
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(0..=MAX_BOTS))]
    pub(crate) bots: u32,
    /// Keeps the bots together in the middle of one zone, instead of spreading them out
    #[arg(long)]
    pub(crate) crowd: bool,
    /// Keeps characters in this Redis instead of in memory
    #[arg(long, value_name = "URL")]
    pub(crate) redis: Option<String>,
    /// Where the gateway listens for clients
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    pub(crate) udp: String,
    /// Where clients reach the gateway, if not at --udp
    #[arg(long, value_name = "ADDR")]
    pub(crate) advertise: Option<String>,
    /// Where the gRPC API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    pub(crate) api: String,
    /// Where the console, /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7780")]
    pub(crate) http: String,
    #[command(flatten)]
    pub(crate) sampling: Sampling,
    #[command(flatten)]
    pub(crate) world: World,
    #[command(flatten)]
    pub(crate) secrets: SecretFiles,
    #[command(flatten)]
    pub(crate) redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
}

#[derive(Args)]
pub(crate) struct Director {
    /// The cluster's Redis, such as redis://127.0.0.1:6379
    #[arg(long, value_name = "URL")]
    pub(crate) redis: String,
    /// Where the gRPC API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    pub(crate) api: String,
    /// Where zone hosts reach the director, if not at --api
    #[arg(long, value_name = "ADDR")]
    pub(crate) advertise: Option<String>,
    /// Where the console, /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7780")]
    pub(crate) http: String,
    #[command(flatten)]
    pub(crate) world: World,
    #[command(flatten)]
    pub(crate) secrets: SecretFiles,
    #[command(flatten)]
    pub(crate) redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
}

#[derive(Args)]
pub(crate) struct Zone {
    /// The cluster's Redis, such as redis://127.0.0.1:6379
    #[arg(long, value_name = "URL")]
    pub(crate) redis: String,
    /// Where it listens for gateways and other hosts
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7701")]
    pub(crate) grpc: String,
    /// Where they reach it, if not at --grpc
    #[arg(long, value_name = "ADDR")]
    pub(crate) advertise: Option<String>,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7781")]
    pub(crate) http: String,
    /// Threads that run zones [default: one per core]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZero<u8>>,
    #[command(flatten)]
    pub(crate) secrets: SecretFiles,
    #[command(flatten)]
    pub(crate) redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
}

#[derive(Args)]
pub(crate) struct Gateway {
    /// The cluster's Redis, such as redis://127.0.0.1:6379
    #[arg(long, value_name = "URL")]
    pub(crate) redis: String,
    /// Where it listens for clients
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    pub(crate) udp: String,
    /// Where clients reach it, if not at --udp
    #[arg(long, value_name = "ADDR")]
    pub(crate) advertise: Option<String>,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7782")]
    pub(crate) http: String,
    /// Clients beyond this many are denied, and try the next gateway on their ticket
    #[arg(long, value_name = "N", default_value = "10000")]
    pub(crate) max_players: NonZero<usize>,
    #[command(flatten)]
    pub(crate) sampling: Sampling,
    #[command(flatten)]
    pub(crate) whereabouts: crate::kubernetes::Whereabouts,
    #[command(flatten)]
    pub(crate) secrets: SecretFiles,
    #[command(flatten)]
    pub(crate) redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
}

#[derive(Args)]
pub(crate) struct Simulate {
    #[command(flatten)]
    pub(crate) level: Level,
    /// The inputs as JSON, or what `throng explain --export` wrote
    #[arg(long, value_name = "FILE")]
    pub(crate) script: PathBuf,
}

fn named_level(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, path) = text
        .split_once('=')
        .ok_or("write each level as NAME=FILE")?;
    Ok((throng_movement::plain_name(name.trim()), path.trim().into()))
}

/// `asked`, or else one thread for every `cores_per_thread`.
pub(crate) fn threads(asked: Option<NonZero<u8>>, cores_per_thread: usize) -> NonZero<usize> {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    asked
        .map(NonZero::from)
        .or(NonZero::new(cores / cores_per_thread))
        .unwrap_or(NonZero::<usize>::MIN)
}
