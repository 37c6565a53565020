//! This benchmark runs more players in the simulator than one machine can play in real time. It
//! prints what each player costs: the CPU time of the servers' logic, and the messages and bytes on
//! each kind of link. There are no sockets, no gRPC and no wake-ups, and every server shares one
//! core's caches with all clients.
//!
//!     cargo run --release -p throng-sim --example simulated -- roam 1000
//!     cargo run --release -p throng-sim --example simulated -- roam 100000 --hosts 64
//!     cargo run --release -p throng-sim --example simulated -- crowd 10000 16 --max-visible 5000

use clap::{Parser, Subcommand};
use serde_json::{Value, json};
use std::time::Duration;
use throng_domain::{Layout, ZoneId};
use throng_level::BUILTIN_SIDE_M;
use throng_loadtest::Area;
use throng_sim::{Cluster, Flow, Link, Roamers, Setup, Traffic};

const PLAYERS_PER_HOST: usize = 5000;
/// Small runs last longer, so that every figure rests on at least this many player-seconds.
const PLAYER_SECONDS: f64 = 30_000.0;
/// Events are dropped this often. In a large crowd, everyone's appearing to everyone takes gigabytes.
const STEP_S: f64 = 0.25;
const SIZING_ROWS: [u32; 5] = [1000, 10_000, 50_000, 100_000, 1_000_000];
const CROWD_AREA: Area = Area {
    min: [111.5; 2],
    max: [144.5; 2],
};

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    workload: Workload,
    /// At least 2 [default: one for each 5,000 players]
    #[arg(long, global = true)]
    hosts: Option<usize>,
    /// At least 2 [default: as many as hosts]
    #[arg(long, global = true)]
    gateways: Option<usize>,
    /// The most characters that a player sees
    #[arg(long, global = true, default_value_t = 256)]
    max_visible: u16,
    /// Simulated seconds from the logins to the measurement. Travellers are moved only after 3 s
    #[arg(long, global = true, default_value_t = 6.0)]
    warm_up_s: f64,
    /// Simulated seconds to measure [default: 30,000 player-seconds, and at least 1 s]
    #[arg(long, global = true)]
    seconds: Option<f64>,
}

#[derive(Clone, Copy, Subcommand)]
enum Workload {
    /// Each player sees about 100 others
    Roam { players: usize },
    /// All players are in one zone, which has this many actors
    Crowd { players: usize, actors: u32 },
}

fn main() {
    let arguments = Arguments::parse();
    let (Workload::Roam { players } | Workload::Crowd { players, .. }) = arguments.workload;
    let (mut cluster, area) = start_cluster(&arguments, players);
    let mut roamers = Roamers::new(area, players as u64, 1);
    for character in 1..=players as u64 {
        let player = roamers.log_in(&mut cluster, character);
        cluster[player].fps = 30;
    }
    for _ in 0..(arguments.warm_up_s / STEP_S).round() as u32 {
        roamers.roam(&mut cluster, STEP_S);
        for player in &mut cluster.players {
            player.events = Vec::new();
        }
    }

    let usual_seconds = (PLAYER_SECONDS / players as f64).max(1.0).round();
    let seconds = arguments.seconds.unwrap_or(usual_seconds);
    cluster.meter.reset();
    cluster.take_traffic();
    roamers.roam(&mut cluster, seconds);
    let measured = Measured {
        traffic: cluster.take_traffic(),
        cluster,
        player_seconds: players as f64 * seconds,
    };
    let figures = json!({
        "run": measured.run(),
        "cpu_us_per_player_s": measured.cpu(),
        "between_services_per_player_s": measured.rate(measured.between_services()),
        "links_per_player_s": measured.links(),
        "sizing": SIZING_ROWS.map(|players| measured.sizing(players)),
    });
    println!("{figures:#}");
}

/// Also returns where the players are to roam.
fn start_cluster(arguments: &Arguments, players: usize) -> (Cluster, Area) {
    let side_m = match arguments.workload {
        Workload::Roam { .. } => (Area::side_m(players, 100.0) * 1.05) as u32,
        Workload::Crowd { .. } => 0,
    };
    let mut cluster = Cluster::new(Setup {
        level_data: throng_level::builtin(side_m.max(BUILTIN_SIDE_M), 1),
        layout: Layout {
            zone_size_m: 256.0,
            view_radius_m: 100.0,
            max_visible: arguments.max_visible,
            tick_hz: 20,
        },
        is_benchmark: true,
        max_players: players,
        ..Setup::default()
    });
    let hosts = arguments.hosts.unwrap_or(players / PLAYERS_PER_HOST);
    for _ in cluster.hosts().len()..hosts {
        cluster.start_host();
    }
    for _ in cluster.gateways().len()..arguments.gateways.unwrap_or(hosts) {
        cluster.start_gateway();
    }
    cluster.run(2.0);

    let area = match arguments.workload {
        Workload::Roam { .. } => {
            let definition = &cluster.definition;
            let area = Area::for_bots(players, &definition.world, &definition.info);
            cluster.settle_placement(area);
            area
        }
        Workload::Crowd { actors, .. } => {
            cluster.split_zone(ZoneId::default(), actors);
            CROWD_AREA
        }
    };
    cluster.run(1.0);
    (cluster, area)
}

