//! The event loop carries datagrams, batches and the store's answers to and from the gateway's
//! logic.

use super::checkpoint_writer::CheckpointWriter;
use super::level_parts::PartReader;
use super::shards::{PortSharing, Shards};
use super::socket::{Socket, SystemWire};
use super::streams::{StreamEvent, Streams};
use crate::gateway::Gateway;
use crate::metrics::Metrics;
use crate::shutdown::{ShutdownMode, ShutdownStage};
use crate::store_requests::{Lookup, Stored};
use std::cell::RefCell;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use throng_domain::messages::{GatewayToDirector, GatewayToHost};
use throng_domain::{DirectorId, HostId, Member, Topology, WorldTime};
use throng_netcode::WebAccess;
use throng_runtime::{Readiness, now, timed};
use throng_store::{Store, StoreError, call_span};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{self, Instant};

/// What the gateway's readiness waits for while it has no stream to a host.
pub(super) const HOST_NEED: &str = "a zone host";
const PLAYERS_NEED: &str = "its players to leave";

pub(super) struct EventLoop {
    pub(super) gateway: Gateway,
    pub(super) socket: Socket<SystemWire>,
    pub(super) port_sharing: PortSharing,
    pub(super) hosts: Streams<GatewayToHost>,
    pub(super) directors: Streams<GatewayToDirector>,
    pub(super) store: Arc<dyn Store>,
    pub(super) lookups: JoinSet<(Lookup, Result<Stored, StoreError>)>,
    pub(super) checkpoints: CheckpointWriter,
    pub(super) level_parts: PartReader,
    pub(super) membership: Membership,
    /// Only the first shard reports the gateway's readiness.
    pub(super) readiness: Option<Readiness>,
    pub(super) metrics: Metrics,
}

/// What the event loop shares with the tasks that find its addresses and list it in the store.
pub(super) struct Membership {
    pub(super) topology: watch::Receiver<Topology>,
    pub(super) public_addresses: watch::Receiver<Vec<SocketAddr>>,
    pub(super) private_address: Arc<OnceLock<SocketAddr>>,
    pub(super) web_access: WebAccess,
    pub(super) private_web_access: WebAccess,
    pub(super) certificate_hashes: watch::Receiver<Vec<[u8; 32]>>,
    pub(super) shards: Shards,
    /// Which of the shards this is.
    pub(super) index: usize,
}

impl EventLoop {
    /// Moves go to hosts once a tick, but snapshots go to clients as soon as they arrive.
    pub(super) async fn run_until(&mut self, is_done: impl Fn(&mut Gateway) -> bool) {
        let mut next_turn = std::pin::pin!(time::sleep_until(Instant::now()));
        while !is_done(&mut self.gateway) {
            let is_asleep = self.gateway.is_asleep();
            let mut must_turn = is_asleep;
            tokio::select! {
                biased;
                () = &mut next_turn => must_turn = true,
                Some(event) = self.hosts.events.recv() => self.handle_host_event(event),
                Some(event) = self.directors.events.recv(), if is_asleep => {
                    self.handle_director_event(now(), event);
                }
                Ok(()) = self.membership.topology.changed(), if is_asleep => {
                    self.membership.topology.mark_changed();
                }
                Ok(()) = self.level_parts.held.changed(), if is_asleep => {
                    self.level_parts.held.mark_changed();
                }
                () = self.socket.wait_for_datagram(), if is_asleep => {}
            }
            if must_turn {
                self.turn();
                let now = now();
                let wait = self.gateway.next_turn_at(now) - now;
                next_turn.as_mut().reset(Instant::now() + wait);
            }
            self.socket.flush();
            self.gateway.end_spans(now);
        }
    }

    fn turn(&mut self) {
        self.update_addresses();
        self.follow_other_shards();
        self.read_socket();
        let now = now();
        self.finish_lookups(now);
        while let Ok(event) = self.directors.events.try_recv() {
            self.handle_director_event(now, event);
        }
        self.update_topology();
        self.update_level_parts(now);
        self.gateway.poll(now, &mut self.socket.transmit());
        self.send_output(now);
        self.update_listing();
    }

    fn follow_other_shards(&mut self) {
        let Membership { shards, index, .. } = &self.membership;
        let (connections, _) = self.gateway.footprint();
        let others = shards.exchange_connections(*index, connections);
        self.gateway.set_other_shards_connections(others);
        self.port_sharing
            .poll(now(), shards, &self.gateway, &mut self.socket);
    }

    fn read_socket(&mut self) {
        let now = now();
        let gateway = RefCell::new(&mut self.gateway);
        self.socket.receive(
            now,
            |arrivals| {
                gateway
                    .borrow()
                    .prefetch_senders(arrivals.iter().map(|arrival| arrival.from))
            },
            |from, datagram, reply| {
                gateway
                    .borrow_mut()
                    .receive_datagram(now, from, datagram, reply)
            },
        );
        let in_use = |client| self.gateway.has_client(client);
        self.socket.web_clients().keep_open(in_use);
    }

    /// Sends the gateway's batches and store requests.
    fn send_output(&mut self, now: WorldTime) {
        for director in self.directors.send(self.gateway.take_director_batches()) {
            self.close_director(director, "a director has stopped reading its stream");
        }
        for host in self.hosts.send(self.gateway.take_host_batches(now)) {
            self.close_host(host, "a zone host has stopped reading its stream");
        }
        for lookup in self.gateway.take_lookups() {
            self.start_lookup(lookup);
        }
        self.checkpoints.take_from(&mut self.gateway);
    }

