//! This file starts a gateway on its own thread: the event loop and the tasks beside it.

use super::checkpoint_writer::CheckpointWriter;
use super::event_loop::{EventLoop, HOST_NEED, Membership};
use super::socket::{Socket, SystemWire, enlarge_buffers};
use super::streams::Streams;
use crate::gateway::Gateway;
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::shutdown::ShutdownMode;
use cpu_time::ThreadTime;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, OnceLock};
use throng_domain::{Duration, GatewayId, Topology};
use throng_netcode::TicketKey;
use throng_rpc::Tokens;
use throng_runtime::Readiness;
use throng_store::{Presence, STORE_NEED, Store};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Finds an address. It may block, and is called until it succeeds.
pub type FindAddress = Box<dyn Fn() -> Option<SocketAddr> + Send>;

pub struct Service {
    pub socket: UdpSocket,
    /// Where clients reach the socket. Never empty.
    pub public_addresses: watch::Receiver<Vec<SocketAddr>>,
    /// Where bots inside the cluster reach the socket.
    pub private_address: FindAddress,
    pub ticket_keys: Vec<TicketKey>,
    pub cluster_tokens: Tokens,
    pub max_players: usize,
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

/// Runs a gateway on this thread until `stop`, and then sends its clients to other gateways.
pub fn run(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    service.socket.set_nonblocking(true)?;
    enlarge_buffers(&service.socket);
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(serve(service, stop))
}

async fn serve(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let id = GatewayId(rand::random());
    let metrics = service.metrics;
    let store = service.store;
    let mut public_addresses = service.public_addresses;
    let public_address = public_addresses.borrow()[0];
    public_addresses.mark_changed();

    let (topology_sender, topology) = watch::channel(Topology::default());
    let (member_sender, member) = watch::channel(None);
    let presence = Presence {
        id: id.into(),
        store: store.clone(),
        readiness: service.readiness.clone(),
        topology: topology_sender,
    };
    let checkpoints = CheckpointWriter::new(store.clone(), metrics.clone());
    let finished = CancellationToken::new();
    let presence = tokio::spawn(presence.keep(move || member.borrow().clone(), finished.clone()));
    let writer = tokio::spawn(checkpoints.clone().run(finished.clone()));
    tokio::spawn(count_busy_time(metrics.clone()));

    let settings = Settings {
        id,
        ticket_keys: service.ticket_keys,
        public_address,
        max_players: service.max_players,
        traced_share: service.traced_share,
        seed: rand::random(),
    };
    let mut event_loop = EventLoop {
        gateway: Gateway::new(settings, metrics.clone()),
        socket: Socket::new(SystemWire::new(service.socket)?, metrics.clone()),
        hosts: Streams::new(id, service.cluster_tokens.clone()),
        directors: Streams::new(id, service.cluster_tokens),
        store,
        lookups: JoinSet::new(),
        checkpoints,
        membership: Membership {
            topology,
            public_addresses,
            private_address: find_in_background(service.private_address),
            member: member_sender,
        },
        readiness: service.readiness,
        metrics,
    };
    event_loop.run_until(|_| stop.is_cancelled()).await;
    let mode = if service.ends_sessions {
        ShutdownMode::LogOut
    } else {
        ShutdownMode::Drain
    };
    event_loop.shut_down(mode).await;
    finished.cancel();
    tokio::try_join!(presence, writer)?;
    Ok(())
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

async fn count_busy_time(metrics: Metrics) {
    while let Ok(busy_s) = ThreadTime::try_now().map(|time| time.as_duration().as_secs_f64()) {
        metrics
            .busy_seconds
            .inc_by(busy_s - metrics.busy_seconds.get());
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
