//! The gateway coordinates its parts. Datagrams, batches and the time go in, and datagrams, batches
//! and store requests come out.

use crate::checkpoints::CheckpointQueue;
use crate::connections::{Connections, Greeting, Received};
use crate::directors::DirectorLinks;
use crate::hosts::{HostLinks, Urgency};
use crate::levels::Levels;
use crate::metrics::Metrics;
use crate::npcs::NpcAdoption;
use crate::pages::Pages;
use crate::sessions::{Outputs, SessionEnd, Sessions};
use crate::settings::Settings;
use crate::shutdown::{Remaining, Shutdown, ShutdownMode, ShutdownStage};
use crate::store_requests::{Lookup, StoreRequests, Stored};
use crate::timers::Timers;
use crate::traces::Traces;
use crate::travellers::Travellers;
use bytes::Bytes;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use throng_domain::messages::{
    Command, DirectorToGateway, GatewayToDirector, GatewayToHost, HostToGateway, PackedResult,
    ResultItem,
};
use throng_domain::registry::{Registry, RegistryEntry, RegistryKey};
use throng_domain::{
    CharacterId, DirectorId, GatewayId, HostId, LevelPart, Member, PREFETCH_BATCH, Record,
    Topology, WorldTime,
};
use throng_netcode::{ClientMessage, Dropped, Goodbye, Listener, Transmit, WebAccess};

pub struct Gateway {
    id: GatewayId,
    connections: Connections,
    sessions: Sessions,
    hosts: HostLinks,
    directors: DirectorLinks,
    levels: Levels,
    pages: Pages,
    npcs: NpcAdoption,
    travellers: Travellers,
    store: StoreRequests,
    traces: Traces,
    timers: Timers,
    shutdown: Shutdown,
}

