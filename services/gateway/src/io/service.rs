//! This file starts a gateway: each shard's event loop on its thread, and the tasks beside them.

use super::checkpoint_writer::CheckpointWriter;
use super::event_loop::{EventLoop, HOST_NEED, Membership};
use super::level_parts::PartReader;
use super::shards::{PortShare, PortSharing, Shards};
use super::socket::{Socket, SystemWire, enlarge_buffers};
use super::streams::Streams;
use crate::gateway::Gateway;
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::shutdown::ShutdownMode;
use cpu_time::ThreadTime;
use std::net::{SocketAddr, UdpSocket};
use std::num::NonZero;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use throng_domain::{Duration, Topology};
use throng_netcode::{TicketKey, WebAccess};
use throng_rpc::Tokens;
use throng_runtime::Readiness;
use throng_store::{Presence, STORE_NEED, Store};
use throng_web::{Listeners, Server};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Each shard costs every host a message a tick. That is worth it only once the first shard holds
/// this many sessions, which take about a quarter of a core.
const SESSIONS_FOR_MORE_SHARDS: usize = 2000;

/// Finds an address. It may block, and is called until it succeeds.
pub type FindAddress = Box<dyn Fn() -> Option<SocketAddr> + Send>;

/// The listeners for browsers, and their URLs.
pub struct WebService {
    pub listeners: Listeners,
    pub access: WebAccess,
    /// For bots inside the cluster.
    pub private_access: WebAccess,
}

pub struct Service {
    pub socket: UdpSocket,
    pub web: WebService,
    /// Where clients reach the socket. Never empty.
    pub public_addresses: watch::Receiver<Vec<SocketAddr>>,
    /// Where bots inside the cluster reach the socket.
    pub private_address: FindAddress,
    pub ticket_keys: Vec<TicketKey>,
    pub cluster_tokens: Tokens,
    pub max_players: usize,
    /// What the downloads of each shard's clients may take together.
    pub download_bytes_per_s: f64,
    /// How many shards may run. Only Linux runs more than one.
    pub threads: NonZero<usize>,
    /// If not, all but the first start once that is busy.
    pub starts_threads_at_once: bool,
    /// The share of packets to trace, among those whose clients ask for no trace.
    pub traced_share: f64,
    /// The whole cluster stops with this gateway, so its clients are logged out rather than left to
    /// resume.
    pub ends_sessions: bool,
    pub store: Arc<dyn Store>,
    /// From [`readiness`].
    pub readiness: Readiness,
    pub metrics: Metrics,
}

pub fn readiness() -> Readiness {
    Readiness::new("the gateway", &[STORE_NEED, HOST_NEED])
}

/// Runs a gateway until `stop`, and then sends its clients to other gateways. Its first shard runs
/// on this thread.
pub fn run(mut service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    service.socket.set_nonblocking(true)?;
    enlarge_buffers(&service.socket);
    let shards = Shards::new(if cfg!(target_os = "linux") {
        service.threads.get()
    } else {
        1
    });
    let listeners = std::mem::take(&mut service.web.listeners);
    if let Some(socket) = &listeners.webtransport {
        enlarge_buffers(socket);
    }
    let for_browsers = shards.clone();
    let web_server = Server::start(
        listeners,
        service.threads,
        move || for_browsers.choose_web_inbox(),
        service.metrics.web.clone(),
    )?;
    let result = new_runtime()?.block_on(serve(service, shards, &web_server, stop));
    web_server.stop();
    result
}

fn new_runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

