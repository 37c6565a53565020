//! This benchmark runs more players in the simulator than one machine can play in real time, and
//! prints the CPU time of the servers' logic. There are no sockets, no gRPC and no wake-ups, and
//! every server shares one core's caches with all clients.
//!
//!     cargo run --release -p throng-sim --example simulated -- roam PLAYERS
//!     cargo run --release -p throng-sim --example simulated -- crowd PLAYERS ACTORS

use std::time::Duration;
use throng_domain::{Layout, ZoneId};
use throng_level::BUILTIN_SIDE_M;
use throng_loadtest::Area;
use throng_sim::{Cluster, Roamers, Setup};

const PLAYERS_PER_SERVER: usize = 5000;
/// Small runs last longer, so that every figure rests on at least this many player-seconds.
const PLAYER_SECONDS: f64 = 30_000.0;

fn main() {
    let number = |nth| {
        std::env::args()
            .nth(nth)
            .and_then(|text| text.parse::<usize>().ok())
    };
    let players = number(2).expect("usage: simulated roam PLAYERS | crowd PLAYERS ACTORS");
    let actors = number(3);
    let side_m = if actors.is_some() {
        0
    } else {
        (Area::side_m(players, 100.0) * 1.05) as u32
    };
    let level_data = throng_level::builtin(side_m.max(BUILTIN_SIDE_M), 1);
    let layout = Layout {
        zone_size_m: 256.0,
        view_radius_m: 100.0,
        tick_hz: 20,
    };
    let mut cluster = Cluster::new(Setup {
        level_data,
        layout,
        is_benchmark: true,
        max_players: players,
        ..Setup::default()
    });
    for _ in 2..players / PLAYERS_PER_SERVER {
        cluster.start_host();
        cluster.start_gateway();
    }
    if let Some(actors) = actors {
        cluster.split_zone(ZoneId::default(), actors as u32);
    }
    cluster.run(2.0);
    let roam = Area::for_bots(players, &cluster.definition.world, &cluster.definition.info);
    let area = actors.map_or(roam, |_| Area {
        min: [111.5; 2],
        max: [144.5; 2],
    });
    let mut roamers = Roamers::new(area, players as u64, 1);
    for character in 1..=players as u64 {
        let player = roamers.log_in(&mut cluster, character);
        cluster[player].fps = 30;
    }
    roamers.roam(&mut cluster, 1.5);

    let seconds = (PLAYER_SECONDS / players as f64).max(1.0);
    cluster.meter.reset();
    roamers.roam(&mut cluster, seconds);
    let mut ticks: Vec<_> = cluster.meter.ticks.values().flatten().copied().collect();
    ticks.sort_unstable();
    let cost_us = |time: Duration| time.as_secs_f64() * 1e6 / players as f64 / seconds;
    let playing = || {
        cluster
            .players
            .iter()
            .filter(|player| player.client.is_playing())
    };
    let visible: usize = playing().map(|player| player.client.proxies().len()).sum();
    let figures = serde_json::json!({
        "players": playing().count(),
        "visible_mean": visible / players,
        "corrections": cluster.zone_metrics.corrections.total(),
        "actors": cluster.characters_per_actor().len(),
        "actors_us_per_player_s": cost_us(ticks.iter().sum()).round(),
        "routing_us_per_player_s": cost_us(cluster.meter.routing).round(),
        "tick_ms_median": ticks[ticks.len() / 2].as_micros() as f64 / 1e3,
        "tick_ms_max": ticks[ticks.len() - 1].as_micros() as f64 / 1e3,
    });
    println!("{figures}");
}