/// The path of a move, and of the snapshot that answers it.
impl Gateway {
    /// Takes a datagram from anyone, and returns whether it was good. A bad one is counted and gets
    /// no reply.
    pub fn receive_datagram(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> bool {
        self.detect_stall(now);
        self.timers.note_datagram(now);
        if Listener::is_handshake(datagram) {
            self.timers.note_exchange(now);
        }
        let result = self.dispatch_datagram(now, from, datagram, transmit);
        if let Err(reason) = &result {
            self.connections.count_dropped(reason);
        }
        result.is_ok()
    }

    /// Makes the next datagrams cheaper to take, if they are from the first [`PREFETCH_BATCH`] of
    /// these clients.
    pub fn prefetch_senders(&self, clients: impl Iterator<Item = SocketAddr>) {
        let characters = self.connections.prefetch(clients);
        let _ = self.sessions.prefetch(characters);
    }

    fn dispatch_datagram(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        let is_open = self.is_open();
        match self
            .connections
            .receive(now, from, datagram, is_open, transmit)?
        {
            Received::Moves(character, packet, trace) => {
                let (sessions, mut outputs) = self.sessions_and_outputs();
                sessions.submit_moves(now, character, packet, trace, &mut outputs);
            }
            Received::Messages(messages) => {
                for message in messages {
                    let message = ClientMessage::decode(&message).ok_or(Dropped::Malformed)?;
                    self.receive_message(now, from, message, transmit);
                }
            }
            Received::LinkQuality(character, link) => self.sessions.set_link(character, link),
            Received::ChunkRequest => self.timers.note_exchange(now),
            Received::Disconnect(disconnect) => self.sessions.disconnect(disconnect),
            Received::Flood(disconnect) => {
                self.sessions.disconnect(disconnect);
                return Err(Dropped::Overloaded);
            }
            Received::Nothing => {}
        }
        Ok(())
    }

    pub fn take_host_batches(
        &mut self,
        now: WorldTime,
    ) -> impl Iterator<Item = (HostId, GatewayToHost)> {
        self.hosts.take_batches(now)
    }

    pub fn receive_host_batch(
        &mut self,
        now: WorldTime,
        host: HostId,
        batch: HostToGateway,
        transmit: &mut Transmit,
    ) {
        self.detect_stall(now);
        self.hosts
            .receive_status(now, host, batch.status, batch.pong);
        if let Some(hashes) = batch.levels {
            self.hosts.set_levels(host, hashes);
        }
        for edition in batch.pages {
            self.pages.receive(now, host, edition);
        }
        for item in batch.results {
            self.receive_results(now, item, transmit);
        }
        for record in batch.claims {
            let (sessions, mut outputs) = self.sessions_and_outputs();
            sessions.receive_claim(now, host, record, &mut outputs);
        }
        for answer in batch.recalled {
            let (sessions, mut outputs) = self.sessions_and_outputs();
            if let Some(end) = sessions.receive_recalled(now, host, answer, &mut outputs) {
                self.end_session(now, end, transmit);
            }
        }
        for refusal in batch.refusals {
            if let Some(end) = self.sessions.receive_refusal(refusal) {
                self.end_session(now, end, transmit);
            }
        }
        for request in batch.trace_requests {
            self.sessions.start_tracing(now, request);
        }
    }

    fn receive_results(&mut self, now: WorldTime, item: ResultItem, transmit: &mut Transmit) {
        match item {
            ResultItem::Packed(items) => {
                let mut ahead = PackedResult::read_all(&items.bytes).map(|result| result.character);
                for (index, result) in PackedResult::read_all(&items.bytes).enumerate() {
                    if index.is_multiple_of(PREFETCH_BATCH) {
                        let clients = self.sessions.prefetch(&mut ahead);
                        let _ = self.connections.prefetch(clients);
                    }
                    if let Some(outgoing) = self.sessions.receive_packed_result(now, result) {
                        self.connections
                            .send_snapshot(now, outgoing, &self.pages, transmit);
                    }
                }
            }
            ResultItem::Single(mut result) => {
                let (sessions, mut outputs) = self.sessions_and_outputs();
                if let Some(outgoing) = sessions.receive_tick_result(now, &mut result, &mut outputs)
                {
                    self.connections
                        .send_snapshot(now, outgoing, &self.pages, transmit);
                }
            }
        }
    }

    /// Borrows the sessions together with the parts that they write to.
    fn sessions_and_outputs(&mut self) -> (&mut Sessions, Outputs<'_>) {
        let outputs = Outputs {
            hosts: &mut self.hosts,
            directors: &mut self.directors,
            store: &mut self.store,
            traces: &mut self.traces,
        };
        (&mut self.sessions, outputs)
    }
}

/// How sessions begin and end.
impl Gateway {
    fn receive_message(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        message: ClientMessage,
        transmit: &mut Transmit,
    ) {
        match message {
            ClientMessage::Hello { version, .. } => {
                self.log_in(now, from, Greeting::new(version, Vec::new()), transmit);
            }
            ClientMessage::Resume {
                version,
                unanswered,
                ..
            } => self.log_in(now, from, Greeting::new(version, unanswered), transmit),
            ClientMessage::LevelReady { hash } => self.connections.note_level_ready(from, hash),
            ClientMessage::Action(action) => {
                let flooder = self.connections.receive_action(
                    now,
                    from,
                    action,
                    &self.sessions,
                    &mut self.directors,
                    transmit,
                );
                if let Some(disconnect) = flooder {
                    self.sessions.disconnect(disconnect);
                }
            }
        }
    }

    fn log_in(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        greeting: Greeting,
        transmit: &mut Transmit,
    ) {
        let registry = self.directors.registry();
        let welcomed =
            self.connections
                .greet(now, from, &greeting, &self.sessions, registry, transmit);
        let Some(start) = welcomed else {
            return;
        };
        let character = start.character;
        let replaced = SessionEnd::resumable(character, Goodbye::Replaced);
        let earlier = self.end_session(now, replaced, transmit);
        let (sessions, mut outputs) = self.sessions_and_outputs();
        sessions.begin_player(now, start, from, earlier, &mut outputs);
        if !greeting.unanswered.is_empty() {
            sessions.submit_moves(now, character, &greeting.unanswered, None, &mut outputs);
        }
    }

    /// Gives a character up, saves it, and tells its client why. Returns its last record.
    fn end_session(
        &mut self,
        now: WorldTime,
        end: SessionEnd,
        transmit: &mut Transmit,
    ) -> Option<Record> {
        let (sessions, mut outputs) = self.sessions_and_outputs();
        let ended = sessions.end(now, end, &mut outputs)?;
        if ended.may_free_npc {
            self.npcs.request_scan();
        }
        if let Some(client) = ended.client {
            self.connections.dismiss(now, client, end.reason, transmit);
        }
        ended.record
    }

