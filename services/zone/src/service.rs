//! Starts a zone host: waits for the world, then serves it.

use crate::peers::Peers;
use crate::switchboard::Switchboard;
use crate::{Host, Metrics};
use actix::{Arbiter, ArbiterHandle, System};
use anyhow::{Context, anyhow, ensure};
use std::net::TcpListener;
use std::num::NonZero;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use throng_movement::{CustomModes, World};
use throng_rpc::cluster::director_service_client::DirectorServiceClient;
use throng_rpc::cluster::zone_host_service_server::ZoneHostServiceServer;
use throng_rpc::cluster::{FetchWorldRequest, FetchWorldResponse, Member, Role};
use throng_rpc::v1::WorldInfo;
use throng_rpc::{NodeId, PeerCheck, Tokens, library_hash};
use throng_runtime::{Readiness, now_us};
use throng_store::{Presence, STORE_NEED, Store, Topology};
use throng_worlds::NamedLevel;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const WORLD_NEED: &str = "the world";
const OUTDATED: &str = "the directors now have another level or other settings";
const CHARACTERS_NEED: &str = "its characters to leave";
/// Gateways fail over whoever is left after this long.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
/// While the store is down, streams are reopened and old entries expire this often all the same.
const FOLLOW_EVERY: Duration = Duration::from_millis(300);
/// One thread carries the gRPC traffic of this many arbiters.
const ARBITERS_PER_IO_THREAD: usize = 4;

/// That of world 0 comes first, and is the one described.
type Levels = (Vec<NamedLevel>, WorldInfo);

pub struct Service {
    /// Random, and new at every start.
    pub id: NodeId,
    /// Ends the host as a crash would, with nothing handed over.
    pub crash: CancellationToken,
    pub listener: TcpListener,
    /// Where gateways and other hosts reach the listener, as `host:port`.
    pub address: String,
    pub cluster_tokens: Tokens,
    pub modes: CustomModes,
    /// How many arbiters run the zones.
    pub threads: NonZero<usize>,
    pub store: Arc<dyn Store>,
    /// From [`readiness`].
    pub readiness: Readiness,
    pub metrics: Metrics,
}

pub fn readiness() -> Readiness {
    Readiness::new("the zone host", &[STORE_NEED, WORLD_NEED])
}

/// Runs a zone host until `stop`. It then hands its characters to other hosts.
pub fn run(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let io_threads = service.threads.get().div_ceil(ARBITERS_PER_IO_THREAD);
    let io = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(io_threads)
        .thread_name("zone-io")
        .enable_all()
        .build()?;
    System::new().block_on(async {
        let arbiters: Vec<_> = (0..service.threads.get()).map(|_| Arbiter::new()).collect();
        let (crash, threads) = (service.crash.clone(), service.metrics.threads.clone());
        threads.inc_by(arbiters.len() as i64);
        let serving = serve(
            service,
            arbiters.iter().map(Arbiter::handle).collect(),
            stop,
        );
        let served = io.spawn(crash.run_until_cancelled_owned(serving)).await;
        threads.dec_by(arbiters.len() as i64);
        for arbiter in arbiters {
            arbiter.stop();
            arbiter.join().map_err(|_| anyhow!("an arbiter panicked"))?;
        }
        served?.unwrap_or(Ok(()))
    })
}

async fn serve(
    service: Service,
    arbiters: Vec<ArbiterHandle>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let Service {
        id,
        listener,
        address,
        cluster_tokens: tokens,
        modes,
        store,
        readiness,
        metrics,
        ..
    } = service;
    let (topology_sender, mut topology) = watch::channel(Topology::default());
    let serving = Arc::new(OnceLock::<(Switchboard, u64)>::new());
    let is_outdated = Arc::new(AtomicBool::new(false));
    let describe = {
        let (serving, is_outdated, stop) = (serving.clone(), is_outdated.clone(), stop.clone());
        let threads = arbiters.len() as u32;
        move || {
            let (switchboard, world_hash) = serving.get()?;
            let (zones, ticks_by_time) =
                switchboard.with_host(|host: &mut Host| (host.loads(), host.ticks_by_time()));
            Some(Member {
                id,
                role: Role::ZoneHost.into(),
                address: address.clone(),
                world_hash: *world_hash,
                zones,
                threads,
                ticks_by_time,
                is_closing: is_outdated.load(Relaxed) || stop.is_cancelled(),
                ..Member::default()
            })
        }
    };
    let presence = Presence {
        id,
        store,
        readiness: readiness.clone(),
        topology: topology_sender,
    };
    let drained = CancellationToken::new();
    let presence = tokio::spawn(presence.keep(describe, drained.clone()));

    let work = async {
        let (levels, info) = wait_for_world(&mut topology, &tokens, &modes, &readiness).await?;
        let world_hash = library_hash(
            levels
                .iter()
                .map(|level| (&*level.name, level.world.hash())),
        );
        let host = Host::new(id, levels, info, metrics.clone());
        let switchboard = Switchboard::new(host, arbiters, Peers::new(id, tokens.clone()), metrics);
        serving.get_or_init(|| (switchboard.clone(), world_hash));
        let server = throng_rpc::server()
            .add_service(tonic_health::server::health_reporter().1)
            .add_service(ZoneHostServiceServer::with_interceptor(
                switchboard.clone(),
                PeerCheck { tokens, own_id: id },
            ))
            .serve_with_incoming(throng_rpc::incoming(listener)?);
        tokio::select! {
            served = server => served.context("serving gRPC"),
            followed = follow(topology, &switchboard, id, world_hash, &is_outdated, &readiness) => followed,
        }
    };
    // Streams never end by themselves, so the server is dropped rather than asked to finish.
    let worked = tokio::select! {
        worked = work => worked,
        () = drain_on(&stop, &serving, &readiness) => Ok(()),
    };
    drained.cancel();
    presence.await?;
    worked
}

