//! Defines the `throng` command line: its subcommands and the flags that all of them take.
//!
//! Each subcommand declares its own flags in its own file. Doc comments on flags are the help text.
//! `config` gives each flag a `THRONG_*` variable and a key in the config file.

use crate::copy_store::CopyStoreArgs;
use crate::dev::DevArgs;
use crate::loadtest::LoadtestArgs;
use crate::operator::{ExplainArgs, TraceArgs};
use crate::report::ReportArgs;
use crate::services::{DirectorArgs, GatewayArgs, ZoneArgs};
use crate::simulate::SimulateArgs;
use anyhow::Context;
use clap::{Parser, Subcommand, ValueEnum};
use std::path::PathBuf;
use throng_runtime::LogFormat;

/// A movement backend for online worlds.
#[derive(Parser)]
#[command(name = "throng", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// A TOML file of settings. A flag beats its variable, and a variable beats the file
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    pub(crate) config: Option<PathBuf>,
    /// A log level, or directives such as warn,throng_zone=debug [default: info for services,
    /// otherwise warn]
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
    Dev(DevArgs),
    /// Prints new values for all the secrets that services and API callers need
    Keygen(crate::keygen::KeygenArgs),
    /// Fails, and says why, unless the service with this --http address is ready
    Ready {
        /// Such as http://127.0.0.1:7780
        url: String,
    },
    /// Runs a director, which defines the world, issues tickets and places zones
    Director(DirectorArgs),
    /// Runs a zone host, which simulates and replicates characters
    Zone(ZoneArgs),
    /// Runs a gateway, which clients connect to
    Gateway(GatewayArgs),
    /// Copies the stored data from one Redis into a Redis Cluster, while no service runs
    CopyStore(CopyStoreArgs),
    /// Plays bots against a cluster, and reports what they saw
    Loadtest(Box<LoadtestArgs>),
    /// Merges the reports of several generators, or compares two runs
    Report(ReportArgs),
    /// Tells how and why a character was corrected lately
    Explain(ExplainArgs),
    /// Traces every move of one character for a while
    Trace(TraceArgs),
    /// Checks, bakes or pushes a level
    #[command(subcommand)]
    Level(crate::level::Command),
    /// Runs a script of inputs through the movement step, and prints one JSON line per frame
    Simulate(SimulateArgs),
}
