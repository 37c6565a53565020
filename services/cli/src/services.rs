//! `throng director`, `throng zone` and `throng gateway`.

use crate::kubernetes::Route;
use crate::net::{advertised, listen_tcp, listen_udp, private};
use crate::public_addresses::{follow_load_balancer, follow_name};
use crate::supervisor::Supervisor;
use crate::{Game, args};
use anyhow::Context;
use axum::Router;
use std::net::TcpListener;
use std::sync::Arc;
use throng_director::console::{self, Access};
use throng_director::{Definition, Layout, Overseer};
use throng_level::BUILTIN_SIDE_M;
use throng_movement::{Blueprint, CustomModes};
use throng_store::RedisStore;
use tokio_util::sync::CancellationToken;

impl Game {
    /// `least_side_m` is how large the built-in level must be, unless its size is given.
    pub(crate) fn bake(&self, args: &args::Level, least_side_m: u32) -> anyhow::Result<Vec<u8>> {
        let side_m = args
            .builtin_size
            .unwrap_or(least_side_m.max(BUILTIN_SIDE_M));
        let blueprint = match &args.level {
            Some(path) => crate::level::read(path, self.rules.clone())?,
            None => Blueprint {
                rules: self.rules.clone(),
                ..throng_level::builtin(side_m, args.builtin_seed)
            },
        };
        Ok(Blueprint {
            custom_modes: self.mode_names(),
            ..blueprint
        }
        .bake())
    }

    pub(crate) fn mode_names(&self) -> Vec<String> {
        self.modes
            .iter()
            .map(|mode| mode.name().to_owned())
            .collect()
    }
}

pub(crate) fn define_world(
    args: &args::World,
    game: &Game,
    least_side_m: u32,
) -> anyhow::Result<Definition> {
    let layout = Layout {
        zone_size_m: args.zone_size,
        view_radius_m: args.view_radius,
        tick_hz: args.tick_rate,
    };
    let mut definition =
        Definition::new(game.bake(&args.level, least_side_m)?, layout, &game.modes)?;
    for (name, path) in &args.levels {
        let level = args::Level {
            level: Some(path.clone()),
            ..args.level
        };
        definition
            .add_level(name, game.bake(&level, 0)?, &game.modes)
            .with_context(|| format!("--levels {name}"))?;
    }
    Ok(definition)
}

impl Supervisor {
    pub(crate) fn start_director(
        &mut self,
        service: throng_director::Service,
    ) -> anyhow::Result<()> {
        self.readiness.push(service.readiness.clone());
        self.start("director", |stop| throng_director::run(service, stop))
    }

    pub(crate) fn start_zone(&mut self, service: throng_zone::Service) -> anyhow::Result<()> {
        self.readiness.push(service.readiness.clone());
        self.start("zone host", |stop| throng_zone::run(service, stop))
    }

    pub(crate) fn start_gateway(&mut self, service: throng_gateway::Service) -> anyhow::Result<()> {
        self.readiness.push(service.readiness.clone());
        self.start("gateway", |stop| throng_gateway::run(service, stop))
    }
}

/// `start` starts a service, and returns any HTTP routes of its own.
fn supervise(
    mut supervisor: Supervisor,
    http: TcpListener,
    store: RedisStore,
    start: impl FnOnce(&mut Supervisor, Arc<RedisStore>) -> anyhow::Result<Router>,
) -> anyhow::Result<()> {
    let store = store.measured(throng_store::Metrics::register(&supervisor.registry));
    let routes = start(&mut supervisor, Arc::new(store))?;
    supervisor.serve_http(http, routes);
    supervisor.finish()
}

pub(crate) fn run_director(args: args::Director, game: Game) -> anyhow::Result<()> {
    let ticket_key = args.secrets.ticket_key()?.required()?.keys()?.remove(0);
    let cluster_tokens = args.secrets.cluster_token()?.required()?.tokens()?;
    let api_tokens = args.secrets.api_token()?.required()?.tokens()?;
    let (store, definition) = (
        args.redis_flags.open(&args.redis)?,
        define_world(&args.world, &game, 0)?,
    );
    let (listener, http) = (
        listen_tcp("--api", &args.api)?,
        listen_tcp("--http", &args.http)?,
    );
    let address = advertised(
        args.advertise.as_deref(),
        listener.local_addr()?,
        Some(&store),
    )?;
    let overseer = Overseer::new(definition, cluster_tokens);
    let access = Access {
        api_tokens: api_tokens.clone(),
        is_dev: false,
        is_loopback: false,
    };
    supervise(
        Supervisor::new("throng-director", false)?,
        http,
        store,
        |supervisor, store| {
            let service = throng_director::Service {
                listener,
                address,
                overseer: overseer.clone(),
                ticket_key,
                api_tokens,
                store,
                readiness: throng_director::readiness(),
                metrics: throng_director::Metrics::register(&supervisor.registry),
            };
            supervisor
                .start_director(service)
                .map(|()| console::routes(overseer, access, None))
        },
    )
}

pub(crate) fn run_zone(args: args::Zone, modes: CustomModes) -> anyhow::Result<()> {
    let (cluster_tokens, store) = (
        args.secrets.cluster_token()?.required()?.tokens()?,
        args.redis_flags.open(&args.redis)?,
    );
    let (listener, http) = (
        listen_tcp("--grpc", &args.grpc)?,
        listen_tcp("--http", &args.http)?,
    );
    let address = advertised(
        args.advertise.as_deref(),
        listener.local_addr()?,
        Some(&store),
    )?;
    supervise(
        Supervisor::new("throng-zone", false)?,
        http,
        store,
        |supervisor, store| {
            let service = throng_zone::Service {
                id: rand::random(),
                crash: CancellationToken::new(),
                listener,
                address,
                cluster_tokens,
                modes,
                threads: args::threads(args.threads, 1),
                store,
                readiness: throng_zone::readiness(),
                metrics: throng_zone::Metrics::register(&supervisor.registry),
            };
            supervisor.start_zone(service).map(|()| Router::new())
        },
    )
}

pub(crate) fn run_gateway(args: args::Gateway) -> anyhow::Result<()> {
    let ticket_keys = args.secrets.ticket_key()?.required()?.keys()?;
    let (cluster_tokens, store) = (
        args.secrets.cluster_token()?.required()?.tokens()?,
        args.redis_flags.open(&args.redis)?,
    );
    let (socket, http) = (
        listen_udp("--udp", &args.udp)?,
        listen_tcp("--http", &args.http)?,
    );
    let bound = socket.local_addr()?;
    let public_addresses = match args.whereabouts.find(bound.port())? {
        Some(Route::LoadBalancer(balancer)) => {
            follow_load_balancer(move || balancer.addresses(), bound)
        }
        Some(Route::Fixed(address)) => {
            follow_name(advertised(Some(&address), bound, None)?, bound)?
        }
        None => follow_name(
            advertised(args.advertise.as_deref(), bound, Some(&store))?,
            bound,
        )?,
    };
    let private_address = private(bound, &store);
    let traced_share = args.sampling.share()?;
    supervise(
        Supervisor::new("throng-gateway", traced_share > 0.0)?,
        http,
        store,
        |supervisor, store| {
            let service = throng_gateway::Service {
                socket,
                public_addresses,
                private_address,
                ticket_keys,
                cluster_tokens,
                max_players: args.max_players.get(),
                traced_share,
                ends_sessions: false,
                store,
                readiness: throng_gateway::readiness(),
                metrics: throng_gateway::Metrics::register(&supervisor.registry),
            };
            supervisor.start_gateway(service).map(|()| Router::new())
        },
    )
}
