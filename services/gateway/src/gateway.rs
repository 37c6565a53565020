//! The gateway's logic. Datagrams, batches and the time go in; datagrams, batches and store requests come out.

use crate::Metrics;
use crate::session::{Peer, Session, Stage, goodbye_label};
use bytes::BytesMut;
use rustc_hash::FxHashMap;
use std::net::SocketAddr;
use throng_netcode::{
    Admission, ClientMessage, Dropped, GatewayMessage, Goodbye, Incoming, Listener, MAX_BODY_BYTES, PROTOCOL_VERSION,
    TicketKey, Transmit,
};
use throng_ownership::{Custody, Ending, Epoch, Links, Login, NodeId, Placement, Progress, Record, ZoneId};
use throng_rpc::cluster::input::Content;
use throng_rpc::cluster::{LinkRequest, LinkResponse, Refusal, Snapshot, refusal};
use throng_store::Checkpoint;

/// Every session is looked over this often.
const UPKEEP_US: u64 = 50_000;
/// A client is reported silent after this long, which is more than the slowest send interval.
const SILENCE_US: u64 = 220_000;
const CHECKPOINT_US: u64 = 1_000_000;
const EXPIRE_TICKETS_US: u64 = 1_000_000;
/// A gap this long between polls means that the gateway itself stood still.
const STALL_US: u64 = 200_000;
/// Packets wait for their batch in blocks of this size, so that they need no allocation each.
const PACKET_BLOCK_BYTES: usize = 16 * 1024;

pub struct Settings {
    pub id: NodeId,
    pub ticket_keys: Vec<TicketKey>,
    /// As tickets list it.
    pub public_address: SocketAddr,
    pub max_players: usize,
    /// Secret, and new at every start.
    pub seed: [u8; 32],
}

/// A request for a character's stored record.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub world: u32,
    pub character: u64,
    epoch: Epoch,
}

pub struct Gateway {
    id: NodeId,
    max_players: usize,
    listener: Listener,
    peers: FxHashMap<SocketAddr, Peer>,
    sessions: FxHashMap<u64, Session>,
    links: Links,
    packets: BytesMut,
    lookups: Vec<Lookup>,
    checkpoints: Vec<Checkpoint>,
    polled_at_us: u64,
    upkeep_at_us: u64,
    expire_tickets_at_us: u64,
    metrics: Metrics,
}

impl Gateway {
    pub fn new(settings: Settings, metrics: Metrics) -> Self {
        Self {
            id: settings.id,
            max_players: settings.max_players,
            listener: Listener::new(settings.ticket_keys, settings.public_address, settings.seed),
            peers: FxHashMap::default(),
            sessions: FxHashMap::default(),
            links: Links::default(),
            packets: BytesMut::new(),
            lookups: Vec::new(),
            checkpoints: Vec::new(),
            polled_at_us: u64::MAX,
            upkeep_at_us: 0,
            expire_tickets_at_us: 0,
            metrics,
        }
    }

    /// Whether it has no connection and no character.
    pub fn is_idle(&self) -> bool {
        self.peers.is_empty() && self.sessions.is_empty()
    }

    pub fn linked_hosts(&self) -> usize {
        self.links.hosts().len()
    }

    pub fn set_placement(&mut self, placement: Placement) {
        self.links.placement = placement;
    }

    pub fn link_opened(&mut self, host: NodeId) {
        self.links.open(host);
    }

    /// Moves the host's characters to others at once.
    pub fn link_closed(&mut self, now_us: u64, host: NodeId, transmit: &mut Transmit) {
        self.links.close(host);
        self.tend_sessions(now_us, transmit);
    }

    pub fn take_batches(&mut self) -> impl Iterator<Item = (NodeId, LinkRequest)> {
        self.links.take_batches()
    }

    /// Each must be answered by [`Self::looked_up`].
    pub fn take_lookups(&mut self) -> Vec<Lookup> {
        std::mem::take(&mut self.lookups)
    }

    pub fn take_checkpoints(&mut self) -> Vec<Checkpoint> {
        std::mem::take(&mut self.checkpoints)
    }

