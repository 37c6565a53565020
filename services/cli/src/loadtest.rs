//! Implements `throng loadtest`, which plays bots against a cluster and reports what they saw.

use crate::flags::{self, MAX_BOTS, Sampling};
use crate::report::Outputs;
use crate::secrets::SecretFiles;
use crate::status_line::StatusLine;
use crate::supervisor::Supervisor;
use anyhow::{Context, anyhow, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum, value_parser};
use std::io::stderr;
use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, SystemTime};
use throng_loadtest::{
    Link, Options, Plan, Progress, Report, SIEGE_CHARACTERS, Scenario, Shard, link_time, percentage,
};
use throng_movement::CustomModes;
use throng_netcode::MAX_VISIBLE;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, ValueEnum)]
enum Transport {
    Udp,
    Webtransport,
    Websocket,
}

#[derive(Args)]
pub(crate) struct LoadtestArgs {
    /// The director's gRPC API
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:7700")]
    api: String,
    /// How many bots play, over all shards
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=MAX_BOTS))]
    bots: u32,
    /// How long they are measured, once they have joined
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// roam, crowd, border, churn, platforms, cheaters, game, hunt, melee, pile, bodies, mounts,
    /// ship, siege, or a TOML file that mixes them
    #[arg(long, value_name = "NAME", default_value = "roam")]
    scenario: String,
    /// NPCs that walk about during the run [default: half as many as bots in `game`, twice as many in
    /// `hunt`, enough for 5,000 characters in `siege`, and otherwise none]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=MAX_BOTS))]
    npcs: Option<u32>,
    /// NPCs that stand still
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(0..=MAX_BOTS))]
    idle_npcs: u32,
    /// Balls and crates that stay awake among the bots [default: half as many as bots in `bodies`,
    /// and otherwise none]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=MAX_BOTS))]
    bodies: Option<u32>,
    /// Crates that lie at rest [default: half as many as bots in `bodies`, and otherwise none]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=MAX_BOTS))]
    sleeping_bodies: Option<u32>,
    /// The most characters that each bot asks to see [default: the cluster's limit]
    #[arg(long, value_name = "N", value_parser = flags::visible_count)]
    max_visible: Option<u16>,
    /// What carries the bots' packets
    #[arg(long, value_name = "NAME", default_value = "udp", ignore_case = true)]
    transport: Transport,
    /// A simulated link: none, fibre, wifi or mobile. The next three flags change it
    #[arg(long, value_name = "NAME", default_value = "none", value_parser = Link::named)]
    link: Link,
    /// A simulated round trip, added to the real one
    #[arg(long, value_name = "TIME", value_parser = link_time)]
    rtt: Option<Duration>,
    /// How far each packet's delay strays either way, up to half of --rtt
    #[arg(long, value_name = "TIME", value_parser = link_time)]
    jitter: Option<Duration>,
    /// The share of packets lost in each direction
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    loss: Option<f64>,
    /// Repeats the run with more and more bots, to find the most for which the thresholds hold
    #[arg(long, value_parser = BoolishValueParser::new())]
    find_capacity: bool,
    /// Runs only this generator's part of the bots, such as 2/4
    #[arg(long, value_name = "N/OF", default_value = "1/1")]
    shard: Shard,
    /// Measuring starts no sooner than this UTC time, such as 2030-01-31T18:00:00Z, or @ and Unix
    /// seconds
    #[arg(long, value_name = "TIME", value_parser = start_time)]
    start_at: Option<SystemTime>,
    /// The first bot's character id; the others follow it. A bot whose id belongs to a real
    /// character takes another
    #[arg(long, value_name = "ID", default_value_t = 2_000_000)]
    first_character: u64,
    /// Bots that have played in the last 10 minutes continue where they left, instead of being
    /// spread afresh
    #[arg(long, value_parser = BoolishValueParser::new())]
    keep_positions: bool,
    /// For bots inside the cluster's network: they reach gateways there, and not at their public
    /// addresses
    #[arg(long, value_parser = BoolishValueParser::new())]
    direct: bool,
    /// Decides where bots start and how they steer
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Threads that run bots [default: one per core]
    #[arg(long, value_name = "N", value_parser = flags::thread_count)]
    threads: Option<NonZero<u8>>,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    secrets: SecretFiles,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Trust,
}

