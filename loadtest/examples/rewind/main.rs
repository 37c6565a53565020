//! This example measures rewound shots against a real `throng dev`, and prints a Markdown table. It
//! takes a little over a minute.
//!
//!     cargo build --release && cargo run --release --example rewind -- target/release/throng [SECONDS]
//!
//! Targets go to and fro over a zone border. For each smoothing mode, a shooter stands 20 m from
//! their way and another 80 m. Each aims at the centre of what it draws, and a backend resolves the
//! shot as a game's would.

mod backend;
mod cases;
mod cluster;
mod player;
mod shooting_range;

use anyhow::{Context, ensure};
use backend::Scores;
use cases::{DISTANCES_M, MODES, TARGETS, shooter_id};
use std::time::Duration;

const USAGE: &str = "usage: rewind PATH_OF_THRONG [SECONDS]";
const WANTED_SHARE: f64 = 0.99;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let binary = std::env::args().nth(1).context(USAGE)?;
    let seconds = std::env::args()
        .nth(2)
        .map_or(Ok(70), |text| text.parse())
        .context(USAGE)?;
    let dev = cluster::DevCluster::start(&binary)?;
    let mut api = dev.connect().await?;
    let events = backend::watch(&mut api).await?;
    let players = shooting_range::set_up(&mut api).await?;
    let playing = tokio::task::spawn_blocking(move || {
        shooting_range::play(players, Duration::from_secs(seconds))
    });
    let mut scores = Scores::default();
    tokio::select! {
        played = playing => played??,
        error = backend::resolve_shots(api, events, &mut scores) => return Err(error),
    }
    print_table(&scores)
}

/// Fails unless every case has the wanted share of hits.
fn print_table(scores: &Scores) -> anyhow::Result<()> {
    println!(
        "| Target | Distance | {} |",
        MODES.map(|mode| format!("`{mode:?}`")).join(" | ")
    );
    println!("|---|---|{}", "---|".repeat(MODES.len()));
    let mut least_share: f64 = 1.0;
    let mut fewest_shots = u32::MAX;
    for target in TARGETS {
        for distance_m in DISTANCES_M {
            print!("| {} | {distance_m} m |", target.name);
            for mode in 0..MODES.len() {
                let score = scores
                    .get(&(shooter_id(distance_m, mode), target.id))
                    .copied()
                    .unwrap_or_default();
                let share = f64::from(score.hits) / f64::from(score.shots.max(1));
                print!(" {:.1}%, {:.2} m |", share * 100.0, score.largest_miss_m);
                least_share = least_share.min(share);
                fewest_shots = fewest_shots.min(score.shots);
            }
            println!();
        }
    }
    let shots: u32 = scores.values().map(|score| score.shots).sum();
    let hits: u32 = scores.values().map(|score| score.hits).sum();
    println!("\n{hits} of {shots} shots hit. Each case had at least {fewest_shots}.");
    ensure!(
        least_share >= WANTED_SHARE,
        "some case has under {}% of hits",
        WANTED_SHARE * 100.0
    );
    Ok(())
}
