//! The `throng` command.

mod args;
mod config;
mod dev;
mod level;
mod loadtest;
mod net;
mod secrets;
mod services;
mod status_line;
mod supervisor;

use args::Command;
use std::process::ExitCode;

fn run() -> anyhow::Result<()> {
    let (cli, rules) = config::parse()?;
    let is_service = matches!(cli.command, Command::Director(_) | Command::Zone(_) | Command::Gateway(_));
    cli.start_logs(if is_service { "info" } else { "warn" })?;
    match cli.command {
        Command::Dev(args) => dev::run(args, rules),
        Command::Keygen => secrets::print_new(),
        Command::Director(args) => services::run_director(args, rules),
        Command::Zone(args) => services::run_zone(args),
        Command::Gateway(args) => services::run_gateway(args),
        Command::Level(command) => level::run(command, rules),
        Command::Loadtest(args) => loadtest::run(args),
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