    /// Takes a datagram from anyone. A bad one is counted, and gets no reply.
    pub fn receive(&mut self, now_us: u64, from: SocketAddr, datagram: &mut [u8], transmit: &mut Transmit) {
        if let Err(reason) = self.read_datagram(now_us, from, datagram, transmit) {
            self.metrics.datagrams_dropped.add(reason.label(), 1);
        }
    }

    fn read_datagram(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        let Some(peer) = self.peers.get_mut(&from) else {
            let has_room = self.peers.len() < self.max_players;
            if let Some((connection, admission)) = self.listener.receive(now_us, from, datagram, has_room, transmit)? {
                self.peers.insert(from, Peer::new(now_us, connection, admission));
            }
            return Ok(());
        };
        match peer.connection.receive(now_us, datagram, transmit)? {
            Incoming::Nothing => {}
            Incoming::Unreliable(packet) => {
                let Stage::Playing { character } = peer.stage else { return Err(Dropped::Unexpected) };
                if !peer.is_within_rate(now_us) {
                    return Err(Dropped::Overloaded);
                }
                if self.packets.capacity() < packet.len() {
                    self.packets = BytesMut::with_capacity(PACKET_BLOCK_BYTES);
                }
                self.packets.extend_from_slice(packet);
                let content = Content::Packet(self.packets.split().freeze());
                self.submit(now_us, character, content);
            }
            Incoming::Messages(messages) => {
                for message in messages {
                    let ClientMessage::Hello { version, world_hash } =
                        ClientMessage::decode(&message).ok_or(Dropped::Malformed)?;
                    self.greet(now_us, from, version, world_hash, transmit);
                }
            }
            Incoming::Disconnect => self.hang_up(from, "logged_out"),
        }
        Ok(())
    }

    fn submit(&mut self, now_us: u64, character: u64, content: Content) {
        let Some(session) = self.sessions.get_mut(&character) else { return };
        if matches!(content, Content::Packet(_)) {
            session.report_silence_at_us = now_us + SILENCE_US;
        }
        if !session.custody.submit(now_us, Some(content), &mut self.links) {
            self.metrics.shed.add("input", 1);
        }
    }

    fn greet(&mut self, now_us: u64, from: SocketAddr, version: u8, world_hash: u64, transmit: &mut Transmit) {
        let Some(peer) = self.peers.get_mut(&from) else { return };
        let Stage::Greeting { admission, .. } = &peer.stage else { return };
        let Admission { character, login, resume, world, zone: [x, z], .. } = **admission;
        let epoch = Epoch { login, resume, gateway: self.id, hop: 0 };
        let refusal = if version != PROTOCOL_VERSION {
            Some(Goodbye::WrongVersion)
        } else if world_hash != admission.world_hash {
            Some(Goodbye::WrongWorld)
        } else {
            self.sessions.get(&character).filter(|held| held.custody.epoch() >= epoch).map(|_| Goodbye::Replaced)
        };
        if let Some(reason) = refusal {
            self.metrics.sessions_ended.add(goodbye_label(reason), 1);
            return peer.dismiss(now_us, reason, transmit);
        }
        let arrival = admission.arrival.clone().into();
        peer.stage = Stage::Playing { character };
        peer.say(now_us, &GatewayMessage::Welcome { character }, transmit);

        let earlier = self.end_session(now_us, character, Goodbye::Replaced, transmit);
        let login = Login { character, epoch, zone: ZoneId { world, x, z }, arrival, world_hash };
        let mut custody = Custody::begin(now_us, login, &mut self.links);
        custody.consider(earlier);
        let session =
            Session { custody, client: Some(from), report_silence_at_us: now_us + SILENCE_US, checkpoint_at_us: 0 };
        self.sessions.insert(character, session);
        self.lookups.push(Lookup { world, character, epoch });
        self.metrics.logins.inc();
        self.metrics.players.inc();
    }

    /// Forgets a connection. Its character stays until the moves that it sent have been applied.
    fn hang_up(&mut self, address: SocketAddr, reason: &'static str) {
        if let Some(Peer { stage: Stage::Playing { character }, .. }) = self.peers.remove(&address)
            && let Some(session) = self.sessions.get_mut(&character)
        {
            session.client = None;
            self.metrics.sessions_ended.add(reason, 1);
        }
    }

