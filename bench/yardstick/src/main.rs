//! Runs the floor or the peer on the `roam` workload, and prints one JSON line. `docs/performance.md` gives the method.

mod capsule;
mod crowd;
mod floor;
mod level;
mod measure;
mod referee;
mod replicon;
mod sweep;
mod walk;

use std::process::ExitCode;

pub struct Options {
    pub players: usize,
    /// Side of a terrain cell, as in Throng's built-in level.
    pub cell_m: f32,
    pub far_half_rate: bool,
}

fn run(command: &str, players: &str) -> Option<serde_json::Value> {
    let players = players
        .parse()
        .ok()
        .filter(|players| (200..=4000).contains(players))?;
    let options = Options {
        players,
        cell_m: 2.0,
        far_half_rate: command == "replicon-half-rate",
    };
    match command {
        "floor" => Some(floor::run(&options)),
        "replicon" | "replicon-half-rate" => Some(replicon::run(&options)),
        _ => None,
    }
}

fn main() -> ExitCode {
    let argument = |nth| std::env::args().nth(nth).unwrap_or_default();
    let Some(report) = run(&argument(1), &argument(2)) else {
        eprintln!("usage: yardstick floor|replicon|replicon-half-rate PLAYERS, from 200 to 4000");
        return ExitCode::from(2);
    };
    println!("{report}");
    ExitCode::SUCCESS
}
