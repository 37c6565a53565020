//! The shell around the gateway's logic: its socket, its streams and the store.

use crate::checkpoints::Checkpoints;
use crate::hosts::{Hosts, LinkEvent};
use crate::{Gateway, Lookup, Metrics, Settings};
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;
use throng_netcode::{MAX_DATAGRAM_BYTES, TicketKey, Transmit};
use throng_ownership::{NodeId, Record};
use throng_rpc::Tokens;
use throng_rpc::cluster::{Member, Role};
use throng_runtime::{Readiness, now_us};
use throng_store::{Presence, STORE_NEED, Store, StoreError, Topology};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{self, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

/// The socket is read, and batches are sent, this often. Waking for each datagram would double the gateway's cost.
const PACE: Duration = Duration::from_millis(5);
/// Bounds one turn, so that a flood cannot keep snapshots from going out.
const DATAGRAMS_PER_TURN: usize = 4096;
/// Holds what arrives while the gateway is busy. The system may grant less.
const SOCKET_BUFFER_BYTES: usize = 4 << 20;
const QUEUED_EVENTS: usize = 256;
/// How long a stopping gateway waits for its characters' last moves to be applied.
const SHUTDOWN_US: u64 = 1_500_000;
const HOST_NEED: &str = "a zone host";

pub struct Service {
    pub socket: UdpSocket,
    /// Where clients reach the socket.
    pub public_address: SocketAddr,
    pub ticket_keys: Vec<TicketKey>,
    pub cluster_tokens: Tokens,
    pub max_players: usize,
    pub store: Arc<dyn Store>,
    /// From [`readiness`].
    pub readiness: Readiness,
    pub metrics: Metrics,
}

pub fn readiness() -> Readiness {
    Readiness::new("the gateway", &[STORE_NEED, HOST_NEED])
}

/// Runs a gateway on this thread until `stop`, and then saves its characters.
pub fn run(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let options = socket2::SockRef::from(&service.socket);
    options.set_nonblocking(true)?;
    if let Err(error) =
        options.set_recv_buffer_size(SOCKET_BUFFER_BYTES).and(options.set_send_buffer_size(SOCKET_BUFFER_BYTES))
    {
        tracing::warn!(%error, "could not enlarge the UDP socket's buffers");
    }
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve(service, stop))
}

async fn serve(service: Service, stop: CancellationToken) -> anyhow::Result<()> {
    let Service { socket, public_address, ticket_keys, cluster_tokens, max_players, store, readiness, metrics } =
        service;
    let id: NodeId = rand::random();
    let (topology_sender, topology) = watch::channel(Topology::default());
    let (has_host_sender, has_host) = watch::channel(false);
    let member = Member { id, role: Role::Gateway.into(), address: public_address.to_string(), ..Member::default() };
    let presence = Presence { id, store: store.clone(), readiness: readiness.clone(), topology: topology_sender };
    // Directors send players only to gateways that are listed.
    let presence = tokio::spawn(presence.keep(move || has_host.borrow().then(|| member.clone()), stop.clone()));
    let (checkpoints, drained) = (Checkpoints::new(metrics.clone()), CancellationToken::new());
    let writer = tokio::spawn(checkpoints.clone().keep_writing(store.clone(), drained.clone()));

    let (event_sender, events) = mpsc::channel(QUEUED_EVENTS);
    let settings = Settings { id, ticket_keys, public_address, max_players, seed: rand::random() };
    let mut shell = Shell {
        gateway: Gateway::new(settings, metrics.clone()),
        hosts: Hosts::new(id, cluster_tokens, event_sender),
        lookups: JoinSet::new(),
        has_host: has_host_sender,
        events,
        topology,
        checkpoints,
        store,
        readiness,
        metrics,
    };
    shell.run(&socket, stop).await;
    drained.cancel();
    tokio::try_join!(presence, writer)?;
    Ok(())
}

struct Shell {
    gateway: Gateway,
    hosts: Hosts,
    events: mpsc::Receiver<LinkEvent>,
    topology: watch::Receiver<Topology>,
    lookups: JoinSet<(Lookup, Result<Option<Record>, StoreError>)>,
    checkpoints: Checkpoints,
    store: Arc<dyn Store>,
    has_host: watch::Sender<bool>,
    readiness: Readiness,
    metrics: Metrics,
}