async fn serve(
    service: Service,
    shards: Shards,
    web_server: &Server,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let shard_count = shards.all.len();
    let (topology_sender, topology) = watch::channel(Topology::default());
    let presence = Presence {
        id: shards.all[0].id.into(),
        store: service.store.clone(),
        readiness: service.readiness.clone(),
        topology: topology_sender,
    };
    let shared = Shared {
        shards: shards.clone(),
        topology,
        public_addresses: service.public_addresses,
        private_address: find_in_background(service.private_address),
        web_access: service.web.access,
        private_web_access: service.web.private_access,
        certificate_hashes: web_server.certificate_hashes(),
        ticket_keys: service.ticket_keys,
        cluster_tokens: service.cluster_tokens,
        max_players: service.max_players,
        download_bytes_per_s: service.download_bytes_per_s,
        level_parts: PartReader::start(service.store.clone()),
        traced_share: service.traced_share,
        ends_sessions: service.ends_sessions,
        store: service.store,
        metrics: service.metrics,
        stop: stop.child_token(),
        serving: TaskTracker::new(),
        failed: CancellationToken::new(),
    };
    let finished = CancellationToken::new();
    let presence = tokio::spawn(presence.keep(move || shards.member(), finished.clone()));

    // Closing a socket would move other shards' clients, so every shard's stays open until the end.
    let socket = Arc::new(service.socket.try_clone()?);
    let for_others = shared.clone();
    let port_sharing = PortSharing::Alone {
        sessions: if service.starts_threads_at_once {
            0
        } else {
            SESSIONS_FOR_MORE_SHARDS
        },
        socket: socket.clone(),
        start_others: Box::new(move || {
            (1..shard_count)
                .map(|index| for_others.start_shard(index))
                .collect()
        }),
    };
    let wire = SystemWire::new(service.socket)?;
    let mut event_loop = shared.event_loop(0, Some(wire), port_sharing);
    event_loop.readiness = Some(service.readiness);
    shared.run_shard(&mut event_loop).await?;
    // This ends its streams in good order, before the process exits.
    drop(event_loop);
    shared.serving.close();
    shared.serving.wait().await;
    finished.cancel();
    presence.await?;
    anyhow::ensure!(
        !shared.failed.is_cancelled(),
        "one of the gateway's threads has failed"
    );
    Ok(())
}

/// What every shard is started with.
#[derive(Clone)]
struct Shared {
    shards: Shards,
    topology: watch::Receiver<Topology>,
    public_addresses: watch::Receiver<Vec<SocketAddr>>,
    private_address: Arc<OnceLock<SocketAddr>>,
    web_access: WebAccess,
    private_web_access: WebAccess,
    certificate_hashes: watch::Receiver<Vec<[u8; 32]>>,
    ticket_keys: Vec<TicketKey>,
    cluster_tokens: Tokens,
    max_players: usize,
    download_bytes_per_s: f64,
    level_parts: PartReader,
    traced_share: f64,
    ends_sessions: bool,
    store: Arc<dyn Store>,
    metrics: Metrics,
    stop: CancellationToken,
    /// Counts the further shards that have yet to finish.
    serving: TaskTracker,
    failed: CancellationToken,
}

impl Shared {
    /// Starts a further shard on a thread of its own, and returns where to send its socket.
    fn start_shard(&self, index: usize) -> oneshot::Sender<PortShare> {
        let (sender, share) = oneshot::channel();
        let shared = self.clone();
        let serving = self.serving.token();
        // An error or a panic stops the other shards too, so that the gateway is restarted.
        let stops = self.stop.clone().drop_guard();
        let fails = self.failed.clone().drop_guard();
        let run = move || -> anyhow::Result<()> {
            let _stops = stops;
            new_runtime()?.block_on(async {
                let mut event_loop = shared.event_loop(index, None, PortSharing::Waiting(share));
                shared.run_shard(&mut event_loop).await?;
                fails.disarm();
                drop(serving);
                // The first shard may still have clients whose datagrams come here. This runtime
                // may also be driving the connection to the store, which other shards need.
                let mut topology = shared.topology.clone();
                tokio::select! {
                    () = event_loop.into_socket().keep_forwarding() => {}
                    _ = topology.wait_for(|_| false) => {}
                }
                Ok(())
            })
        };
        let thread = std::thread::Builder::new().name(format!("gateway {index}"));
        let started = thread.spawn(|| {
            if let Err(error) = run() {
                tracing::error!(%error, "one of the gateway's threads has failed");
            }
        });
        if let Err(error) = started {
            tracing::error!(%error, "cannot start another thread for the gateway");
        }
        sender
    }

