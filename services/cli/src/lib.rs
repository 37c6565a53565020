//! The `throng` command, as a library so that a game can build it with movement modes of its own.

mod args;
mod config;
mod dev;
mod kubernetes;
mod level;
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

use args::Command;
use std::process::ExitCode;
use throng_movement::{CustomModes, Rules};

/// What the config file and the game's code add to a level.
struct Game {
    rules: Rules,
    modes: CustomModes,
}

fn run(modes: CustomModes) -> anyhow::Result<()> {
    let (cli, rules, origins) = config::parse()?;
    run_command(cli, Game { rules, modes }).map_err(|error| origins.explain(error))
}

fn run_command(cli: args::Cli, game: Game) -> anyhow::Result<()> {
    let is_service = matches!(
        cli.command,
        Command::Director(_) | Command::Zone(_) | Command::Gateway(_)
    );
    cli.start_logs(if is_service { "info" } else { "warn" })?;
    tls::install(&cli.command)?;
    match cli.command {
        Command::Dev(args) => dev::run(args, game),
        Command::Keygen {
            kubernetes_secret: Some(name),
            ..
        } => kubernetes::fill_secret(&name),
        Command::Keygen { folder, .. } => {
            folder.map_or_else(secrets::print_new, |folder| secrets::fill(&folder))
        }
        Command::Ready { url } => net::require_ready(&url),
        Command::Director(args) => services::run_director(args, game),
        Command::Zone(args) => services::run_zone(args, game.modes),
        Command::Gateway(args) => services::run_gateway(args),
        Command::Explain(args) => operator::explain(args),
        Command::Trace(args) => operator::trace(args),
        Command::Level(command) => level::run(command, game),
        Command::Simulate(args) => simulate::run(args, game),
        Command::Loadtest(args) => loadtest::run(*args, game.modes),
        Command::Report(args) => report::run(args),
    }
}

/// Runs the command that this process was started with. Clients must load the level with the same `modes`.
pub fn main(modes: CustomModes) -> ExitCode {
    match run(modes) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            if error.is::<report::ThresholdFailed>() {
                ExitCode::from(3)
            } else {
                ExitCode::FAILURE
            }
        }
    }
}
