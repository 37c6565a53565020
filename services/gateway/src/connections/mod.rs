//! Connections are the gateway's side of its clients: handshakes, encryption, rate limits, resume
//! tickets and reliable messages.

mod downloads;
mod greeting;
mod messages;
mod nearby_objects;
mod page_choice;
mod page_rate;
mod page_stream;
mod peer;
mod peer_level;
mod resume;
#[cfg(test)]
mod tests;
mod window;

pub(crate) use greeting::Greeting;

use crate::directors::DirectorLinks;
use crate::levels::{Levels, Waiter};
use crate::metrics::Metrics;
use crate::pages::Pages;
use crate::rate_limit::{Rate, RateLimiter};
use crate::session_start::SessionStart;
use crate::sessions::{Disconnect, OutgoingSnapshot, Sessions};
use crate::settings::Settings;
use downloads::Downloads;
use peer::{ASK_AGAIN_AFTER, Peer, Stage, Traffic};
use rand::RngExt;
use rand::rngs::StdRng;
use resume::ResumeTickets;
use rustc_hash::FxHashMap;
use std::net::SocketAddr;
use throng_domain::registry::Registry;
use throng_domain::{
    CharacterId, Duration, GatewayId, LinkQuality, Member, PREFETCH_BATCH, Role, Topology,
    WorldTime, prefetch,
};
use throng_netcode::{
    Action, Capacity, Dropped, GameMessage, Goodbye, Incoming, Listener, TraceContext, Transmit,
    WebAccess,
};

/// How often one character may connect. Resume tickets would otherwise allow any number.
const CONNECT_RATE: Rate = Rate::new(Duration::from_millis(500), 10);
/// Players that another gateway has lost are taken in up to this many times the limit.
const RESUME_CAPACITY_FACTOR: usize = 2;
/// Tickets and requests to leave are spread over this many upkeeps.
const SPREAD_UPKEEPS: usize = 40;
const MIN_CLIENTS_PER_UPKEEP: usize = 16;

/// What a good datagram means to the rest of the gateway.
pub(crate) enum Received<'a> {
    /// A packet of moves, and the trace that its client asks for.
    Moves(CharacterId, &'a [u8], Option<&'a TraceContext>),
    /// Encoded reliable messages, in the order sent.
    Messages(Vec<Vec<u8>>),
    LinkQuality(CharacterId, LinkQuality),
    /// A request for chunks of a level, which has been queued.
    ChunkRequest,
    Disconnect(Disconnect),
    /// The client has been dismissed for sending too much, and the datagram counts as dropped.
    Flood(Disconnect),
    Nothing,
}

pub(crate) struct Connections {
    gateway: GatewayId,
    max_players: usize,
    other_shards_connections: usize,
    is_draining: bool,
    listener: Listener,
    tickets: ResumeTickets,
    downloads: Downloads,
    peers: FxHashMap<SocketAddr, Peer>,
    connect_limits: FxHashMap<CharacterId, RateLimiter>,
    metrics: Metrics,
}