    fn handle_host_event(&mut self, event: StreamEvent<GatewayToHost>) {
        match event {
            StreamEvent::Batch(host, batch) => {
                self.gateway
                    .receive_host_batch(now(), host, batch, &mut self.socket.transmit());
            }
            StreamEvent::Opened(host, stream) => {
                if self.hosts.opened(host, stream) {
                    self.gateway.host_connected(now(), host);
                    self.update_listing();
                    if let Some(readiness) = &self.readiness {
                        readiness.has(HOST_NEED);
                    }
                }
            }
            StreamEvent::Closed(host, cause) => self.close_host(host, &cause),
        }
    }

    fn close_host(&mut self, host: HostId, cause: &str) {
        if self.hosts.closed(host) {
            self.metrics.streams_lost.add("zone_host", 1);
            tracing::warn!(cause, "lost a zone host");
            self.gateway
                .host_disconnected(now(), host, &mut self.socket.transmit());
            self.update_listing();
        }
        if self.gateway.host_count() == 0 {
            self.wait_for(HOST_NEED, cause);
        }
    }

    fn handle_director_event(&mut self, now: WorldTime, event: StreamEvent<GatewayToDirector>) {
        match event {
            StreamEvent::Batch(_, batch) => {
                self.gateway
                    .receive_director_batch(now, batch, &mut self.socket.transmit());
            }
            StreamEvent::Opened(director, stream) => {
                if self.directors.opened(director, stream) {
                    self.gateway.director_connected(director);
                }
            }
            StreamEvent::Closed(director, cause) => self.close_director(director, &cause),
        }
    }

    fn close_director(&mut self, director: DirectorId, cause: &str) {
        if self.directors.closed(director) {
            self.metrics.streams_lost.add("director", 1);
            tracing::warn!(cause, "lost a director");
        }
        self.gateway.director_disconnected(director);
    }

    fn start_lookup(&mut self, lookup: Lookup) {
        let store = self.store.clone();
        let tracer = self.metrics.tracer.clone();
        self.lookups.spawn(async move {
            let record = timed(store.record(lookup.world, lookup.character));
            let attributes = async {
                match lookup.attributes_of {
                    Some(login) => store.ticket_attributes(lookup.character, login).await,
                    None => Ok(None),
                }
            };
            let (call, attributes) = tokio::join!(record, attributes);
            if let Some(trace) = lookup.trace {
                tracer.emit(call_span(&*store, trace, "record", &call));
            }
            let (_, record) = call;
            let answer = attributes
                .and_then(|attributes| record.map(|record| Stored { record, attributes }));
            (lookup, answer)
        });
    }

    fn finish_lookups(&mut self, now: WorldTime) {
        while let Some(Ok((lookup, answer))) = self.lookups.try_join_next() {
            if let Err(error) = &answer {
                let character = lookup.character.0;
                tracing::debug!(%error, character, "could not read a checkpoint");
            }
            self.gateway
                .finish_lookup(now, lookup, answer, &mut self.socket.transmit());
        }
    }

    fn update_addresses(&mut self) {
        let addresses = &mut self.membership.public_addresses;
        if addresses.has_changed().unwrap_or(false) {
            self.gateway
                .set_public_addresses(&addresses.borrow_and_update());
        }
        let membership = &mut self.membership;
        let hashes = membership.certificate_hashes.borrow();
        if *hashes != membership.web_access.certificate_hashes {
            membership.web_access.certificate_hashes = hashes.clone();
            membership.private_web_access.certificate_hashes = hashes.clone();
            self.gateway.set_web_access(membership.web_access.clone());
        }
    }

    fn update_level_parts(&mut self, now: WorldTime) {
        let PartReader { wanted, held } = &mut self.level_parts;
        // Every shard has the same registry.
        if self.membership.index == 0
            && let Some(parts) = self.gateway.take_wanted_parts(now)
        {
            wanted.send_replace(parts);
        }
        if held.has_changed().unwrap_or(false) {
            self.gateway
                .set_level_parts(held.borrow_and_update().held().clone());
        }
    }

    fn update_topology(&mut self) {
        if !self.membership.topology.has_changed().unwrap_or(false) {
            return;
        }
        let topology = self.membership.topology.borrow_and_update();
        self.gateway.set_topology(&topology);
        self.hosts.set_topology(&topology);
        self.directors.set_topology(&topology);
        let lists_host = topology.hosts().next().is_some();
        drop(topology);
        if self.gateway.host_count() == 0 && !lists_host {
            self.wait_for(HOST_NEED, "none is running");
        }
    }

    fn wait_for(&self, need: &'static str, cause: &str) {
        if let Some(readiness) = &self.readiness {
            readiness.wait_for(need, cause);
        }
    }

    fn update_listing(&self) {
        let private_address = self.membership.private_address.get().copied();
        let member = self.gateway.member(private_address).map(|member| Member {
            private_web_access: self.membership.private_web_access.clone(),
            ..member
        });
        self.membership.shards.all[self.membership.index]
            .member
            .send_replace(member);
    }

    pub(super) async fn shut_down(&mut self, mode: ShutdownMode) {
        self.gateway
            .start_shutdown(now(), mode, &mut self.socket.transmit());
        self.update_listing();
        if mode == ShutdownMode::Drain {
            self.run_until(|gateway| gateway.poll_shutdown(now()) != ShutdownStage::AskingClients)
                .await;
            self.wait_for(PLAYERS_NEED, "it is stopping");
        }
        self.run_until(|gateway| gateway.poll_shutdown(now()) == ShutdownStage::Finished)
            .await;
        self.gateway.abandon_sessions(now());
        self.send_output(WorldTime::NEVER);
        self.gateway.end_spans(now);
    }

    /// Closes the streams.
    pub(super) fn into_socket(self) -> Socket<SystemWire> {
        self.socket
    }
}
