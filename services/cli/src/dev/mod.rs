//! Implements `throng dev`, which runs the real services in one process, over real UDP and gRPC.

mod console_client;
mod hosts;
mod watch;

use crate::flags::{self, MAX_BOTS, Sampling, WorldFlags};
use crate::level_baker::LevelBaker;
use crate::net::{advertised, listen_tcp, listen_udp, local};
use crate::public_addresses::follow_name;
use crate::secrets::SecretFiles;
use crate::status_line::StatusLine;
use crate::supervisor::Supervisor;
use crate::web::{PublicPlace, WebFlags};
use anyhow::ensure;
use clap::{Args, value_parser};
use hosts::Hosts;
use std::io::{Write, stdout};
use std::sync::Arc;
use std::time::{Duration, Instant};
use throng_director::ClusterView;
use throng_director::console::{self, Access};
use throng_domain::HostId;
use throng_loadtest::{Area, Link, Plan, Scenario};
use throng_runtime::Readiness;
use throng_store::{MemoryStore, Store};
use watch::Watcher;

/// Two, so that characters cross between hosts as they do in production.
const ZONE_HOSTS: usize = 2;
/// The first bot's character id. It is below those of `throng loadtest`, so both can play at once.
const FIRST_BOT: u64 = 1_000_000;
/// The character that the console steers. Like any bot, it takes another id if a real character has
/// this one.
const CONSOLE_CHARACTER: u64 = FIRST_BOT - 1;
/// The largest built-in level that `--bots` may call for.
const MAX_SIDE_M: u32 = 8192;
/// How long the cluster may take to start before it says what it is waiting for.
const QUIET_START: Duration = Duration::from_secs(2);

#[derive(Args)]
pub(crate) struct DevArgs {
    /// Bots to play in it
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(0..=MAX_BOTS))]
    bots: u32,
    /// Keeps the bots together in the middle of one zone, instead of spreading them out
    #[arg(long)]
    crowd: bool,
    /// Pushes a level again whenever its files or the config file are saved
    #[arg(long)]
    watch: bool,
    /// Keeps characters in this Redis instead of in memory
    #[arg(long, value_name = "URL")]
    redis: Option<String>,
    /// Where the gateway listens for clients
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    udp: String,
    /// Where clients reach the gateway, if not at --udp
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// Where the gRPC API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    api: String,
    /// Where the console, /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7780")]
    http: String,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    world: WorldFlags,
    #[command(flatten)]
    web: WebFlags,
    #[command(flatten)]
    secrets: SecretFiles,
    #[command(flatten)]
    redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
}