    /// Takes a character out of the world and saves it. Its client, if it still has one, is told `reason`.
    fn end_session(&mut self, now_us: u64, character: u64, reason: Goodbye, transmit: &mut Transmit) -> Option<Record> {
        let session = self.sessions.remove(&character)?;
        self.metrics.players.dec();
        if let Some(peer) = session.client.and_then(|address| self.peers.get_mut(&address)) {
            tracing::debug!(character, %reason, "ending a session");
            self.metrics.sessions_ended.add(goodbye_label(reason), 1);
            peer.dismiss(now_us, reason, transmit);
        }
        let record = session.custody.end(reason == Goodbye::Replaced, &mut self.links)?;
        self.checkpoints.push(Checkpoint { record: record.clone(), is_playing: false });
        Some(record)
    }

    /// Takes the store's answer: the record if there is one, or an error if the store failed.
    pub fn looked_up<E>(
        &mut self,
        now_us: u64,
        lookup: Lookup,
        answer: Result<Option<Record>, E>,
        transmit: &mut Transmit,
    ) {
        let Some(custody) = self.login(lookup.character, lookup.epoch) else { return };
        match answer {
            Ok(checkpoint) => {
                custody.restore(checkpoint);
                self.find_owner(now_us, lookup.character, transmit);
            }
            Err(_) => drop(self.end_session(now_us, lookup.character, Goodbye::Unavailable, transmit)),
        }
    }

    /// The session that began with `epoch`.
    fn login(&mut self, character: u64, epoch: Epoch) -> Option<&mut Custody> {
        self.sessions.get_mut(&character).map(|held| &mut held.custody).filter(|held| held.login_epoch() == epoch)
    }

    fn find_owner(&mut self, now_us: u64, character: u64, transmit: &mut Transmit) {
        if let Some(session) = self.sessions.get_mut(&character)
            && let Err(reason) = poll_custody(now_us, session, &mut self.links, &self.metrics)
        {
            self.end_session(now_us, character, reason, transmit);
        }
    }

    pub fn receive_batch(&mut self, now_us: u64, host: NodeId, batch: LinkResponse, transmit: &mut Transmit) {
        for snapshot in batch.snapshots {
            if self.forward_snapshot(now_us, snapshot, transmit).is_none() {
                self.metrics.shed.add("stale_snapshot", 1);
            }
        }
        for record in batch.claims {
            let session = self.sessions.get_mut(&record.character);
            if session.is_some_and(|session| session.custody.claim(now_us, host, record, &mut self.links)) {
                self.metrics.handoffs.inc();
            }
        }
        for answer in batch.recalled {
            if let Some(custody) = self.login(answer.character, answer.epoch.unwrap_or_default()) {
                custody.recalled(host, answer.record);
                self.find_owner(now_us, answer.character, transmit);
            }
        }
        batch.refusals.into_iter().for_each(|refusal| self.refused(now_us, refusal, transmit));
        for effect in batch.effects {
            self.submit(now_us, effect.character, Content::Effect(effect.effect));
        }
    }

    /// None if it is not from the character's present owner.
    fn forward_snapshot(&mut self, now_us: u64, snapshot: Snapshot, transmit: &mut Transmit) -> Option<()> {
        let record = snapshot.record.filter(|_| snapshot.payload.len() <= MAX_BODY_BYTES)?;
        let session = self.sessions.get_mut(&record.character)?;
        session.custody.update(now_us, record).then_some(())?;
        if let Some(peer) = session.client.and_then(|address| self.peers.get_mut(&address)) {
            peer.connection.send_unreliable(now_us, &snapshot.payload, transmit);
        }
        Some(())
    }

    fn refused(&mut self, now_us: u64, refusal: Refusal, transmit: &mut Transmit) {
        // Any hop will do: the refusal is of the session, and may have crossed a handoff.
        if self.login(refusal.character, Epoch { hop: 0, ..refusal.epoch.unwrap_or_default() }).is_some() {
            let reason = match refusal.reason() {
                refusal::Reason::Superseded => Goodbye::Replaced,
                refusal::Reason::WrongWorld => Goodbye::WrongWorld,
                refusal::Reason::UnreadableRecord => Goodbye::UnreadableRecord,
                refusal::Reason::Unspecified => Goodbye::Unavailable,
            };
            self.end_session(now_us, refusal.character, reason, transmit);
        }
    }