    fn event_loop(
        &self,
        index: usize,
        wire: Option<SystemWire>,
        port_sharing: PortSharing,
    ) -> EventLoop {
        let id = self.shards.all[index].id;
        let metrics = &self.metrics;
        let settings = Settings {
            id,
            ticket_keys: self.ticket_keys.clone(),
            public_address: self.public_addresses.borrow()[0],
            max_players: self.max_players,
            download_bytes_per_s: self.download_bytes_per_s,
            traced_share: self.traced_share,
            seed: rand::random(),
        };
        let mut membership = Membership {
            topology: self.topology.clone(),
            public_addresses: self.public_addresses.clone(),
            private_address: self.private_address.clone(),
            web_access: self.web_access.clone(),
            private_web_access: self.private_web_access.clone(),
            certificate_hashes: self.certificate_hashes.clone(),
            shards: self.shards.clone(),
            index,
        };
        membership.public_addresses.mark_changed();
        let mut level_parts = self.level_parts.clone();
        level_parts.held.mark_changed();
        let mut gateway = Gateway::new(settings, metrics.clone());
        gateway.set_web_access(self.web_access.clone());
        let mut socket = Socket::new(wire, metrics.clone());
        let web_inbox = &self.shards.all[index].web_inbox;
        web_inbox.get_or_init(|| socket.web_clients().inbox());
        EventLoop {
            level_parts,
            gateway,
            socket,
            port_sharing,
            hosts: Streams::new(id, self.cluster_tokens.clone()),
            directors: Streams::new(id, self.cluster_tokens.clone()),
            store: self.store.clone(),
            lookups: JoinSet::new(),
            checkpoints: CheckpointWriter::new(self.store.clone(), metrics.clone()),
            membership,
            readiness: None,
            metrics: metrics.clone(),
        }
    }

    /// Returns once the shard has given up its sessions, and saved them.
    async fn run_shard(&self, event_loop: &mut EventLoop) -> anyhow::Result<()> {
        self.shards.running.fetch_add(1, Ordering::Relaxed);
        tokio::spawn(count_busy_time(self.shards.clone(), self.metrics.clone()));
        let finished = CancellationToken::new();
        let writer = tokio::spawn(event_loop.checkpoints.clone().run(finished.clone()));
        event_loop.run_until(|_| self.stop.is_cancelled()).await;
        let mode = if self.ends_sessions {
            ShutdownMode::LogOut
        } else {
            ShutdownMode::Drain
        };
        event_loop.shut_down(mode).await;
        finished.cancel();
        Ok(writer.await?)
    }
}

/// Calls `find` on another thread, until it succeeds or the result is dropped.
fn find_in_background(find: FindAddress) -> Arc<OnceLock<SocketAddr>> {
    let found = Arc::new(OnceLock::new());
    let wanted = Arc::downgrade(&found);
    std::thread::spawn(move || {
        while let Some(found) = wanted.upgrade() {
            if let Some(address) = find() {
                found.get_or_init(|| address);
                return;
            }
            std::thread::sleep(Duration::from_millis(250));
        }
    });
    found
}

/// Adds this thread's share of the shards' mean CPU time to the metric.
async fn count_busy_time(shards: Shards, metrics: Metrics) {
    let mut counted = Duration::ZERO;
    while let Ok(busy) = ThreadTime::try_now().map(|time| time.as_duration()) {
        let running = shards.running.load(Ordering::Relaxed) as f64;
        metrics
            .busy_seconds
            .inc_by((busy - counted).as_secs_f64() / running);
        counted = busy;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