pub(crate) fn run(args: DevArgs, baker: LevelBaker) -> anyhow::Result<()> {
    let ticket_keys = args.secrets.ticket_key()?.or_random().keys()?;
    let cluster_tokens = args.secrets.cluster_token()?.or_random().tokens()?;
    let api_token = args.secrets.api_token()?;
    let api_tokens = api_token.tokens()?;
    let traced_share = args.sampling.share()?;
    let mut supervisor = Supervisor::new("throng-dev", traced_share > 0.0)?;
    let memory: Arc<dyn Store> = Arc::new(MemoryStore::default());
    let store_metrics = throng_store::Metrics::register(&supervisor.registry);
    // A Redis connection belongs to the runtime that opened it, so each service gets its own.
    let open_store = Arc::new(move || -> anyhow::Result<Arc<dyn Store>> {
        let Some(url) = &args.redis else {
            return Ok(memory.clone());
        };
        let redis = args.redis_flags.open(url)?;
        Ok(Arc::new(redis.measured(store_metrics.clone())))
    });

    let socket = listen_udp("--udp", &args.udp)?;
    let api = listen_tcp("--api", &args.api)?;
    let http = listen_tcp("--http", &args.http)?;
    let api_address = api.local_addr()?;
    ensure!(
        api_token.is_set() || api_address.ip().is_loopback(),
        "--api {} is open to other machines, so THRONG_API_TOKEN must be set; `throng keygen` makes one",
        args.api
    );
    let udp_address = socket.local_addr()?;
    let api_address = local(api_address);
    let http_address = local(http.local_addr()?);
    let advertised = advertised(args.advertise.as_deref(), udp_address, None)?;
    let public_addresses = follow_name(advertised.clone(), udp_address)?;
    let public = PublicPlace {
        udp: Some(advertised),
        ..PublicPlace::default()
    };
    let web = args.web.open(udp_address, &public)?;
    let takes_browsers = !web.access.is_empty();
    let public_address = public_addresses.borrow()[0];

    let roam_side_m = Area::side_m(args.bots as usize, args.world.view_radius) * 1.05;
    let least_side_m = (roam_side_m as u32).min(MAX_SIDE_M);
    let (definition, sources) = baker.define_world(&args.world, least_side_m)?;
    let watcher = args
        .watch
        .then(|| Watcher::new(&baker, &args.world, least_side_m, sources))
        .transpose()?;
    let cluster_view = ClusterView::new(definition.layout, cluster_tokens.clone());
    let director = throng_director::Service {
        listener: api,
        cluster_listener: None,
        address: api_address.to_string(),
        view: cluster_view.clone(),
        definition,
        modes: baker.modes.clone(),
        ticket_key: ticket_keys[0].clone(),
        api_tokens: api_tokens.clone(),
        store: open_store()?,
        readiness: throng_director::readiness(),
        metrics: throng_director::Metrics::register(&supervisor.registry),
    };
    supervisor.start_director(director)?;

    let zones = throng_zone::Metrics::register(&supervisor.registry);
    let tokens = cluster_tokens.clone();
    let modes = baker.modes.clone();
    let metrics = zones.clone();
    let open_host_store = open_store.clone();
    let hosts = Hosts::start(&mut supervisor, ZONE_HOSTS, move || {
        let listener = listen_tcp("a zone host's port", "127.0.0.1:0")?;
        Ok(throng_zone::Service {
            id: HostId(rand::random()),
            crash: Default::default(),
            address: listener.local_addr()?.to_string(),
            listener,
            cluster_tokens: tokens.clone(),
            modes: modes.clone(),
            threads: flags::threads(None, ZONE_HOSTS),
            store: open_host_store()?,
            readiness: throng_zone::readiness(),
            metrics: metrics.clone(),
        })
    })?;

    let gateway = throng_gateway::Metrics::register(&supervisor.registry);
    supervisor.start_gateway(throng_gateway::Service {
        socket,
        web,
        public_addresses,
        private_address: Box::new(move || Some(local(udp_address))),
        threads: flags::threads(None, 2),
        starts_threads_at_once: false,
        ticket_keys,
        cluster_tokens,
        max_players: 2 * MAX_BOTS as usize,
        download_bytes_per_s: throng_gateway::DOWNLOAD_BYTES_PER_S,
        // The bots trace their own moves.
        traced_share: if args.bots == 0 { traced_share } else { 0.0 },
        ends_sessions: true,
        store: open_store()?,
        readiness: throng_gateway::readiness(),
        metrics: gateway.clone(),
    })?;

    let access = Access {
        api_tokens: api_tokens.clone(),
        is_dev: true,
        is_loopback: http.local_addr()?.ip().is_loopback(),
    };
    let dev_calls = hosts.routes().merge(console_client::routes(
        CONSOLE_CHARACTER,
        cluster_view.clone(),
        api_address,
        api_tokens.clone(),
    ));
    supervisor.serve_http(
        http,
        console::routes(cluster_view.clone(), access, Some(dev_calls)),
    );

    let ready = supervisor.until_shutdown(until_ready(&supervisor.readiness, &cluster_view));
    if ready.is_some() {
        let access = if api_token.is_set() {
            "needs THRONG_API_TOKEN"
        } else {
            "no token needed"
        };
        let scheme = args.tls.scheme();
        let playground = if takes_browsers {
            format!("{scheme}://{http_address}/play")
        } else {
            "off, as are --webtransport and --websocket".to_owned()
        };
        _ = writeln!(
            stdout(),
            "Throng is running. Ctrl-C stops it.\n  \
             play     {playground}\n  \
             console  {scheme}://{http_address}/\n  \
             clients  udp://{public_address}\n  \
             API      {scheme}://{api_address}  (gRPC, {access})\n  \
             health   {scheme}://{http_address}  (/healthz, /readyz, /metrics)"
        );
        if let Some(watcher) = watcher {
            let tokens = api_tokens.clone();
            supervisor.start("watcher", move |stop| {
                watcher.run(api_address, &tokens, &stop)
            })?;
        }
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
                max_visible: throng_netcode::MAX_VISIBLE,
                is_direct: true,
                web_transport: None,
                modes: baker.modes,
                threads: flags::threads(None, 1),
                tracer: supervisor.registry.tracer("throng-loadtest"),
                traced_share,
            };
            let play = move |stop| {
                let report = throng_loadtest::run(&bots, &stop, |_| ())?;
                crate::loadtest::require_players(&report, &stop)
            };
            supervisor.start("load test", play)?;
        }
        supervisor.until_shutdown(show_status(&gateway, &zones));
    }
    supervisor.finish()?;
    _ = writeln!(stdout(), "Stopped.");
    Ok(())
}

async fn until_ready(services: &[Readiness], cluster_view: &ClusterView) {
    let started = Instant::now();
    let mut last_printed = String::new();
    while let Some(waiting) = services.iter().find(|service| !service.is_ready()) {
        if started.elapsed() > QUIET_START && last_printed != waiting.explain() {
            last_printed = waiting.explain();
            eprint!("{last_printed}");
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    cluster_view.until_a_gateway_is_listed().await;
}

async fn show_status(gateway: &throng_gateway::Metrics, zones: &throng_zone::Metrics) {
    let totals = || [zones.moves.get("simulated"), gateway.sent_bytes.get()];
    let mut line = StatusLine::new(stdout());
    let mut before = totals();
    let mut since = Instant::now();
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let now = totals();
        let elapsed_s = since.elapsed().as_secs_f64();
        let [moves_per_s, bytes_per_s] =
            [0, 1].map(|index| (now[index] - before[index]) as f64 / elapsed_s);
        before = now;
        since = Instant::now();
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
