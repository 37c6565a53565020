//! Runs a zone host: starts its threads, loads the levels, serves until it is stopped, and drains.

use super::actors::RouterActor;
use super::grpc::HostService;
use super::levels::{LevelReader, WORLD_NEED};
use super::other_hosts::OtherHosts;
use super::pathfinder::Pathfinder;
use super::requests::{Drain, SetTopology};
use crate::router::Router;
use crate::state::metrics::Metrics;
use actix::{Actor, Addr, Arbiter, ArbiterHandle, System};
use anyhow::{Context, anyhow};
use std::net::TcpListener;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;
use throng_domain::{HostId, Member, Topology};
use throng_movement::CustomModes;
use throng_rpc::cluster::zone_host_service_server::ZoneHostServiceServer;
use throng_rpc::{PeerCheck, Tokens};
use throng_runtime::Readiness;
use throng_store::{Presence, STORE_NEED, Store};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const CHARACTERS_NEED: &str = "its characters to leave";
const STOPPED_ROUTER: &str = "the router has stopped";
/// The router is given the topology at least this often, even while the store is down, so that it
/// reopens streams and expires old state.
const FOLLOW_EVERY: Duration = Duration::from_millis(300);
const CHECK_DRAIN_EVERY: Duration = Duration::from_millis(50);
/// One thread can carry the gRPC traffic of this many arbiters.
const ARBITERS_PER_IO_THREAD: usize = 4;

pub struct Service {
    /// Random, and new at every start.
    pub id: HostId,
    /// Ends the host as a crash would, with nothing handed off.
    pub crash: CancellationToken,
    pub listener: TcpListener,
    /// Where gateways and other hosts reach the listener, from [`throng_rpc::peer_address`].
    pub address: String,
    pub cluster_tokens: Tokens,
    pub modes: CustomModes,
    /// How many threads run the zones.
    pub threads: NonZero<usize>,
    pub store: Arc<dyn Store>,
    /// Made by [`readiness`].
    pub readiness: Readiness,
    pub metrics: Metrics,
}

pub fn readiness() -> Readiness {
    Readiness::new("the zone host", &[STORE_NEED, WORLD_NEED])
}

/// Runs a zone host until `stop`, and then hands its characters to other hosts.
pub fn run(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let threads = service.threads.get();
    let runtime = io_runtime(threads)?;
    let system = System::with_tokio_rt(|| runtime);
    system.block_on(async {
        let arbiters: Vec<_> = (0..threads).map(|_| Arbiter::new()).collect();
        let handles = arbiters.iter().map(Arbiter::handle).collect();
        let crash = service.crash.clone();
        let thread_gauge = service.metrics.threads.clone();
        thread_gauge.inc_by(threads as i64);
        let served = crash
            .run_until_cancelled(stay_listed(service, handles, stop))
            .await;
        thread_gauge.dec_by(threads as i64);
        for arbiter in arbiters {
            arbiter.stop();
            arbiter.join().map_err(|_| anyhow!("an arbiter panicked"))?;
        }
        served.unwrap_or(Ok(()))
    })
}

/// On a small host, gRPC shares the router's thread, so that a batch wakes one thread and not two.
fn io_runtime(arbiters: usize) -> std::io::Result<Runtime> {
    match arbiters.div_ceil(ARBITERS_PER_IO_THREAD) {
        1 => Builder::new_current_thread().enable_all().build(),
        workers => Builder::new_multi_thread()
            .worker_threads(workers)
            .thread_name("zone-io")
            .enable_all()
            .build(),
    }
}

/// Keeps the host listed in the store for as long as it serves.
async fn stay_listed(
    service: Service,
    arbiters: Vec<ArbiterHandle>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (topology_sender, topology) = watch::channel(Topology::default());
    let (member_sender, member) = watch::channel(None::<Member>);
    let address = service.address.clone();
    let threads = arbiters.len() as u32;
    let describe = move || {
        Some(Member {
            address: address.clone(),
            threads,
            ..member.borrow().clone()?
        })
    };
    let presence = Presence {
        id: service.id.into(),
        store: service.store.clone(),
        readiness: service.readiness.clone(),
        topology: topology_sender,
    };
    let leave = CancellationToken::new();
    let presence = tokio::spawn(presence.keep(describe, leave.clone()));
    let served = serve(service, arbiters, topology, member_sender, stop).await;
    leave.cancel();
    presence.await?;
    served
}

async fn serve(
    service: Service,
    arbiters: Vec<ArbiterHandle>,
    mut topology: watch::Receiver<Topology>,
    member: watch::Sender<Option<Member>>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let Service {
        id,
        cluster_tokens: tokens,
        readiness,
        metrics,
        ..
    } = service;
    let levels = LevelReader::new(service.store, service.modes);
    let loading = levels.wait_for_levels(&mut topology, &tokens, &readiness);
    let Some((worlds, layout)) = stop.run_until_cancelled(loading).await else {
        return Ok(());
    };
    let router = Router::new(id, worlds, layout, metrics.clone());
    let other_hosts = OtherHosts::new(id, tokens.clone());
    let pathfinder = Pathfinder::start(metrics.clone())?;
    let router = RouterActor::new(
        router,
        arbiters,
        other_hosts,
        pathfinder,
        levels,
        member,
        metrics,
    )
    .start();

    let host_service = HostService::new(router.clone());
    let check = PeerCheck {
        tokens,
        own_id: id.into(),
    };
    let server = throng_rpc::server()
        .add_service(tonic_health::server::health_reporter().1)
        .add_service(ZoneHostServiceServer::with_interceptor(host_service, check))
        .serve_with_incoming(throng_rpc::incoming_from_peers(service.listener)?);
    // Streams never end by themselves, so the server is dropped rather than asked to finish.
    tokio::select! {
        served = server => served.context("serving gRPC"),
        followed = follow_topology(topology, &router, id, &readiness) => followed,
        drained = drain_on(&stop, &router, &readiness) => drained,
    }
}

/// Passes each refresh of the topology to the router, and keeps the host's readiness current.
async fn follow_topology(
    mut topology: watch::Receiver<Topology>,
    router: &Addr<RouterActor>,
    id: HostId,
    readiness: &Readiness,
) -> anyhow::Result<()> {
    loop {
        if let Ok(Err(_closed)) = tokio::time::timeout(FOLLOW_EVERY, topology.changed()).await {
            return Ok(());
        }
        let topology = topology.borrow_and_update().clone();
        let is_listed = topology.is_listed(id);
        let sent = router.send(SetTopology(topology)).await;
        sent.context(STOPPED_ROUTER)?;
        if is_listed {
            readiness.has(WORLD_NEED);
        }
    }
}

async fn drain_on(
    stop: &CancellationToken,
    router: &Addr<RouterActor>,
    readiness: &Readiness,
) -> anyhow::Result<()> {
    stop.cancelled().await;
    readiness.wait_for(CHARACTERS_NEED, "it is stopping");
    while !router.send(Drain).await.context(STOPPED_ROUTER)? {
        tokio::time::sleep(CHECK_DRAIN_EVERY).await;
    }
    Ok(())
}
