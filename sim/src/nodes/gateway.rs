//! A [`GatewayNode`] stands in for a gateway's shell: its socket, its streams and its store calls.

use super::context::Context;
use super::player::player_at;
use crate::event::{Datagram, GatewayWork, HostWork, Work};
use crate::network::Network;
use crate::setup::TICKET_KEY;
use bytes::Bytes;
use rand::RngExt;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use throng_domain::messages::{DirectorToGateway, HostToGateway};
use throng_domain::{
    DirectorId, Duration, GatewayId, HostId, LevelPart, NodeId, TopologyCache, WorldTime,
};
use throng_gateway::{
    CheckpointQueue, Gateway, Metrics, Settings, ShutdownMode, ShutdownStage, TURN_INTERVAL,
};
use throng_netcode::Transmit;
use throng_netcode::WebAccess;
use throng_rpc::Batch;

/// How long the store takes to answer a lookup.
const STORE_DELAY: Duration = Duration::from_millis(1);

pub(crate) struct GatewayNode {
    id: GatewayId,
    pub(crate) logic: Gateway,
    address: SocketAddr,
    topology: TopologyCache,
    /// The hosts that the store last listed.
    pub(crate) listed_hosts: Vec<HostId>,
    wanted_parts: Vec<LevelPart>,
    level_parts: BTreeMap<u64, Bytes>,
    checkpoints: CheckpointQueue,
    write_checkpoints_at: WorldTime,
    /// On the network's clock. A `Turn` that comes sooner has been overtaken by a wake-up.
    turn_at: WorldTime,
    /// The gateway has finished draining, and its process should end.
    pub(crate) has_exited: bool,
}

impl GatewayNode {
    pub(crate) fn start(context: &mut Context, id: GatewayId, metrics: Metrics) -> Self {
        let network = &mut *context.network;
        let address = network.bind(id);
        let settings = Settings {
            id,
            ticket_keys: vec![TICKET_KEY.into()],
            public_address: address,
            max_players: context.setup.max_players,
            download_bytes_per_s: context.setup.download_bytes_per_s,
            traced_share: context.setup.traced_share,
            seed: network.rng.random(),
        };
        let phase = network.random_delay(TURN_INTERVAL);
        network.schedule(phase, id, Work::Gateway(GatewayWork::Turn));
        let mut logic = Gateway::new(settings, metrics.clone());
        logic.set_web_access(WebAccess {
            websocket_url: format!("ws://{address}"),
            ..WebAccess::default()
        });
        Self {
            id,
            logic,
            address,
            topology: TopologyCache::default(),
            listed_hosts: Vec::new(),
            wanted_parts: Vec::new(),
            level_parts: BTreeMap::new(),
            checkpoints: CheckpointQueue::new(metrics),
            write_checkpoints_at: WorldTime::ZERO,
            turn_at: WorldTime::ZERO,
            has_exited: false,
        }
    }

    pub(crate) fn handle(&mut self, context: &mut Context, from: NodeId, work: GatewayWork) {
        if !matches!(work, GatewayWork::Turn) {
            self.wake(context.network);
        }
        match work {
            GatewayWork::Datagram(mut datagram) => {
                self.with_logic(context, |logic, now, transmit| {
                    logic.receive_datagram(now, datagram.from, &mut datagram.bytes, transmit);
                })
            }
            GatewayWork::FromHost(stream, _) | GatewayWork::FromDirector(stream, _)
                if context.network.stream(self.id, from) != Some(stream) => {}
            GatewayWork::FromHost(_, message) => {
                let batch = HostToGateway::from_message(message);
                self.with_logic(context, |logic, now, transmit| {
                    logic.receive_host_batch(now, HostId(from.0), batch, transmit);
                });
            }
            GatewayWork::FromDirector(_, message) => {
                let batch = DirectorToGateway::from_message(message);
                self.with_logic(context, |logic, now, transmit| {
                    logic.receive_director_batch(now, batch, transmit);
                });
            }
            GatewayWork::LookedUp(lookup) => {
                let answer = if context.store.is_down {
                    Err(())
                } else {
                    Ok(context.store.look_up(lookup))
                };
                self.with_logic(context, |logic, now, transmit| {
                    logic.finish_lookup(now, lookup, answer, transmit);
                });
            }
            GatewayWork::Turn if context.network.now() < self.turn_at => {}
            GatewayWork::Turn => self.turn(context),
        }
    }

    /// Gives a sleeping gateway a turn, since something is about to arrive.
    pub(crate) fn wake(&mut self, network: &mut Network) {
        if self.logic.is_asleep() {
            self.schedule_turn(network, Duration::ZERO);
        }
    }

    fn schedule_turn(&mut self, network: &mut Network, wait: Duration) {
        self.turn_at = network.now() + wait;
        network.schedule(wait, self.id, Work::Gateway(GatewayWork::Turn));
    }

