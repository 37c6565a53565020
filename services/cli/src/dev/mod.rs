//! `throng dev`: the real services, over real UDP and gRPC, in one process.

mod hosts;
mod pilot;

use crate::Game;
use crate::args::{self, MAX_BOTS};
use crate::net::{advertised, listen_tcp, listen_udp, local};
use crate::public_addresses::follow_name;
use crate::services::define_world;
use crate::status_line::StatusLine;
use crate::supervisor::Supervisor;
use anyhow::ensure;
use hosts::Hosts;
use std::io::{Write, stdout};
use std::sync::Arc;
use std::time::{Duration, Instant};
use throng_director::Overseer;
use throng_director::console::{self, Access};
use throng_loadtest::{Area, Link, Plan, Scenario};
use throng_runtime::Readiness;
use throng_store::{MemoryStore, Store};

/// Two, so that characters cross between hosts as they do in production.
const ZONE_HOSTS: usize = 2;
/// Below the load tester's, so that both can play at once.
const FIRST_BOT: u64 = 1_000_000;
/// The largest built-in level that `--bots` may call for.
const MAX_SIDE_M: u32 = 8192;
/// How long the cluster may take to start before it says what it is waiting for.
const QUIET_START: Duration = Duration::from_secs(2);

pub(crate) fn run(args: args::Dev, game: Game) -> anyhow::Result<()> {
    let ticket_keys = args.secrets.ticket_key()?.or_random().keys()?;
    let (cluster_tokens, api_token) = (
        args.secrets.cluster_token()?.or_random().tokens()?,
        args.secrets.api_token()?,
    );
    let api_tokens = api_token.tokens()?;
    let traced_share = args.sampling.share()?;
    let mut supervisor = Supervisor::new("throng-dev", traced_share > 0.0)?;
    let memory: Arc<dyn Store> = Arc::new(MemoryStore::default());
    // A Redis connection belongs to the runtime that opened it, so each service gets its own.
    let (redis, redis_flags, store_metrics) = (
        args.redis,
        args.redis_flags,
        throng_store::Metrics::register(&supervisor.registry),
    );
    let store = Arc::new(move || match &redis {
        Some(url) => anyhow::Ok(
            Arc::new(redis_flags.open(url)?.measured(store_metrics.clone())) as Arc<dyn Store>,
        ),
        None => Ok(memory.clone()),
    });

    let (socket, api) = (
        listen_udp("--udp", &args.udp)?,
        listen_tcp("--api", &args.api)?,
    );
    let (http, api_address) = (listen_tcp("--http", &args.http)?, api.local_addr()?);
    ensure!(
        api_token.is_set() || api_address.ip().is_loopback(),
        "--api {} is open to other machines, so THRONG_API_TOKEN must be set; `throng keygen` makes one",
        args.api
    );
    let (udp_address, api_address, http_address) = (
        socket.local_addr()?,
        local(api_address),
        local(http.local_addr()?),
    );
    let public_addresses = follow_name(
        advertised(args.advertise.as_deref(), udp_address, None)?,
        udp_address,
    )?;
    let public_address = public_addresses.borrow()[0];

    let roam_side_m = Area::side_m(args.bots as usize, args.world.view_radius) * 1.05;
    let definition = define_world(&args.world, &game, (roam_side_m as u32).min(MAX_SIDE_M))?;
    let overseer = Overseer::new(definition, cluster_tokens.clone());
    let director = throng_director::Service {
        listener: api,
        address: api_address.to_string(),
        overseer: overseer.clone(),
        ticket_key: ticket_keys[0].clone(),
        api_tokens: api_tokens.clone(),
        store: store()?,
        readiness: throng_director::readiness(),
        metrics: throng_director::Metrics::register(&supervisor.registry),
    };
    supervisor.start_director(director)?;
    let zones = throng_zone::Metrics::register(&supervisor.registry);
    let (tokens, modes, metrics, host_store) = (
        cluster_tokens.clone(),
        game.modes.clone(),
        zones.clone(),
        store.clone(),
    );
    let hosts = Hosts::start(&mut supervisor, ZONE_HOSTS, move || {
        let listener = listen_tcp("a zone host's port", "127.0.0.1:0")?;
        Ok(throng_zone::Service {
            id: rand::random(),
            crash: Default::default(),
            address: listener.local_addr()?.to_string(),
            listener,
            cluster_tokens: tokens.clone(),
            modes: modes.clone(),
            threads: args::threads(None, ZONE_HOSTS),
            store: host_store()?,
            readiness: throng_zone::readiness(),
            metrics: metrics.clone(),
        })
    })?;
    let gateway = throng_gateway::Metrics::register(&supervisor.registry);
    supervisor.start_gateway(throng_gateway::Service {
        socket,
        public_addresses,
        private_address: Box::new(move || Some(local(udp_address))),
        ticket_keys,
        cluster_tokens,
        max_players: 2 * MAX_BOTS as usize,
        // The bots trace their own moves.
        traced_share: if args.bots == 0 { traced_share } else { 0.0 },
        ends_sessions: true,
        store: store()?,
        readiness: throng_gateway::readiness(),
        metrics: gateway.clone(),
    })?;
    let access = Access {
        api_tokens: api_tokens.clone(),
        is_dev: true,
        is_loopback: http.local_addr()?.ip().is_loopback(),
    };
    let dev_calls = hosts.routes().merge(pilot::routes(
        overseer.clone(),
        api_address,
        api_tokens.clone(),
    ));
    supervisor.serve_http(
        http,
        console::routes(overseer.clone(), access, Some(dev_calls)),
    );

    if supervisor
        .until_ending(until_ready(&supervisor.readiness, &overseer))
        .is_some()
    {
        let access = if api_token.is_set() {
            "needs THRONG_API_TOKEN"
        } else {
            "no token needed"
        };
        let scheme = args.tls.scheme();
        _ = writeln!(
            stdout(),
            "Throng is running. Ctrl-C stops it.\n  console  {scheme}://{http_address}/\n  clients  udp://{public_address}\n  API      {scheme}://{api_address}  \
             (gRPC, {access})\n  health   {scheme}://{http_address}  (/healthz, /readyz, /metrics)"
        );
        if args.bots > 0 {
            let scenario = if args.crowd {
                Scenario::Crowd
            } else {
                Scenario::Roam
            };
            let bots = throng_loadtest::Options {
                api: api_address.to_string(),
                api_tokens,
                plan: Plan::steady(
                    scenario,
                    Link::default(),
                    args.bots as usize,
                    Duration::MAX,
                    1,
                ),
                shard: Default::default(),
                start_at: None,
                first_character: FIRST_BOT,
                keep_positions: false,
                has_names: true,
                npcs: 0,
                idle_npcs: 0,
                is_direct: true,
                modes: game.modes,
                threads: args::threads(None, 1),
                tracer: supervisor.registry.tracer("throng-loadtest"),
                traced_share,
            };
            let play = move |stop| {
                crate::loadtest::require_players(
                    &throng_loadtest::run(&bots, &stop, |_| ())?,
                    &stop,
                )
            };
            supervisor.start("load test", play)?;
        }
        supervisor.until_ending(show_status(&gateway, &zones));
    }
    supervisor.finish()?;
    _ = writeln!(stdout(), "Stopped.");
    Ok(())
}