async fn drain_on(
    stop: &CancellationToken,
    serving: &OnceLock<(Switchboard, u64)>,
    readiness: &Readiness,
) {
    stop.cancelled().await;
    let Some((switchboard, _)) = serving.get() else {
        return;
    };
    readiness.wait_for(CHARACTERS_NEED, "it is stopping");
    let drain = |host: &mut Host| {
        host.drain(now_us());
        host.is_drained()
    };
    let drained = async {
        while !switchboard.with_host(drain) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    _ = tokio::time::timeout(DRAIN_TIMEOUT, drained).await;
}

async fn wait_for_world(
    topology: &mut watch::Receiver<Topology>,
    tokens: &Tokens,
    modes: &CustomModes,
    readiness: &Readiness,
) -> anyhow::Result<Levels> {
    loop {
        if topology.changed().await.is_err() {
            return std::future::pending().await;
        }
        let directors: Vec<_> = topology
            .borrow_and_update()
            .with_role(Role::Director)
            .cloned()
            .collect();
        let mut cause = "no director is running".to_owned();
        for Member { id, address, .. } in directors {
            match fetch_levels(id, &address, tokens, modes).await {
                Ok(levels) => return Ok(levels),
                Err(error) => cause = format!("the director at {address}: {error}"),
            }
        }
        readiness.wait_for(WORLD_NEED, cause);
    }
}

async fn fetch_levels(
    director: NodeId,
    address: &str,
    tokens: &Tokens,
    modes: &CustomModes,
) -> anyhow::Result<Levels> {
    let (mut levels, mut count, mut main) = (Vec::new(), 1, None);
    while levels.len() < count {
        let mut name = String::new();
        let download = async {
            let mut director =
                DirectorServiceClient::new(throng_rpc::connect_to_peer(director, address, tokens)?);
            let parts = director
                .fetch_world(FetchWorldRequest {
                    level: levels.len() as u32,
                })
                .await?
                .into_inner();
            let part_of = |response: FetchWorldResponse| {
                count = response.levels as usize;
                name = response.name;
                response.part.unwrap_or_default()
            };
            throng_rpc::collect_world(parts, part_of).await
        };
        let ((info, baked), modes) = (
            download
                .await
                .map_err(|status| anyhow!(throng_rpc::explain(&status)))?,
            modes.clone(),
        );
        let level = tokio::task::spawn_blocking(move || World::load_with(&baked, &modes)).await??;
        ensure!(
            level.hash() == info.hash,
            "it runs another version of the movement step"
        );
        levels.push(NamedLevel {
            name,
            world: Arc::new(level),
        });
        main.get_or_insert(info);
    }
    Ok((levels, main.unwrap_or_default()))
}

async fn follow(
    mut topology: watch::Receiver<Topology>,
    switchboard: &Switchboard,
    id: NodeId,
    world_hash: u64,
    is_outdated: &AtomicBool,
    readiness: &Readiness,
) -> anyhow::Result<()> {
    while tokio::time::timeout(FOLLOW_EVERY, topology.changed())
        .await
        .unwrap_or(Ok(()))
        .is_ok()
    {
        let topology = topology.borrow_and_update().clone();
        let hashes: Vec<_> = topology
            .with_role(Role::Director)
            .map(|director| director.world_hash)
            .collect();
        if !hashes.is_empty() {
            is_outdated.store(!hashes.contains(&world_hash), Relaxed);
        }
        switchboard.follow(&topology);
        if is_outdated.load(Relaxed) {
            readiness.wait_for(WORLD_NEED, OUTDATED);
            ensure!(
                !switchboard.with_host(|host| host.loads().is_empty()),
                "{OUTDATED}; a restart will load them"
            );
        } else if topology.members.iter().any(|member| member.id == id) {
            readiness.has(WORLD_NEED);
        }
    }
    Ok(())
}