fn start_time(text: &str) -> Result<SystemTime, &'static str> {
    let unix = text.strip_prefix('@').and_then(|seconds| {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.parse().ok()?))
    });
    unix.or(humantime::parse_rfc3339_weak(text).ok())
        .ok_or("write a UTC time such as 2030-01-31T18:00:00Z, or @ and Unix seconds")
}

impl LoadtestArgs {
    fn plan(&self) -> anyhow::Result<Plan> {
        let mut link = self.link;
        if let Some(rtt) = self.rtt {
            link.profile.round_trip_us = rtt.as_micros() as u64;
        }
        if let Some(jitter) = self.jitter {
            link.profile.jitter_us = jitter.as_micros() as u64;
        }
        if let Some(loss) = self.loss {
            link.profile.loss = loss;
        }
        let steady = |scenario| {
            let mut plan =
                Plan::steady(scenario, link, self.bots as usize, self.duration, self.seed);
            plan.bodies = self.bodies.map(|count| count as usize);
            plan.sleeping_bodies = self.sleeping_bodies.map(|count| count as usize);
            plan
        };
        let mut plan = match (self.scenario.parse(), Path::new(&self.scenario)) {
            (Ok(scenario), _) => steady(scenario),
            (Err(unknown), path) if path.extension().is_none() && !path.exists() => {
                return Err(anyhow!("--scenario: {unknown}"));
            }
            (Err(_), path) => crate::toml_file::read(path)
                .and_then(|file| steady(Scenario::Roam).amended(file))
                .with_context(|| format!("the scenario file {}", path.display()))?,
        };
        plan.thresholds.extend_from_slice(&self.outputs.threshold);
        let can_search = plan.is_steady() && self.shard == Shard::default();
        ensure!(
            can_search || !self.find_capacity,
            "--find-capacity sets the number of bots itself, so it takes no stages or shards"
        );
        Ok(plan)
    }
}

pub(crate) fn run(args: LoadtestArgs, modes: CustomModes) -> anyhow::Result<()> {
    let plan = args.plan()?;
    let traced_share = args.sampling.share()?;
    args.outputs.check()?;
    let mut supervisor = Supervisor::new("throng-loadtest", traced_share > 0.0)?;
    let default_npcs = match args.scenario.parse() {
        Ok(Scenario::Game) => args.bots / 2,
        Ok(Scenario::Hunt) => args.bots.saturating_mul(2),
        Ok(Scenario::Siege) => SIEGE_CHARACTERS.saturating_sub(args.bots),
        _ => 0,
    };
    let options = Options {
        api: args.api,
        api_tokens: args.secrets.api_token()?.tokens()?,
        plan,
        shard: args.shard,
        start_at: args.start_at,
        first_character: args.first_character,
        keep_positions: args.keep_positions,
        has_names: false,
        npcs: args.npcs.unwrap_or(default_npcs) as usize,
        idle_npcs: args.idle_npcs as usize,
        max_visible: args.max_visible.unwrap_or(MAX_VISIBLE),
        is_direct: args.direct,
        web_transport: match args.transport {
            Transport::Udp => None,
            Transport::Webtransport => Some(throng_web::Transport::WebTransport),
            Transport::Websocket => Some(throng_web::Transport::WebSocket),
        },
        modes,
        threads: flags::threads(args.threads, 1),
        tracer: supervisor.registry.tracer("throng-loadtest"),
        traced_share,
    };
    supervisor.start("load test", move |stop| {
        let mut line = StatusLine::new(stderr());
        let show = |progress: &Progress| line.show(progress);
        let report = if args.find_capacity {
            throng_loadtest::find_capacity(&options, &stop, show)?
        } else {
            throng_loadtest::run(&options, &stop, show)?
        };
        drop(line);
        let written = args.outputs.write(&report, None);
        require_players(&report, &stop)?;
        written
    })?;
    supervisor.finish()
}

/// A run that nobody joined has failed, unless it was stopped first.
pub(crate) fn require_players(report: &Report, stop: &CancellationToken) -> anyhow::Result<()> {
    ensure!(
        report.has_players() || stop.is_cancelled(),
        "no bot could join: {}",
        report.main_failure().unwrap_or("none had time to")
    );
    Ok(())
}
