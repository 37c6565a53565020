//! Measures two baselines for Throng's cost on the `roam` workload, and prints one JSON line.
//! `floor` is the work that no server can avoid, and `replicon` is a comparable library.
//! `docs/performance.md` gives the method.

mod capsule;
mod crowd;
mod distance;
mod floor;
mod level;
mod measure;
mod options;
mod replicon;
mod walk;
mod walker;

use options::Options;
use std::process::ExitCode;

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