    /// Asks a player to resume elsewhere, trying `gateway` first. It plays on here until it has.
    /// Returns false if the player is not here, or no such gateway is listed.
    pub fn move_player(&mut self, character: CharacterId, gateway: GatewayId) -> bool {
        let client = self.sessions.client(character);
        client.is_some_and(|client| self.connections.request_move(client, gateway))
    }

    /// Each lookup must be answered with [`Self::finish_lookup`].
    pub fn take_lookups(&mut self) -> Vec<Lookup> {
        self.store.take_lookups()
    }

    /// Takes the store's answer, which is an error if the store failed.
    pub fn finish_lookup<E>(
        &mut self,
        now: WorldTime,
        lookup: Lookup,
        answer: Result<Stored, E>,
        transmit: &mut Transmit,
    ) {
        let (sessions, mut outputs) = self.sessions_and_outputs();
        if let Some(end) = sessions.finish_lookup(now, lookup, answer, &mut outputs) {
            self.end_session(now, end, transmit);
        }
    }

    /// Moves new checkpoints to `queue`. Returns whether to write them at once: a character has
    /// left a world, and its next login there may read the store at any moment.
    pub fn queue_checkpoints(&mut self, queue: &mut CheckpointQueue) -> bool {
        if std::mem::take(&mut queue.has_reconnected) {
            self.sessions.forget_checkpoints();
        }
        let synced_at = self.directors.registry_synced_at();
        queue.extend(
            self.store.take_checkpoints(),
            self.directors.registry(),
            synced_at,
        )
    }
}

/// Streams to zone hosts and directors.
impl Gateway {
    pub fn host_connected(&mut self, now: WorldTime, host: HostId) {
        self.hosts.open(now, host);
        self.hosts.send_registry(self.directors.registry());
        self.sessions.recall_all_from(host, &mut self.hosts);
    }

    /// Fails the host's characters over to other hosts at once.
    pub fn host_disconnected(&mut self, now: WorldTime, host: HostId, transmit: &mut Transmit) {
        self.detect_stall(now);
        self.hosts.close(host);
        self.poll_sessions(now, transmit);
    }

    pub fn director_connected(&mut self, director: DirectorId) {
        self.directors.open(director, self.sessions.list());
    }

    pub fn director_disconnected(&mut self, director: DirectorId) {
        self.directors.close(director);
    }

    pub fn take_director_batches(&mut self) -> Vec<(DirectorId, GatewayToDirector)> {
        self.directors.take_batches()
    }

    pub fn receive_director_batch(
        &mut self,
        now: WorldTime,
        batch: DirectorToGateway,
        transmit: &mut Transmit,
    ) {
        self.detect_stall(now);
        self.directors.receive_status(&batch);
        if let Some(gateways) = batch.crowded_gateways {
            self.travellers.set_crowded(gateways);
        }
        for entry in batch.entries {
            self.receive_entry(now, entry, transmit);
        }
        self.hosts.send_registry(self.directors.registry());
        for command in batch.commands {
            self.receive_command(now, command);
        }
    }

    fn receive_entry(&mut self, now: WorldTime, entry: RegistryEntry, transmit: &mut Transmit) {
        let key = entry.key;
        let is_new = self.directors.merge(entry);
        if is_new && let RegistryKey::Level(_) = key {
            self.levels.note_entry(now, self.directors.registry());
        }
        if is_new && let RegistryKey::Character(character) = key {
            let registry = self.directors.registry();
            if registry.npc(character).is_some() {
                self.npcs.add_candidate(character);
            }
            if let Some((client, reason)) = self.sessions.apply_removal(now, character, registry) {
                self.connections.kick(now, client, reason, transmit);
            }
        }
    }

    fn receive_command(&mut self, now: WorldTime, command: Command) {
        let (sessions, mut outputs) = self.sessions_and_outputs();
        if let Some((client, message)) = sessions.receive_command(now, command, &mut outputs) {
            self.connections
                .queue_message(client, message, &mut self.directors);
        }
    }
}

/// The levels that clients download.
impl Gateway {
    /// The parts that the gateway should hold, if they may have changed since the last call.
    pub fn take_wanted_parts(&mut self, now: WorldTime) -> Option<Vec<LevelPart>> {
        self.levels.take_wanted(now, self.directors.registry())
    }