    /// Calls the logic with the gateway's own time, and sends what it transmits to the players.
    fn with_logic(
        &mut self,
        context: &mut Context,
        call: impl FnOnce(&mut Gateway, WorldTime, &mut Transmit),
    ) {
        let now = context.network.clock(self.id);
        let from = self.address;
        let mut datagrams = Vec::new();
        let transmit = &mut |to, bytes: &[u8]| {
            datagrams.push(Datagram {
                from,
                to,
                bytes: bytes.to_vec(),
            })
        };
        context
            .meter
            .time_routing(|| call(&mut self.logic, now, transmit));
        for datagram in datagrams {
            context.players[player_at(datagram.to)].send_down(context.network, datagram);
        }
    }

    /// Runs the gateway's timers, and sends all that it has gathered since the last turn.
    fn turn(&mut self, context: &mut Context) {
        self.with_logic(context, |logic, now, transmit| logic.poll(now, transmit));
        let now = context.network.clock(self.id);
        if let Some(parts) = self.logic.take_wanted_parts(now) {
            self.wanted_parts = parts;
            self.exchange_level_parts(context);
        }
        if self.logic.poll_shutdown(now) == ShutdownStage::Finished {
            self.logic.abandon_sessions(now);
            self.has_exited = true;
        }
        let is_urgent = self.logic.queue_checkpoints(&mut self.checkpoints);
        if is_urgent || self.has_exited || now >= self.write_checkpoints_at {
            self.write_checkpoints(context, now);
        }
        // A gateway that exits sends all that it has left.
        let sent_at = if self.has_exited {
            WorldTime::NEVER
        } else {
            now
        };
        self.send_output(context.network, sent_at);
        self.logic.end_spans(|| now);
        let wait = self.logic.next_turn_at(now) - now;
        self.schedule_turn(context.network, wait);
    }

    fn exchange_level_parts(&mut self, context: &mut Context) {
        let mut parts = self.level_parts.clone();
        parts.retain(|&hash, _| self.wanted_parts.iter().any(|part| part.hash == hash));
        if context.store.is_reached_by(self.id) {
            context.store.exchange_parts(&self.wanted_parts, &mut parts);
        }
        if !parts.keys().eq(self.level_parts.keys()) {
            self.level_parts = parts.clone();
            self.logic.set_level_parts(parts);
        }
    }

    fn send_output(&mut self, network: &mut Network, now: WorldTime) {
        for (director, batch) in self.logic.take_director_batches() {
            let stream = network.stream(self.id, director).unwrap();
            for message in batch.into_messages() {
                network.send(self.id, director, Work::Director(stream, message));
            }
        }
        for (host, batch) in self.logic.take_host_batches(now) {
            let stream = network.stream(self.id, host).unwrap();
            for message in batch.into_messages() {
                network.send(
                    self.id,
                    host,
                    Work::Host(HostWork::FromGateway(stream, message)),
                );
            }
        }
        for lookup in self.logic.take_lookups() {
            network.schedule(
                STORE_DELAY,
                self.id,
                Work::Gateway(GatewayWork::LookedUp(lookup)),
            );
        }
    }

    fn write_checkpoints(&mut self, context: &mut Context, now: WorldTime) {
        self.write_checkpoints_at = now + CheckpointQueue::WRITE_INTERVAL;
        let store = &mut *context.store;
        let batch = self.checkpoints.take_batch(now, store.connections);
        if !store.is_reached_by(self.id) {
            self.checkpoints.failed();
            return;
        }
        store.begin_saves(batch.len());
        for queued in batch {
            let record = &queued.checkpoint.record;
            let is_stored = store.record(record.zone.world, record.character).is_some();
            if is_stored || !queued.may_be_deleted(now, store.horizon) {
                store.save(queued.checkpoint.record);
            }
        }
        self.checkpoints.written(now);
    }

    pub(crate) fn check_streams(&mut self, context: &mut Context) {
        for peer in context.network.close_broken_streams(self.id) {
            // The peer had one of these two roles, and the other call finds no stream to close.
            self.with_logic(context, |logic, now, transmit| {
                logic.director_disconnected(DirectorId(peer.0));
                logic.host_disconnected(now, HostId(peer.0), transmit);
            });
        }
    }

    /// Lists or unlists the gateway in the store, and gives its logic what the store shows.
    pub(crate) fn refresh(&mut self, context: &mut Context) {
        self.wake(context.network);
        self.exchange_level_parts(context);
        let member = self.logic.member(None);
        if let Some(shown) = context
            .store
            .refresh(context.network.now(), self.id.into(), member)
        {
            let topology = self.topology.refresh(shown);
            self.logic.set_topology(&topology);
            self.listed_hosts = topology.hosts().map(|(host, _)| host).collect();
        }
    }

    pub(crate) fn drain(&mut self, context: &mut Context) {
        self.wake(context.network);
        self.with_logic(context, |logic, now, transmit| {
            logic.start_shutdown(now, ShutdownMode::Drain, transmit);
        });
    }
}
