//! Implements `throng director`, `throng zone` and `throng gateway`, which each run one service.

use crate::flags::{self, Sampling, WorldFlags};
use crate::kubernetes::{PublicAddress, PublicAddressFlags};
use crate::level_baker::LevelBaker;
use crate::net::{advertised, listen_tcp, listen_udp, private_address_finder};
use crate::public_addresses::{follow_load_balancer, follow_name};
use crate::secrets::SecretFiles;
use crate::supervisor::Supervisor;
use crate::web::WebFlags;
use axum::Router;
use clap::Args;
use std::num::NonZero;
use std::sync::Arc;
use throng_director::ClusterView;
use throng_director::console::{self, Access};
use throng_domain::HostId;
use throng_gateway::DOWNLOAD_BYTES_PER_S;
use throng_movement::CustomModes;
use throng_store::RedisStore;
use tokio_util::sync::CancellationToken;

#[derive(Args)]
pub(crate) struct DirectorArgs {
    /// The cluster's Redis, such as redis://127.0.0.1:6379
    #[arg(long, value_name = "URL")]
    redis: String,
    /// Where the gRPC API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7700")]
    api: String,
    /// Where it listens for zone hosts and gateways, which --api then does not serve
    #[arg(long, value_name = "ADDR")]
    cluster_grpc: Option<String>,
    /// Where they reach the director, if not at --cluster-grpc or --api
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// Where the console, /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7780")]
    http: String,
    /// Orders the directors of a rollout: while one with a higher number runs, this one does not push
    /// its levels
    #[arg(long, value_name = "N", default_value_t = 0)]
    revision: u32,
    #[command(flatten)]
    world: WorldFlags,
    #[command(flatten)]
    secrets: SecretFiles,
    #[command(flatten)]
    redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
    #[command(flatten)]
    pub(crate) cluster_tls: crate::cluster_tls::Flags,
}

#[derive(Args)]
pub(crate) struct ZoneArgs {
    /// The cluster's Redis, such as redis://127.0.0.1:6379
    #[arg(long, value_name = "URL")]
    redis: String,
    /// Where it listens for gateways and other hosts
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7701")]
    grpc: String,
    /// Where they reach it, if not at --grpc
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7781")]
    http: String,
    /// Threads that run zones [default: one per core]
    #[arg(long, value_name = "N", value_parser = flags::thread_count)]
    threads: Option<NonZero<u8>>,
    #[command(flatten)]
    secrets: SecretFiles,
    #[command(flatten)]
    redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
    #[command(flatten)]
    pub(crate) cluster_tls: crate::cluster_tls::Flags,
}

#[derive(Args)]
pub(crate) struct GatewayArgs {
    /// The cluster's Redis, such as redis://127.0.0.1:6379
    #[arg(long, value_name = "URL")]
    redis: String,
    /// Where it listens for clients
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7777")]
    udp: String,
    /// Where clients reach it, if not at --udp
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7782")]
    http: String,
    /// Clients beyond this many are denied, and try the next gateway on their ticket
    #[arg(long, value_name = "N", default_value = "10000")]
    max_players: NonZero<usize>,
    /// Threads that serve clients [default: one per core and per 1000 of --max-players,
    /// whichever is fewer, once the first holds 2000 characters]
    #[arg(long, value_name = "N", value_parser = flags::thread_count)]
    threads: Option<NonZero<u8>>,
    /// What each thread may send of levels, in megabytes a second
    #[arg(long, value_name = "MB", default_value_t = DOWNLOAD_BYTES_PER_S / 1e6, value_parser = flags::download_rate)]
    download_rate: f64,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    public_address: PublicAddressFlags,
    #[command(flatten)]
    web: WebFlags,
    #[command(flatten)]
    secrets: SecretFiles,
    #[command(flatten)]
    redis_flags: crate::redis::Flags,
    #[command(flatten)]
    pub(crate) tls: crate::tls::Flags,
    #[command(flatten)]
    pub(crate) cluster_tls: crate::cluster_tls::Trust,
}

fn with_metrics(store: RedisStore, supervisor: &Supervisor) -> Arc<RedisStore> {
    Arc::new(store.measured(throng_store::Metrics::register(&supervisor.registry)))
}