fn rounded(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    (value * scale).round() / scale
}

struct Measured {
    cluster: Cluster,
    traffic: Traffic,
    player_seconds: f64,
}

impl Measured {
    fn ticks(&self) -> impl Iterator<Item = Duration> {
        self.cluster.meter.ticks.values().flatten().copied()
    }

    fn between_services(&self) -> Flow {
        self.traffic.total(Link::is_between_services)
    }

    /// Shows whether the run was a fair one.
    fn run(&self) -> Value {
        let cluster = &self.cluster;
        let clients = cluster.players.iter().map(|player| &player.client);
        let playing: Vec<_> = clients.filter(|client| client.is_playing()).collect();
        let visible = playing.iter().map(|client| client.proxies().len());
        let on_hosts = cluster.hosts().into_iter();
        let on_gateways = cluster.gateways().into_iter();
        let mut ticks: Vec<_> = self.ticks().collect();
        ticks.sort_unstable();
        json!({
            "players": playing.len(),
            "hosts": on_hosts.len(),
            "gateways": on_gateways.len(),
            "actors": cluster.characters_per_actor().len(),
            "most_on_a_host": on_hosts.map(|id| cluster.characters_on(id)).max(),
            "most_on_a_gateway": on_gateways.map(|id| cluster.sessions_on(id)).max(),
            "visible_mean": visible.clone().sum::<usize>() / playing.len(),
            "visible_least": visible.min(),
            "corrections": cluster.zone_metrics.corrections.total(),
            "tick_ms_median": rounded(ticks[ticks.len() / 2].as_secs_f64() * 1e3, 3),
            "tick_ms_max": rounded(ticks[ticks.len() - 1].as_secs_f64() * 1e3, 3),
        })
    }

    fn cpu(&self) -> Value {
        let meter = &self.cluster.meter;
        let cost_us = |time: Duration| rounded(time.as_secs_f64() * 1e6 / self.player_seconds, 2);
        let actors = self.ticks().sum();
        json!({
            "actors": cost_us(actors),
            "routers": cost_us(meter.routers),
            "gateways": cost_us(meter.gateways),
            "director": cost_us(meter.director),
            "total": cost_us(actors + meter.routers + meter.gateways + meter.director),
        })
    }

    fn rate(&self, flow: Flow) -> Value {
        json!({
            "messages": rounded(flow.messages as f64 / self.player_seconds, 4),
            "bytes": rounded(flow.bytes as f64 / self.player_seconds, 1),
        })
    }

    fn links(&self) -> Value {
        let flows = self.traffic.flows();
        flows
            .map(|(link, flow)| (format!("{link:?}"), self.rate(flow)))
            .collect()
    }

    /// What `players` would need, if each cost what it did in this run.
    fn sizing(&self, players: u32) -> Value {
        let meter = &self.cluster.meter;
        let scale = f64::from(players) / self.player_seconds;
        let cores = |time: Duration| rounded(time.as_secs_f64() * scale, 3);
        let per_s = |flow: Flow| (flow.messages as f64 * scale).round();
        let mbit_s = |flow: Flow| rounded(flow.bytes as f64 * 8e-6 * scale, 1);
        let store = self.traffic.total(Link::is_to_store);
        json!({
            "players": players,
            "gateway_logic_cores": cores(meter.gateways),
            "host_logic_cores": cores(meter.routers + self.ticks().sum::<Duration>()),
            "director_logic_cores": cores(meter.director),
            "between_services_messages_per_s": per_s(self.between_services()),
            "between_services_mbit_s": mbit_s(self.between_services()),
            "store_calls_per_s": per_s(store),
            "store_mbit_s": mbit_s(store),
            "upload_mbit_s": mbit_s(self.traffic.on(Link::ClientToGateway)),
            "download_mbit_s": mbit_s(self.traffic.on(Link::GatewayToClient)),
        })
    }
}
