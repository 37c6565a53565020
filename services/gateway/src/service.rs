//! The shell around the gateway's logic: its socket, its streams and the store.

use crate::checkpoints::Checkpoints;
use crate::socket::{Socket, SystemWire, enlarge_buffers};
use crate::streams::{LinkEvent, Streams};
use crate::{Gateway, Lookup, Metrics, Settings};
use cpu_time::ThreadTime;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use throng_netcode::TicketKey;
use throng_ownership::{NodeId, Record};
use throng_rpc::Tokens;
use throng_rpc::cluster::{AttendRequest, LinkRequest, Member, Role};
use throng_runtime::metrics::Counters;
use throng_runtime::{Readiness, Tracer, now_us, timed};
use throng_store::{Presence, STORE_NEED, Store, StoreError, Topology, call_span};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{self, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

/// The socket is read, and batches are sent, this often. Each batch wakes a host, and waking costs more than its moves.
const PACE: Duration = Duration::from_millis(10);
/// How long a stopping gateway waits for its characters' last moves to be applied.
const SHUTDOWN_US: u64 = 1_500_000;
/// How long a draining one waits for its clients to leave. The rest resume when it falls silent.
const DRAIN_US: u64 = 6_000_000;
/// A replacement that has only just become ready shows in the store within this time.
const DISCOVERY_US: u64 = 1_500_000;
const PLAYERS_NEED: &str = "its players to leave";
const HOST_NEED: &str = "a zone host";

/// It may block, and is tried until it succeeds.
pub type FindAddress = Box<dyn Fn() -> Option<SocketAddr> + Send>;

pub struct Service {
    pub socket: UdpSocket,
    /// Where clients reach the socket. Never empty.
    pub public_addresses: watch::Receiver<Vec<SocketAddr>>,
    /// Where bots inside the cluster reach it.
    pub private_address: FindAddress,
    pub ticket_keys: Vec<TicketKey>,
    pub cluster_tokens: Tokens,
    pub max_players: usize,
    /// Of the packets whose clients ask for no trace.
    pub traced_share: f64,
    /// The whole cluster stops with it, so its clients are logged out rather than left to resume.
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
    let Service {
        socket,
        ticket_keys,
        cluster_tokens,
        max_players,
        store,
        readiness,
        metrics,
        ..
    } = service;
    let id: NodeId = rand::random();
    let (topology_sender, topology) = watch::channel(Topology::default());
    let (has_host_sender, has_host) = watch::channel(false);
    let players = metrics.players.clone();
    let mut public_addresses = service.public_addresses;
    let public_address = public_addresses.borrow()[0];
    public_addresses.mark_changed();
    let listed = public_addresses.clone();
    let member = Member {
        id,
        role: Role::Gateway.into(),
        max_players: max_players as u32,
        ..Member::default()
    };
    let private_address = find_in_background(service.private_address);
    let member = move || {
        let addresses = listed.borrow();
        Member {
            address: addresses[0].to_string(),
            more_addresses: addresses[1..].iter().map(ToString::to_string).collect(),
            players: players.get() as u32,
            private_address: private_address
                .get()
                .map(ToString::to_string)
                .unwrap_or_default(),
            ..member.clone()
        }
    };
    let presence = Presence {
        id,
        store: store.clone(),
        readiness: readiness.clone(),
        topology: topology_sender,
    };
    // Directors send players only to gateways that are listed.
    let (checkpoints, drained, stopping) = (
        Checkpoints::new(metrics.clone()),
        CancellationToken::new(),
        stop.clone(),
    );
    let describe = move || (*has_host.borrow() && !stopping.is_cancelled()).then(&member);
    let presence = tokio::spawn(presence.keep(describe, drained.clone()));
    let writer = tokio::spawn(
        checkpoints
            .clone()
            .keep_writing(store.clone(), drained.clone()),
    );

    tokio::spawn(count_busy_time(metrics.clone()));

    let settings = Settings {
        id,
        ticket_keys,
        public_address,
        max_players,
        traced_share: service.traced_share,
        seed: rand::random(),
    };
    let mut shell = Shell {
        gateway: Gateway::new(settings, metrics.clone()),
        socket: Socket::new(SystemWire::new(socket)?, metrics.clone()),
        tracer: metrics.tracer,
        streams_lost: metrics.streams_lost,
        hosts: Streams::new(id, cluster_tokens.clone()),
        directors: Streams::new(id, cluster_tokens),
        lookups: JoinSet::new(),
        has_host: has_host_sender,
        topology,
        public_addresses,
        checkpoints,
        store,
        readiness,
    };
    shell.run_until(|_| stop.is_cancelled()).await;
    shell.wind_down(service.ends_sessions).await;
    drained.cancel();
    tokio::try_join!(presence, writer)?;
    Ok(())
}

fn find_in_background(find: FindAddress) -> Arc<OnceLock<SocketAddr>> {
    let found = Arc::new(OnceLock::new());
    let wanted = Arc::downgrade(&found);
    std::thread::spawn(move || {
        while wanted
            .upgrade()
            .is_some_and(|found| find().map(|address| found.set(address)).is_none())
        {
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
        time::sleep(Duration::from_secs(1)).await;
    }
}

struct Shell {
    tracer: Tracer,
    streams_lost: Counters,
    gateway: Gateway,
    socket: Socket<SystemWire>,
    hosts: Streams<LinkRequest>,
    directors: Streams<AttendRequest>,
    topology: watch::Receiver<Topology>,
    public_addresses: watch::Receiver<Vec<SocketAddr>>,
    lookups: JoinSet<(Lookup, Result<Option<Record>, StoreError>)>,
    checkpoints: Checkpoints,
    store: Arc<dyn Store>,
    has_host: watch::Sender<bool>,
    readiness: Readiness,
}

impl Shell {
    async fn run_until(&mut self, is_done: impl Fn(&Gateway) -> bool) {
        let mut pace = time::interval(PACE);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !is_done(&self.gateway) {
            tokio::select! {
                biased;
                _ = pace.tick() => self.turn(),
                Some(event) = self.hosts.events.recv() => {
                    self.link_event(event);
                    self.read_socket();
                }
            }
            self.socket.flush();
            self.gateway.end_spans(now_us);
        }
    }

    async fn wind_down(&mut self, ends_sessions: bool) {
        let stopped_at_us = now_us();
        if ends_sessions {
            self.gateway
                .dismiss_everyone(stopped_at_us, &mut self.socket.transmit());
            self.run_until(|gateway| {
                !gateway.has_players() || now_us() >= stopped_at_us + SHUTDOWN_US
            })
            .await;
        } else {
            self.gateway.drain();
            let is_late = |gateway: &Gateway| {
                now_us()
                    >= stopped_at_us
                        + if gateway.has_alternative() {
                            DRAIN_US
                        } else {
                            DISCOVERY_US
                        }
            };
            self.run_until(|gateway| gateway.has_asked_everyone() || is_late(gateway))
                .await;
            self.readiness.wait_for(PLAYERS_NEED, "it is stopping");
            self.run_until(|gateway| gateway.footprint().1 == 0 || is_late(gateway))
                .await;
        }
        self.gateway.abandon_sessions(now_us());
        self.flush();
        self.gateway.end_spans(now_us);
    }

    fn read_socket(&mut self) {
        let now_us = now_us();
        self.socket.receive(now_us, |from, datagram, reply| {
            self.gateway.receive(now_us, from, datagram, reply)
        });
    }

    fn turn(&mut self) {
        if self.public_addresses.has_changed().unwrap_or(false) {
            self.gateway
                .set_public_addresses(&self.public_addresses.borrow_and_update());
        }
        self.read_socket();
        let now_us = now_us();
        while let Some(Ok((lookup, answer))) = self.lookups.try_join_next() {
            if let Err(error) = &answer {
                tracing::debug!(%error, character = lookup.character, "could not read a checkpoint");
            }
            self.gateway
                .looked_up(now_us, lookup, answer, &mut self.socket.transmit());
        }
        while let Ok(event) = self.directors.events.try_recv() {
            self.director_event(now_us, event);
        }
        if self.topology.has_changed().unwrap_or(false) {
            let topology = self.topology.borrow_and_update();
            self.gateway.follow(&topology);
            self.hosts.follow(&topology);
            self.directors.follow(&topology);
            if self.gateway.linked_hosts() == 0
                && topology.with_role(Role::ZoneHost).next().is_none()
            {
                self.readiness.wait_for(HOST_NEED, "none is running");
            }
        }
        self.gateway.poll(now_us, &mut self.socket.transmit());
        self.flush();
    }

    fn flush(&mut self) {
        for director in self.directors.send(self.gateway.take_reports()) {
            self.director_event(
                now_us(),
                LinkEvent::Closed(director, "a director has stopped reading its stream".into()),
            );
        }
        for host in self.hosts.send(self.gateway.take_batches()) {
            self.link_closed(host, "a zone host has stopped reading its stream");
        }
        for lookup in self.gateway.take_lookups() {
            let (store, tracer) = (self.store.clone(), self.tracer.clone());
            self.lookups.spawn(async move {
                let answer = timed(store.record(lookup.world, lookup.character)).await;
                lookup
                    .trace
                    .and_then(|trace| tracer.emit(call_span(&*store, trace, "record", &answer)));
                (lookup, answer.1)
            });
        }
        self.checkpoints.take_from(&mut self.gateway);
    }

    fn director_event(&mut self, now_us: u64, event: LinkEvent<AttendRequest>) {
        match event {
            LinkEvent::Batch(_, batch) => {
                self.gateway
                    .receive_errands(now_us, batch, &mut self.socket.transmit())
            }
            LinkEvent::Closed(director, cause) => {
                if self.directors.closed(director) {
                    self.streams_lost.add("director", 1);
                    tracing::warn!(cause, "lost a director");
                }
                self.gateway.director_closed(director);
            }
            LinkEvent::Opened(director, stream) => {
                if self.directors.opened(director, stream) {
                    self.gateway.director_opened(director);
                }
            }
        }
    }

    fn link_event(&mut self, event: LinkEvent<LinkRequest>) {
        match event {
            LinkEvent::Batch(host, batch) => {
                self.gateway
                    .receive_batch(now_us(), host, batch, &mut self.socket.transmit());
            }
            LinkEvent::Closed(host, cause) => self.link_closed(host, &cause),
            LinkEvent::Opened(host, stream) => {
                if self.hosts.opened(host, stream) {
                    self.gateway.link_opened(now_us(), host);
                    self.has_host.send_replace(true);
                    self.readiness.has(HOST_NEED);
                }
            }
        }
    }

    fn link_closed(&mut self, host: NodeId, cause: &str) {
        if self.hosts.closed(host) {
            self.streams_lost.add("zone_host", 1);
            tracing::warn!(cause, "lost a zone host");
            self.gateway
                .link_closed(now_us(), host, &mut self.socket.transmit());
        }
        if self.gateway.linked_hosts() == 0 {
            self.has_host.send_replace(false);
            self.readiness.wait_for(HOST_NEED, cause);
        }
    }
}