impl Shell {
    async fn run(&mut self, socket: &UdpSocket, stop: CancellationToken) {
        let metrics = self.metrics.clone();
        let transmit = &mut |to, datagram: &[u8]| match socket.send_to(datagram, to) {
            Ok(bytes) => _ = metrics.sent_bytes.inc_by(bytes as u64),
            Err(_) => metrics.shed.add("unsent_datagram", 1),
        };
        let mut pace = time::interval(PACE);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut give_up_at_us = None;
        while give_up_at_us.is_none_or(|at_us| !self.gateway.is_idle() && now_us() < at_us) {
            tokio::select! {
                biased;
                _ = pace.tick() => self.turn(socket, transmit),
                Some(event) = self.events.recv() => self.link_event(event, transmit),
            }
            if give_up_at_us.is_none() && stop.is_cancelled() {
                give_up_at_us = Some(now_us() + SHUTDOWN_US);
                self.gateway.shut_down(now_us(), transmit);
            }
        }
        self.gateway.abandon_sessions(now_us(), transmit);
        self.flush(transmit);
    }

    fn turn(&mut self, socket: &UdpSocket, transmit: &mut Transmit) {
        let now_us = now_us();
        // One byte more than is legal, so that a longer datagram is seen to be too long.
        let mut buffer = [0; MAX_DATAGRAM_BYTES + 1];
        let mut received_bytes = 0;
        for _ in 0..DATAGRAMS_PER_TURN {
            match socket.recv_from(&mut buffer) {
                Ok((length, from)) => {
                    received_bytes += length as u64;
                    self.gateway.receive(now_us, from, &mut buffer[..length], transmit);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // Windows reports here that an earlier datagram found its client gone.
                Err(_) => self.metrics.datagrams_dropped.add("socket_error", 1),
            }
        }
        self.metrics.received_bytes.inc_by(received_bytes);
        while let Some(Ok((lookup, answer))) = self.lookups.try_join_next() {
            self.gateway.looked_up(now_us, lookup, answer, transmit);
        }
        if self.topology.has_changed().unwrap_or(false) {
            let topology = self.topology.borrow_and_update();
            self.gateway.set_placement(topology.placement());
            self.hosts.follow(&topology);
            if self.gateway.linked_hosts() == 0 && topology.with_role(Role::ZoneHost).next().is_none() {
                self.readiness.wait_for(HOST_NEED, "none is running");
            }
        }
        self.gateway.poll(now_us, transmit);
        self.flush(transmit);
    }

    fn flush(&mut self, transmit: &mut Transmit) {
        let unsent =
            self.gateway.take_batches().filter_map(|(host, batch)| (!self.hosts.send(host, batch)).then_some(host));
        for host in unsent.collect::<Vec<_>>() {
            self.link_closed(host, "a zone host has stopped reading its stream", transmit);
        }
        for lookup in self.gateway.take_lookups() {
            let store = self.store.clone();
            self.lookups.spawn(async move { (lookup, store.record(lookup.world, lookup.character).await) });
        }
        self.checkpoints.queue(self.gateway.take_checkpoints());
    }

    fn link_event(&mut self, event: LinkEvent, transmit: &mut Transmit) {
        match event {
            LinkEvent::Batch(host, batch) => self.gateway.receive_batch(now_us(), host, batch, transmit),
            LinkEvent::Closed(host, cause) => self.link_closed(host, &cause, transmit),
            LinkEvent::Opened(host, stream) => {
                if self.hosts.opened(host, stream) {
                    self.gateway.link_opened(host);
                    self.has_host.send_replace(true);
                    self.readiness.has(HOST_NEED);
                }
            }
        }
    }

    fn link_closed(&mut self, host: NodeId, cause: &str, transmit: &mut Transmit) {
        if self.hosts.closed(host) {
            tracing::warn!(cause, "lost a zone host");
            self.gateway.link_closed(now_us(), host, transmit);
        }
        if self.gateway.linked_hosts() == 0 {
            self.has_host.send_replace(false);
            self.readiness.wait_for(HOST_NEED, cause);
        }
    }
}
