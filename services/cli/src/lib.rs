//! Implements the `throng` command, as a library so that a game can add movement modes to it.
//!
//! `args` lists the subcommands, `config` reads their settings, and `run_command` below calls the
//! module that implements each.

mod api_flags;
mod args;
mod cluster_tls;
mod config;
mod copy_store;
mod dev;
mod flags;
mod keygen;
mod kubernetes;
mod level;
mod level_baker;
mod level_path;
mod level_push;
mod loadtest;
mod net;
mod operator;
mod public_addresses;
mod redis;
mod report;
mod script;
mod secrets;
mod services;
mod simulate;
mod status_line;
mod supervisor;
mod tls;
mod toml_file;
mod web;

use args::Command;
use level_baker::LevelBaker;
use std::process::ExitCode;
use throng_movement::CustomModes;

/// The exit status of a load test or report in which a threshold did not hold.
const THRESHOLD_FAILED: u8 = 3;

fn run(modes: CustomModes) -> anyhow::Result<()> {
    let (cli, rules, origins) = config::parse()?;
    let baker = LevelBaker {
        rules,
        modes,
        config: cli.config.clone(),
    };
    run_command(cli, baker).map_err(|error| origins.explain(error))
}

fn run_command(cli: args::Cli, baker: LevelBaker) -> anyhow::Result<()> {
    let is_service = matches!(
        cli.command,
        Command::Director(_) | Command::Zone(_) | Command::Gateway(_)
    );
    cli.start_logs(if is_service { "info" } else { "warn" })?;
    tls::install_crypto_provider();
    install_tls(&cli.command)?;
    match cli.command {
        Command::Dev(args) => dev::run(args, baker),
        Command::Keygen(args) => keygen::run(args),
        Command::Ready { url } => net::require_ready(&url),
        Command::Director(args) => services::run_director(args, baker),
        Command::Zone(args) => services::run_zone(args, baker.modes),
        Command::Gateway(args) => services::run_gateway(args),
        Command::CopyStore(args) => copy_store::run(args),
        Command::Explain(args) => operator::explain(args),
        Command::Trace(args) => operator::trace(args),
        Command::Level(command) => level::run(command, baker),
        Command::Simulate(args) => simulate::run(args, baker),
        Command::Loadtest(args) => loadtest::run(*args, baker.modes),
        Command::Report(args) => report::run(args),
    }
}

fn install_tls(command: &Command) -> anyhow::Result<()> {
    match command {
        Command::Dev(args) => args.tls.install(),
        Command::Director(args) => args.tls.install().and_then(|()| args.cluster_tls.install()),
        Command::Zone(args) => args.tls.install().and_then(|()| args.cluster_tls.install()),
        Command::Gateway(args) => args
            .tls
            .install()
            .and_then(|()| args.cluster_tls.install(None)),
        Command::Loadtest(args) => args.tls.install(None),
        Command::Explain(args) => args.target.api.tls.install(None),
        Command::Trace(args) => args.target.api.tls.install(None),
        Command::Level(level::Command::Push(args)) => args.api.tls.install(None),
        Command::Level(level::Command::List(args)) => args.api.tls.install(None),
        _ => Ok(()),
    }
}

/// Runs the command that this process was started with. Clients must load the level with the same
/// `modes`.
pub fn main(modes: CustomModes) -> ExitCode {
    match run(modes) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            if error.is::<report::ThresholdFailed>() {
                ExitCode::from(THRESHOLD_FAILED)
            } else {
                ExitCode::FAILURE
            }
        }
    }
}