async fn until_ready(services: &[Readiness], overseer: &Overseer) {
    let (started, mut said) = (Instant::now(), String::new());
    while let Some(waiting) = services.iter().find(|service| !service.is_ready()) {
        if started.elapsed() > QUIET_START && said != waiting.explain() {
            said = waiting.explain();
            eprint!("{said}");
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    overseer.until_a_gateway_is_listed().await;
}

async fn show_status(gateway: &throng_gateway::Metrics, zones: &throng_zone::Metrics) {
    let totals = || [zones.moves.get("simulated"), gateway.sent_bytes.get()];
    let (mut line, mut before, mut since) = (StatusLine::new(stdout()), totals(), Instant::now());
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let (now, elapsed_s) = (totals(), since.elapsed().as_secs_f64());
        let [moves_per_s, bytes_per_s] =
            [0, 1].map(|index| (now[index] - before[index]) as f64 / elapsed_s);
        (before, since) = (now, Instant::now());
        line.show(format_args!(
            "{} players | {} zones | {moves_per_s:.0} moves/s | {:.1} MB/s | {} handoffs | {} corrections",
            gateway.players.get(),
            zones.zones.get(),
            bytes_per_s / 1e6,
            gateway.handoffs.get(),
            zones.corrections.total(),
        ));
    }
}