    /// Runs the timers. Call it every few milliseconds, after reading what has arrived.
    pub fn poll(&mut self, now_us: u64, transmit: &mut Transmit) {
        // After a stall, what clients and hosts sent meanwhile is still on its way in. Nobody is judged until it is.
        if now_us.saturating_sub(std::mem::replace(&mut self.polled_at_us, now_us)) >= STALL_US {
            self.upkeep_at_us = now_us + 2 * UPKEEP_US;
        }
        if now_us >= self.upkeep_at_us {
            self.upkeep_at_us = now_us + UPKEEP_US;
            self.tend_peers(now_us, transmit);
            self.tend_sessions(now_us, transmit);
        }
        if now_us >= self.expire_tickets_at_us {
            self.expire_tickets_at_us = now_us + EXPIRE_TICKETS_US;
            self.listener.expire(now_us);
        }
    }

    fn tend_peers(&mut self, now_us: u64, transmit: &mut Transmit) {
        let mut timed_out = Vec::new();
        let is_done = |&address: &SocketAddr, peer: &mut Peer| {
            peer.connection.poll(now_us, transmit);
            match peer.stage {
                Stage::Greeting { until_us, .. } | Stage::Dismissed { until_us } => return now_us >= until_us,
                _ if peer.connection.has_timed_out(now_us) => timed_out.push(address),
                _ => {}
            }
            false
        };
        let dismissed: Vec<_> = self.peers.extract_if(is_done).collect();
        dismissed.into_iter().for_each(|(_, peer)| peer.connection.disconnect(now_us, transmit));
        timed_out.into_iter().for_each(|address| self.hang_up(address, "timed_out"));
    }

    fn tend_sessions(&mut self, now_us: u64, transmit: &mut Transmit) {
        let mut ended = Vec::new();
        for (&character, session) in &mut self.sessions {
            if session.client.is_none() && session.custody.is_settled() {
                // It has logged out, so there is nobody to give the reason to.
                ended.push((character, Goodbye::Unavailable));
            } else if let Err(reason) = poll_custody(now_us, session, &mut self.links, &self.metrics) {
                ended.push((character, reason));
            } else if let Some(record) = session.custody.record() {
                if now_us >= session.checkpoint_at_us {
                    session.checkpoint_at_us = now_us + CHECKPOINT_US;
                    self.checkpoints.push(Checkpoint { record: record.clone(), is_playing: true });
                }
                if session.client.is_some() && now_us >= session.report_silence_at_us {
                    session.custody.submit(now_us, None, &mut self.links);
                }
            }
        }
        for (character, reason) in ended {
            self.end_session(now_us, character, reason, transmit);
        }
    }

    /// Dismisses every client and admits no more. It is idle once their characters have been saved.
    pub fn shut_down(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.max_players = 0;
        self.peers.values_mut().for_each(|peer| peer.dismiss(now_us, Goodbye::ShuttingDown, transmit));
        let playing = self.sessions.values_mut().filter_map(|session| session.client.take()).count();
        self.metrics.sessions_ended.add(goodbye_label(Goodbye::ShuttingDown), playing as u64);
    }

    /// Saves every character as it last heard of it, without waiting for hosts.
    pub fn abandon_sessions(&mut self, now_us: u64, transmit: &mut Transmit) {
        for character in self.sessions.keys().copied().collect::<Vec<_>>() {
            self.end_session(now_us, character, Goodbye::ShuttingDown, transmit);
        }
    }
}

fn poll_custody(now_us: u64, session: &mut Session, links: &mut Links, metrics: &Metrics) -> Result<(), Goodbye> {
    match session.custody.poll(now_us, links) {
        Ok(Progress::FailedOver) => _ = metrics.failovers.inc(),
        Ok(Progress::Nothing | Progress::Attached) => {}
        Err(Ending::Superseded) => return Err(Goodbye::Replaced),
        Err(Ending::Unavailable) => return Err(Goodbye::Unavailable),
    }
    Ok(())
}