    /// Takes all the parts that the gateway holds from now on, by their hashes.
    pub fn set_level_parts(&mut self, parts: BTreeMap<u64, Bytes>) {
        self.levels.set_parts(parts);
    }

    fn report_pushes(&mut self, now: WorldTime) {
        let registry = self.directors.registry();
        let waiters = self.connections.waiters(now);
        let progress = self.levels.progress(now, registry, &self.hosts, waiters);
        self.directors.set_push_progress(progress);
    }
}

/// Periodic work.
impl Gateway {
    /// Runs the timers. Call it once a turn, after passing in what has arrived.
    pub fn poll(&mut self, now: WorldTime, transmit: &mut Transmit) {
        self.detect_stall(now);
        if self
            .timers
            .start_upkeep(now, self.hosts.is_before_tick(now))
        {
            self.hosts.poll(now, self.sessions.count() > 0);
            self.poll_connections(now, transmit);
            self.adopt_npcs(now);
            self.poll_sessions(now, transmit);
            self.report_pushes(now);
        }
        self.connections.send_chunks(now, &self.levels, transmit);
        if self.timers.start_cleanup(now) {
            self.connections.expire(now);
            self.directors.expire(now);
            self.pages.expire(now);
            self.move_travellers(now);
            self.sessions.update_gauges();
            self.hosts.update_gauges();
        }
    }

    /// When the next turn should be. Call it once this turn's batches have been taken.
    pub fn next_turn_at(&mut self, now: WorldTime) -> WorldTime {
        let has_sessions = self.sessions.count() > 0;
        self.timers.next_turn_at(
            now,
            self.hosts.next_send_at(now),
            has_sessions,
            self.connections.count(),
        )
    }

    /// Whether the next turn is far off, so that whatever arrives must bring it forward.
    pub fn is_asleep(&self) -> bool {
        self.timers.is_asleep()
    }

    fn detect_stall(&mut self, now: WorldTime) {
        if let Some(stall) = self.timers.detect_stall(now) {
            self.sessions.credit_stall(now, stall);
        }
    }

    fn poll_connections(&mut self, now: WorldTime, transmit: &mut Transmit) {
        for disconnect in self.connections.poll(now, transmit) {
            self.sessions.disconnect(disconnect);
        }
        let is_open = self.is_open();
        self.connections
            .prepare_resumes(now, is_open, &mut self.sessions, transmit);
        self.connections.send_messages(
            now,
            &self.sessions,
            &self.levels,
            &mut self.directors,
            transmit,
        );
    }

    fn move_travellers(&mut self, now: WorldTime) {
        let hosts_in_use = self.hosts.count_in_use(now);
        for (character, gateway) in self
            .travellers
            .poll(now, hosts_in_use, self.sessions.players())
        {
            self.move_player(character, gateway);
        }
    }

    fn adopt_npcs(&mut self, now: WorldTime) {
        if !self.is_open() || self.directors.is_registry_suspect(now) {
            return;
        }
        let is_held = |character| self.sessions.epoch(character).is_some();
        let starts = self
            .npcs
            .take_starts(now, self.directors.registry(), is_held);
        let (sessions, mut outputs) = self.sessions_and_outputs();
        for start in starts {
            sessions.begin_npc(now, start, &mut outputs);
        }
    }

    fn poll_sessions(&mut self, now: WorldTime, transmit: &mut Transmit) {
        let (sessions, mut outputs) = self.sessions_and_outputs();
        for end in sessions.poll(now, &mut outputs) {
            self.end_session(now, end, transmit);
        }
    }