pub(crate) fn run_director(args: DirectorArgs, baker: LevelBaker) -> anyhow::Result<()> {
    let ticket_key = args.secrets.ticket_key()?.required()?.keys()?.remove(0);
    let cluster_tokens = args.secrets.cluster_token()?.required()?.tokens()?;
    let api_tokens = args.secrets.api_token()?.required()?.tokens()?;
    let store = args.redis_flags.open(&args.redis)?;
    let (mut definition, _) = baker.define_world(&args.world, 0)?;
    definition.revision = args.revision;
    let listener = listen_tcp("--api", &args.api)?;
    let cluster_listener = args.cluster_tls.listen(args.cluster_grpc.as_deref())?;
    let http = listen_tcp("--http", &args.http)?;
    let address = advertised(
        args.advertise.as_deref(),
        cluster_listener
            .as_ref()
            .unwrap_or(&listener)
            .local_addr()?,
        Some(&store),
    )?;
    let cluster_view = ClusterView::new(definition.layout, cluster_tokens);
    let access = Access {
        api_tokens: api_tokens.clone(),
        is_dev: false,
        is_loopback: false,
    };

    let mut supervisor = Supervisor::new("throng-director", false)?;
    let store = with_metrics(store, &supervisor);
    let service = throng_director::Service {
        listener,
        cluster_listener,
        address: throng_rpc::peer_address(address),
        view: cluster_view.clone(),
        definition,
        modes: baker.modes,
        ticket_key,
        api_tokens,
        store,
        readiness: throng_director::readiness(),
        metrics: throng_director::Metrics::register(&supervisor.registry),
    };
    supervisor.start_director(service)?;
    supervisor.serve_http(http, console::routes(cluster_view, access, None));
    supervisor.finish()
}

pub(crate) fn run_zone(args: ZoneArgs, modes: CustomModes) -> anyhow::Result<()> {
    let cluster_tokens = args.secrets.cluster_token()?.required()?.tokens()?;
    let store = args.redis_flags.open(&args.redis)?;
    let listener = listen_tcp("--grpc", &args.grpc)?;
    let http = listen_tcp("--http", &args.http)?;
    let address = advertised(
        args.advertise.as_deref(),
        listener.local_addr()?,
        Some(&store),
    )?;

    let mut supervisor = Supervisor::new("throng-zone", false)?;
    let store = with_metrics(store, &supervisor);
    let service = throng_zone::Service {
        id: HostId(rand::random()),
        crash: CancellationToken::new(),
        listener,
        address: throng_rpc::peer_address(address),
        cluster_tokens,
        modes,
        threads: flags::threads(args.threads, 1),
        store,
        readiness: throng_zone::readiness(),
        metrics: throng_zone::Metrics::register(&supervisor.registry),
    };
    supervisor.start_zone(service)?;
    supervisor.serve_http(http, Router::new());
    supervisor.finish()
}

pub(crate) fn run_gateway(args: GatewayArgs) -> anyhow::Result<()> {
    let ticket_keys = args.secrets.ticket_key()?.required()?.keys()?;
    let cluster_tokens = args.secrets.cluster_token()?.required()?.tokens()?;
    let store = args.redis_flags.open(&args.redis)?;
    let socket = listen_udp("--udp", &args.udp)?;
    let http = listen_tcp("--http", &args.http)?;
    let bound = socket.local_addr()?;
    let (found, mut public) = args.public_address.find(bound.port())?;
    let public_addresses = match found {
        Some(PublicAddress::LoadBalancer(balancer)) => {
            follow_load_balancer(move || balancer.addresses(), bound)
        }
        Some(PublicAddress::Fixed(address)) => {
            let address = advertised(Some(&address), bound, None)?;
            follow_name(public.udp.insert(address).clone(), bound)?
        }
        None => {
            let address = advertised(args.advertise.as_deref(), bound, Some(&store))?;
            follow_name(public.udp.insert(address).clone(), bound)?
        }
    };
    let web = args.web.open(bound, &public)?;
    let private_address = private_address_finder(bound, &store);
    let traced_share = args.sampling.share()?;

    let mut supervisor = Supervisor::new("throng-gateway", traced_share > 0.0)?;
    let store = with_metrics(store, &supervisor);
    let service = throng_gateway::Service {
        socket,
        web,
        public_addresses,
        private_address,
        ticket_keys,
        cluster_tokens,
        max_players: args.max_players.get(),
        download_bytes_per_s: args.download_rate * 1e6,
        threads: gateway_threads(args.threads, args.max_players),
        starts_threads_at_once: args.threads.is_some(),
        traced_share,
        ends_sessions: false,
        store,
        readiness: throng_gateway::readiness(),
        metrics: throng_gateway::Metrics::register(&supervisor.registry),
    };
    supervisor.start_gateway(service)?;
    supervisor.serve_http(http, Router::new());
    supervisor.finish()
}

/// Each thread costs every host a stream, so a large machine starts no more than can be kept busy.
fn gateway_threads(asked: Option<NonZero<u8>>, max_players: NonZero<usize>) -> NonZero<usize> {
    const PLAYERS_PER_THREAD: NonZero<usize> = NonZero::new(1000).unwrap();
    let threads = flags::threads(asked, 1);
    match asked {
        Some(_) => threads,
        None => threads.min(max_players.div_ceil(PLAYERS_PER_THREAD)),
    }
}