impl Connections {
    /// Decrypts a datagram. New clients are denied unless the gateway `is_open`.
    pub(crate) fn receive<'a>(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        datagram: &'a mut [u8],
        is_open: bool,
        transmit: &mut Transmit,
    ) -> Result<Received<'a>, Dropped> {
        let peer = match self.peers.get_mut(&from) {
            Some(peer) if !Listener::is_handshake(datagram) => peer,
            // A client that looks for another gateway may find a second address of this one.
            Some(peer) if peer.is_in_use(now) => return Err(Dropped::Unexpected),
            _ => return self.receive_handshake(now, from, datagram, is_open, transmit),
        };
        let incoming = peer
            .connection
            .receive(now.as_micros(), datagram, transmit)?;
        let character = peer.character();
        let is_playing = peer.is_playing();
        // Requests have a limit of their own, so that a download never costs a move.
        let is_allowed_request =
            matches!(incoming, Incoming::ChunkRequest(_)) && peer.level.may_request(now);
        let traffic = if is_allowed_request {
            Traffic::Usual
        } else {
            peer.count_packet(now)
        };
        match incoming {
            Incoming::Disconnect => Ok(self.remove(from, now, "logged_out")),
            _ if traffic == Traffic::Flood && is_playing => {
                Ok(Received::Flood(peer.dismiss_for_flooding(now, transmit)))
            }
            _ if traffic == Traffic::Flood => Err(Dropped::Overloaded),
            Incoming::Unreliable(_) | Incoming::Traced(..) if !is_playing => {
                Err(Dropped::Unexpected)
            }
            Incoming::Unreliable(_) | Incoming::Traced(..) if traffic == Traffic::Excess => {
                Err(Dropped::Overloaded)
            }
            Incoming::Unreliable(packet) => Ok(Received::Moves(character, packet, None)),
            Incoming::Traced(context, packet) => {
                let trace = peer.may_trace(now).then_some(context);
                Ok(Received::Moves(character, packet, trace))
            }
            Incoming::Messages(messages) => Ok(Received::Messages(messages)),
            Incoming::Pong(quality) => {
                let round_trip = Duration::from_micros(quality.round_trip_us.into());
                self.metrics.client_round_trip.observe_duration(round_trip);
                if !is_playing {
                    return Ok(Received::Nothing);
                }
                let link = LinkQuality {
                    round_trip_us: quality.round_trip_us,
                    loss: quality.loss,
                };
                Ok(Received::LinkQuality(character, link))
            }
            Incoming::ChunkRequest(_) if !is_allowed_request => Err(Dropped::Overloaded),
            Incoming::ChunkRequest(request) if is_playing => {
                if peer.level.request(now, request) {
                    self.downloads.add(from);
                }
                Ok(Received::ChunkRequest)
            }
            Incoming::PageRequest(request) if is_playing => {
                peer.request_pages(now, request);
                Ok(Received::Nothing)
            }
            Incoming::ChunkRequest(_)
            | Incoming::Chunk(_)
            | Incoming::PageRequest(_)
            | Incoming::Pages(_) => Err(Dropped::Unexpected),
            Incoming::Nothing => Ok(Received::Nothing),
        }
    }

    /// Encrypts a snapshot, and sends it to its client. Any pages that are due follow it.
    pub(crate) fn send_snapshot(
        &mut self,
        now: WorldTime,
        outgoing: OutgoingSnapshot,
        pages: &Pages,
        transmit: &mut Transmit,
    ) {
        let Some(peer) = self.peers.get_mut(&outgoing.client) else {
            return;
        };
        peer.set_world(outgoing.world);
        if !peer.is_muted(now) && !outgoing.payload.is_empty() {
            peer.connection
                .send_unreliable(now.as_micros(), outgoing.payload, transmit);
            let sent_bytes = peer.send_pages(now, pages, outgoing.feet, transmit);
            if sent_bytes > 0 {
                self.metrics.page_bytes.inc_by(sent_bytes);
            }
        }
    }

    /// Starts to load the first [`PREFETCH_BATCH`] of these clients' connections. Returns their
    /// characters.
    pub(crate) fn prefetch(
        &self,
        clients: impl Iterator<Item = SocketAddr>,
    ) -> impl Iterator<Item = CharacterId> {
        let mut peers = [None; PREFETCH_BATCH];
        for (slot, client) in peers.iter_mut().zip(clients) {
            *slot = self.peers.get(&client);
        }
        for peer in peers.into_iter().flatten() {
            prefetch(peer);
        }
        peers.into_iter().flatten().map(Peer::character)
    }

    pub(crate) fn count_dropped(&self, reason: &Dropped) {
        self.metrics.datagrams_dropped.add(reason.label(), 1);
    }

    pub(crate) fn new(settings: &Settings, rng: &mut StdRng, metrics: Metrics) -> Self {
        metrics.max_players.set(settings.max_players as i64);
        let keys = settings.ticket_keys.clone();
        Self {
            gateway: settings.id,
            max_players: settings.max_players,
            other_shards_connections: 0,
            is_draining: false,
            tickets: ResumeTickets::new(keys[0].clone(), settings.public_address, rng.random()),
            listener: Listener::new(keys, settings.public_address, rng.random()),
            downloads: Downloads::new(settings.download_bytes_per_s),
            peers: FxHashMap::default(),
            connect_limits: FxHashMap::default(),
            metrics,
        }
    }

    fn receive_handshake(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        datagram: &mut [u8],
        is_open: bool,
        transmit: &mut Transmit,
    ) -> Result<Received<'static>, Dropped> {
        let connections = self.peers.len() + self.other_shards_connections;
        let has_room_to_resume =
            connections < self.max_players.saturating_mul(RESUME_CAPACITY_FACTOR);
        let capacity = Capacity {
            for_logins: is_open && connections < self.max_players,
            for_resumes: is_open && has_room_to_resume,
            // Such a client can learn of the other gateways only from this one.
            for_stranded_resumes: self.is_draining && has_room_to_resume,
        };
        let accepted =
            self.listener
                .receive(now.as_micros(), from, datagram, capacity, transmit)?;
        let Some((connection, ticket)) = accepted else {
            return Ok(Received::Nothing);
        };
        let mut peer = Peer::new(now, connection, ticket);
        let limiter = self.connect_limits.entry(peer.character()).or_default();
        if !limiter.allows(now, CONNECT_RATE) {
            return Err(Dropped::Overloaded);
        }
        // If the client has kept its port, its character waits for it to resume.
        let leaves_at = now + Duration::from_secs(peer.ticket.timeout_s.into());
        let replaced = self.remove(from, leaves_at, "replaced");
        self.tickets.send_first(now, &mut peer, transmit);
        self.peers.insert(from, peer);
        Ok(replaced)
    }

    pub(crate) fn start_draining(&mut self) {
        self.is_draining = true;
    }

    /// Forgets a connection. Its character, if it has one, stays until `leaves_at`.
    fn remove(
        &mut self,
        client: SocketAddr,
        leaves_at: WorldTime,
        reason: &'static str,
    ) -> Received<'static> {
        match self.peers.remove(&client) {
            Some(peer) if peer.is_playing() => {
                Received::Disconnect(peer.disconnect(leaves_at, reason))
            }
            // After a false alarm, the client needs the same ticket for the next.
            Some(peer) if matches!(peer.stage(), Stage::Greeting { .. }) => {
                self.listener.release(peer.ticket.ticket_id);
                Received::Nothing
            }
            _ => Received::Nothing,
        }
    }

    /// Answers a client's first message. Returns its login if the client is welcome.
    pub(crate) fn greet(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        greeting: &Greeting,
        sessions: &Sessions,
        registry: &Registry,
        transmit: &mut Transmit,
    ) -> Option<SessionStart> {
        let peer = self.peers.get_mut(&from)?;
        if !matches!(peer.stage(), Stage::Greeting { .. }) {
            return None;
        }
        let login = peer.login(self.gateway);
        if let Some(reason) = registry.removal(login.character, login.epoch.login) {
            self.metrics.sessions_ended.add(Goodbye::Removed.label(), 1);
            peer.kick(now, reason, transmit);
            return None;
        }
        let is_superseded = sessions
            .epoch(login.character)
            .is_some_and(|held| held >= login.epoch);
        if let Some(reason) = greeting.refusal(is_superseded) {
            self.metrics.sessions_ended.add(reason.label(), 1);
            peer.dismiss(now, reason, transmit);
            return None;
        }
        peer.welcome(now, transmit);
        Some(login)
    }

    /// Passes a player's action on to the directors, or dismisses a client that sends too much.
    pub(crate) fn receive_action(
        &mut self,
        now: WorldTime,
        from: SocketAddr,
        action: Action,
        sessions: &Sessions,
        directors: &mut DirectorLinks,
        transmit: &mut Transmit,
    ) -> Option<Disconnect> {
        let peer = self.peers.get_mut(&from).filter(|peer| peer.is_playing())?;
        if !peer.may_act(now, &action) {
            return Some(peer.dismiss_for_flooding(now, transmit));
        }
        let record = sessions.copy_record(peer.character());
        let feet = sessions.feet(peer.character());
        peer.report_action(now, action, record, feet, directors);
        None
    }

    /// Queues a message from the game, or refuses its command if too many are waiting.
    pub(crate) fn queue_message(
        &mut self,
        client: SocketAddr,
        message: GameMessage,
        directors: &mut DirectorLinks,
    ) {
        if let Some(peer) = self.peers.get_mut(&client) {
            peer.queue_message(message, directors);
        }
    }

    /// Sends each client its next reliable messages, unless too many are under way.
    pub(crate) fn send_messages(
        &mut self,
        now: WorldTime,
        sessions: &Sessions,
        levels: &Levels,
        directors: &mut DirectorLinks,
        transmit: &mut Transmit,
    ) {
        for peer in self.peers.values_mut().filter(|peer| peer.is_ready()) {
            peer.send_queued(now, sessions, levels, directors, transmit);
        }
    }

    pub(crate) fn send_chunks(&mut self, now: WorldTime, levels: &Levels, transmit: &mut Transmit) {
        let sent_bytes = self.downloads.send(now, &mut self.peers, levels, transmit);
        if sent_bytes > 0 {
            self.metrics.level_bytes.inc_by(sent_bytes);
        }
    }

    pub(crate) fn note_level_ready(&mut self, client: SocketAddr, hash: u64) {
        if let Some(peer) = self.peers.get_mut(&client) {
            peer.level.note_ready(hash);
        }
    }

    pub(crate) fn waiters(&self, now: WorldTime) -> impl Iterator<Item = Waiter> {
        let players = self.peers.values().filter(|peer| peer.is_playing());
        players.filter_map(move |peer| peer.level.waiter(now))
    }

    /// Sends keep-alives and pings, and closes expired connections. Returns the players that have
    /// timed out.
    pub(crate) fn poll(&mut self, now: WorldTime, transmit: &mut Transmit) -> Vec<Disconnect> {
        let mut expired = Vec::new();
        for (&client, peer) in &mut self.peers {
            peer.poll(now, transmit);
            if peer.has_expired(now) {
                expired.push(client);
            }
        }
        let mut timed_out = Vec::new();
        for client in expired {
            let peer = self.peers.remove(&client).expect("it was just seen");
            match peer.stage() {
                Stage::Greeting { .. } => self.listener.release(peer.ticket.ticket_id),
                Stage::Playing => timed_out.push(peer.disconnect(now, "timed_out")),
                Stage::Dismissed { .. } => peer.connection.disconnect(now.as_micros(), transmit),
            }
        }
        timed_out
    }

    /// Has a player asked, at the next upkeep, to move to `gateway`. Returns false if the client is
    /// not playing here, or no such gateway is listed.
    pub(crate) fn request_move(&mut self, client: SocketAddr, gateway: GatewayId) -> bool {
        let Some(peer) = self.peers.get_mut(&client).filter(|peer| peer.is_playing()) else {
            return false;
        };
        peer.destination = self.tickets.lists(gateway).then_some(gateway);
        peer.destination.is_some()
    }

    /// Renews resume tickets. Asks the clients that are to move to use them, and all clients unless
    /// the gateway `is_open`.
    pub(crate) fn prepare_resumes(
        &mut self,
        now: WorldTime,
        is_open: bool,
        sessions: &mut Sessions,
        transmit: &mut Transmit,
    ) {
        let should_leave = !is_open && self.tickets.knows_other_gateway();
        let mut budget = (self.peers.len() / SPREAD_UPKEEPS).max(MIN_CLIENTS_PER_UPKEEP);
        for peer in self.peers.values_mut().filter(|peer| peer.is_ready()) {
            // No resume ticket is issued until a zone has confirmed that the login is live.
            let is_moving = peer.destination.is_some() && peer.may_be_asked_to_leave(now);
            let needs_ticket = (is_moving || self.tickets.is_due(now, peer))
                && sessions.is_served(peer.character());
            let must_ask =
                (should_leave || (is_moving && needs_ticket)) && peer.may_be_asked_to_leave(now);
            if needs_ticket {
                self.tickets.renew(now, peer, transmit);
            }
            if must_ask {
                peer.ask_to_leave(now, transmit);
                // The client's moves will stop coming here just before its new gateway recalls it.
                sessions.excuse_silence(peer.character(), now + ASK_AGAIN_AFTER);
            }
            if needs_ticket || must_ask {
                budget -= 1;
            }
            if budget == 0 {
                break;
            }
        }
    }

    /// Forgets old handshakes, used tickets and idle rate limiters.
    pub(crate) fn expire(&mut self, now: WorldTime) {
        self.listener.expire(now.as_micros());
        self.connect_limits
            .retain(|_, limiter| !limiter.is_idle(now));
    }

    /// Tells a client why its session has ended.
    pub(crate) fn dismiss(
        &mut self,
        now: WorldTime,
        client: SocketAddr,
        reason: Goodbye,
        transmit: &mut Transmit,
    ) {
        if let Some(peer) = self.peers.get_mut(&client) {
            tracing::debug!(character = peer.character().0, %reason, "ending a session");
            self.metrics.sessions_ended.add(reason.label(), 1);
            peer.dismiss(now, reason, transmit);
        }
    }

    /// Tells a client the game's reason for removing its character.
    pub(crate) fn kick(
        &mut self,
        now: WorldTime,
        client: SocketAddr,
        reason: &str,
        transmit: &mut Transmit,
    ) {
        if let Some(peer) = self.peers.get_mut(&client) {
            peer.kick(now, reason, transmit);
        }
    }

    pub(crate) fn dismiss_all(&mut self, now: WorldTime, transmit: &mut Transmit) {
        for peer in self.peers.values_mut() {
            peer.dismiss(now, Goodbye::ShuttingDown, transmit);
        }
    }

    /// Forgets every connection without telling its client.
    pub(crate) fn clear(&mut self) {
        self.peers.clear();
    }

    pub(crate) fn set_public_addresses(&mut self, addresses: &[SocketAddr]) {
        self.listener.add_public_addresses(addresses);
        self.tickets.set_own_addresses(addresses);
    }

    pub(crate) fn set_web_access(&mut self, access: WebAccess) {
        self.tickets.set_own_web_access(access);
    }

    /// Takes the listed gateways, on which clients can resume.
    pub(crate) fn set_topology(&mut self, topology: &Topology) {
        let gateways = topology.gateways().into_iter();
        let others = gateways.filter(|(id, _)| *id != self.gateway);
        self.tickets.set_gateways(others);
        self.tickets.set_web_directory(topology.web_directory());
    }

    /// Describes to the cluster where clients can connect, and how many.
    pub(crate) fn member(&self, players: usize, private_address: Option<SocketAddr>) -> Member {
        let addresses = self.tickets.own_addresses();
        Member {
            id: self.gateway.into(),
            role: Role::Gateway,
            address: addresses[0].to_string(),
            more_addresses: addresses[1..].iter().map(ToString::to_string).collect(),
            private_address: private_address
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
            players: players as u32,
            max_players: self.max_players as u32,
            web_access: self.tickets.own_web_access().clone(),
            ..Member::default()
        }
    }

    pub(crate) fn set_other_shards_connections(&mut self, connections: usize) {
        self.other_shards_connections = connections;
    }

    pub(crate) fn clients(&self) -> impl Iterator<Item = SocketAddr> {
        self.peers.keys().copied()
    }

    pub(crate) fn has_client(&self, client: SocketAddr) -> bool {
        self.peers.contains_key(&client)
    }

    pub(crate) fn count(&self) -> usize {
        self.peers.len()
    }

    pub(crate) fn knows_other_gateway(&self) -> bool {
        self.tickets.knows_other_gateway()
    }

    /// Whether some player has yet to be asked to leave.
    pub(crate) fn has_unasked_clients(&self) -> bool {
        self.peers
            .values()
            .any(|peer| peer.is_playing() && !peer.was_asked_to_leave())
    }
}