    /// Ends the open spans. Call it once datagrams and batches have been sent.
    pub fn end_spans(&mut self, clock: impl Fn() -> WorldTime) {
        self.traces.end_spans(clock, |span| {
            if let Some(host) = self.sessions.host(span.character)
                && let Some(batch) = self.hosts.batch_for(host, Urgency::NextTick)
            {
                batch.spans.push(span);
            }
        });
    }
}

/// Starting, membership of the cluster, and shutdown.
impl Gateway {
    pub fn new(settings: Settings, metrics: Metrics) -> Self {
        let mut rng = StdRng::from_seed(settings.seed);
        Self {
            id: settings.id,
            travellers: Travellers::default(),
            connections: Connections::new(&settings, &mut rng, metrics.clone()),
            sessions: Sessions::new(metrics.clone()),
            hosts: HostLinks::new(metrics.clone()),
            directors: DirectorLinks::default(),
            levels: Levels::default(),
            pages: Pages::new(metrics.shed.clone()),
            npcs: NpcAdoption::new(settings.id),
            store: StoreRequests::default(),
            traces: Traces::new(metrics.tracer, settings.traced_share, rng.random()),
            timers: Timers::default(),
            shutdown: Shutdown::default(),
        }
    }

    pub fn set_topology(&mut self, topology: &Topology) {
        self.hosts.set_placement(topology.placement());
        self.directors.set_topology(topology);
        self.npcs.set_gateways(topology.gateway_shards());
        self.travellers.set_topology(self.id, topology);
        self.connections.set_topology(topology);
    }

    /// Replaces [`Settings::public_address`] with one address or more.
    pub fn set_public_addresses(&mut self, addresses: &[SocketAddr]) {
        self.connections.set_public_addresses(addresses);
    }

    /// Has tickets list the gateway's listeners for browsers.
    pub fn set_web_access(&mut self, access: WebAccess) {
        self.connections.set_web_access(access);
    }

    /// What the gateway lists about itself in the store, or None if it should not be listed.
    /// Directors send players only to gateways that are listed.
    pub fn member(&self, private_address: Option<SocketAddr>) -> Option<Member> {
        if self.hosts.count() == 0 || self.shutdown.has_started() {
            return None;
        }
        Some(
            self.connections
                .member(self.sessions.player_count(), private_address),
        )
    }

    /// Whether the gateway wants clients and NPCs. If not, they are better off on another.
    fn is_open(&self) -> bool {
        !self.shutdown.has_started() && !self.hosts.is_cut_off()
    }

    /// The limit on players is for all shards of a gateway together.
    pub fn set_other_shards_connections(&mut self, connections: usize) {
        self.connections.set_other_shards_connections(connections);
    }

    pub fn clients(&self) -> impl Iterator<Item = SocketAddr> {
        self.connections.clients()
    }

    /// Whether a client has completed its handshake, and its connection has not ended.
    pub fn has_client(&self, client: SocketAddr) -> bool {
        self.connections.has_client(client)
    }

    pub fn host_count(&self) -> usize {
        self.hosts.count()
    }

    /// How many connections and how many sessions the gateway holds.
    pub fn footprint(&self) -> (usize, usize) {
        (self.connections.count(), self.sessions.count())
    }

    pub fn registry(&self) -> &Registry {
        self.directors.registry()
    }

    /// Admits nobody more. Keep running the gateway until [`Self::poll_shutdown`] says that it has
    /// finished, and then call [`Self::abandon_sessions`].
    pub fn start_shutdown(&mut self, now: WorldTime, mode: ShutdownMode, transmit: &mut Transmit) {
        self.shutdown.start(now, mode);
        match mode {
            ShutdownMode::Drain => self.connections.start_draining(),
            ShutdownMode::LogOut => {
                self.connections.dismiss_all(now, transmit);
                self.sessions.disconnect_all(now);
            }
        }
    }

    pub fn poll_shutdown(&mut self, now: WorldTime) -> ShutdownStage {
        if !self.shutdown.has_started() {
            return ShutdownStage::Running;
        }
        let remaining = Remaining {
            has_unasked_clients: self.connections.has_unasked_clients(),
            has_players: self.connections.count() > 0 || self.sessions.player_count() > 0,
            has_sessions: self.sessions.count() > 0,
            knows_other_gateway: self.connections.knows_other_gateway(),
        };
        self.shutdown.advance(now, remaining)
    }

    /// Saves every character's newest record. Clients are told nothing, and so try to resume.
    pub fn abandon_sessions(&mut self, now: WorldTime) {
        self.connections.clear();
        for end in self.sessions.ends_for_shutdown(now) {
            self.end_session(now, end, &mut |_, _| ());
        }
    }
}
