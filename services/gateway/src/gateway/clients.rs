//! What clients send: handshakes, greetings and moves.

use super::{Gateway, Lookup, Session};
use crate::peer::{Peer, Stage, Traffic};
use bytes::BytesMut;
use std::net::SocketAddr;
use throng_netcode::{
    Admission, ClientMessage, Dropped, GatewayMessage, Goodbye, Incoming, Listener,
    PROTOCOL_VERSION, Quality, Capacity, TraceContext, Transmit,
};
use throng_ownership::{Custody, Epoch, Login, Parting, ZoneId};
use throng_rpc::cluster::LinkQuality;
use throng_rpc::cluster::input::Content;

/// Packets wait for their batch in blocks of this size, so that they need no allocation each.
const PACKET_BLOCK_BYTES: usize = 16 * 1024;
/// One character may connect twice a second, and ten times at once. Resume tickets would otherwise allow any number.
const US_PER_CONNECT: u64 = 500_000;
const CONNECT_BURST: u64 = 10;
/// Players that another gateway has lost are taken in up to this many times the limit.
const RESUME_ROOM_FACTOR: usize = 2;

impl Gateway {
    /// Takes a datagram from anyone. A bad one is counted and gets no reply. Returns whether it was good.
    pub fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> bool {
        self.notice_stall(now_us);
        let read = match self.peers.get_mut(&from) {
            Some(_) if !Listener::is_handshake(datagram) => {
                self.read_from_peer(now_us, from, datagram, transmit)
            }
            _ => self.read_handshake(now_us, from, datagram, transmit),
        };
        read.inspect_err(|reason| self.metrics.datagrams_dropped.add(reason.label(), 1))
            .is_ok()
    }

    fn read_handshake(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        let limit = if self.is_draining || self.is_cut_off {
            0
        } else {
            self.max_players
        };
        let peers = self.peers.len();
        let room = Capacity {
            for_logins: peers < limit,
            for_resumes: peers < limit.saturating_mul(RESUME_ROOM_FACTOR),
        };
        let Some((connection, grant)) = self
            .listener
            .receive(now_us, from, datagram, room, transmit)?
        else {
            return Ok(());
        };
        if !self
            .connects
            .entry(grant.admission.character)
            .or_default()
            .allows(now_us, US_PER_CONNECT, CONNECT_BURST)
        {
            return Err(Dropped::Overloaded);
        }
        // The client has kept its port. Its character waits for it to resume.
        self.hang_up(
            from,
            now_us + u64::from(grant.timeout_s) * 1_000_000,
            "replaced",
        );
        let mut peer = Peer::new(now_us, connection, grant);
        // No longer than the one that it came with, so that tickets alone cannot be renewed for ever.
        let expires_unix_s = peer.grant.expires_unix_s;
        self.tickets
            .send(now_us, &mut peer, expires_unix_s, transmit);
        self.peers.insert(from, peer);
        Ok(())
    }

    fn read_from_peer(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        transmit: &mut Transmit,
    ) -> Result<(), Dropped> {
        let peer = self.peers.get_mut(&from).ok_or(Dropped::UnknownSender)?;
        let incoming = peer.connection.receive(now_us, datagram, transmit)?;
        let (character, is_playing) =
            (peer.grant.admission.character, peer.stage == Stage::Playing);
        match (incoming, peer.count_packet(now_us)) {
            (Incoming::Disconnect, _) => self.hang_up(from, now_us, "logged_out"),
            (_, Traffic::Flood) => {
                if is_playing {
                    peer.dismiss(now_us, Goodbye::Flooding, transmit);
                    self.release(character, now_us, Goodbye::Flooding.label());
                }
                return Err(Dropped::Overloaded);
            }
            (Incoming::Nothing, _) => {}
            (
                Incoming::Pong(Quality {
                    round_trip_us,
                    loss,
                }),
                _,
            ) => {
                self.metrics
                    .client_round_trip
                    .observe_us(round_trip_us.into());
                if let Some(session) = self.sessions.get_mut(&character).filter(|_| is_playing) {
                    session.custody.measured(LinkQuality {
                        round_trip_us,
                        loss,
                    });
                }
            }
            (Incoming::Unreliable(_) | Incoming::Traced(..), _) if !is_playing => {
                return Err(Dropped::Unexpected);
            }
            (Incoming::Unreliable(_) | Incoming::Traced(..), Traffic::Excess) => {
                return Err(Dropped::Overloaded);
            }
            (Incoming::Unreliable(packet), Traffic::Usual) => {
                self.submit_moves(now_us, character, packet, None)
            }
            (Incoming::Traced(context, packet), Traffic::Usual) => {
                let asked = peer.may_trace(now_us).then_some(context);
                self.submit_moves(now_us, character, packet, asked);
            }
            (Incoming::Messages(messages), _) => {
                for message in messages {
                    self.greet(
                        now_us,
                        from,
                        ClientMessage::decode(&message).ok_or(Dropped::Malformed)?,
                        transmit,
                    );
                }
            }
        }
        Ok(())
    }

    fn submit_moves(
        &mut self,
        now_us: u64,
        character: u64,
        packet: &[u8],
        asked: Option<&TraceContext>,
    ) {
        if self.packets.capacity() < packet.len() {
            self.packets = BytesMut::with_capacity(PACKET_BLOCK_BYTES);
        }
        self.packets.extend_from_slice(packet);
        let content = Content::Packet(self.packets.split().freeze());
        self.submit(now_us, character, content, asked);
    }

    fn greet(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        greeting: ClientMessage,
        transmit: &mut Transmit,
    ) {
        let (version, level_hash, unanswered) = match greeting {
            ClientMessage::Hello {
                version,
                world_hash,
            } => (version, Some(world_hash), Vec::new()),
            // It may have gone to another level since its ticket was made. Corrections name the one that it needs.
            ClientMessage::Resume {
                version,
                unanswered,
                ..
            } => (version, None, unanswered),
            ClientMessage::Action(action) => {
                return self.take_action(now_us, from, action, transmit);
            }
        };
        let Some(peer) = self
            .peers
            .get_mut(&from)
            .filter(|peer| matches!(peer.stage, Stage::Greeting { .. }))
        else {
            return;
        };
        let Admission {
            character,
            login,
            resume,
            world,
            world_hash,
            zone: [x, z],
            ..
        } = peer.grant.admission;
        let epoch = Epoch {
            login,
            resume,
            gateway: self.id,
            hop: 0,
        };
        if let Some(reason) = self.facts.removal(character, login) {
            self.metrics.sessions_ended.add(Goodbye::Removed.label(), 1);
            return peer.kick(now_us, reason, transmit);
        }
        let refusal = if version != PROTOCOL_VERSION {
            Some(Goodbye::WrongVersion)
        } else if level_hash.is_some_and(|hash| hash != peer.grant.admission.level_hash) {
            Some(Goodbye::WrongWorld)
        } else {
            self.sessions
                .get(&character)
                .filter(|held| held.custody.epoch() >= epoch)
                .map(|_| Goodbye::Replaced)
        };
        if let Some(reason) = refusal {
            self.metrics.sessions_ended.add(reason.label(), 1);
            return peer.dismiss(now_us, reason, transmit);
        }
        let arrival = peer.grant.admission.arrival.clone().into();
        peer.stage = Stage::Playing;
        peer.say(now_us, &GatewayMessage::Welcome { character }, transmit);

        let earlier = self.end_session(
            now_us,
            character,
            Goodbye::Replaced,
            Parting::Handover,
            transmit,
        );
        let login = Login {
            character,
            epoch,
            zone: ZoneId {
                world,
                x,
                z,
                actor: 0,
            },
            arrival,
            world_hash,
            is_npc: false,
        };
        let mut custody = Custody::begin(now_us, login, &mut self.links);
        custody.consider(earlier);
        let mut session = Session::new(now_us, custody, Some(from));
        let trace = self
            .traces
            .of_session(now_us, character, epoch)
            .map(|span| session.begin_passage(span));
        tracing::debug!(
            character,
            resume,
            trace_id = trace.map(|trace| trace.id()),
            "a session begins"
        );
        self.begin_session(
            character,
            session,
            Lookup {
                world,
                character,
                trace,
                epoch,
            },
        );
        if !unanswered.is_empty() {
            self.submit(now_us, character, Content::Packet(unanswered.into()), None);
        }
        if resume == 0 {
            &self.metrics.logins
        } else {
            &self.metrics.resumes
        }
        .inc();
    }

    /// Forgets a connection, and releases its character.
    pub(super) fn hang_up(&mut self, address: SocketAddr, leaves_at_us: u64, reason: &'static str) {
        if let Some(peer) = self
            .peers
            .remove(&address)
            .filter(|peer| peer.stage == Stage::Playing)
        {
            self.release(peer.grant.admission.character, leaves_at_us, reason);
        }
    }

    /// Parts a character from its client. It stays until `leaves_at_us`, and until its moves have been applied.
    pub(super) fn release(&mut self, character: u64, leaves_at_us: u64, reason: &'static str) {
        if let Some(session) = self.sessions.get_mut(&character) {
            (session.client, session.leaves_at_us, session.leaves_for) =
                (None, leaves_at_us, reason);
            self.metrics
                .sessions_ended
                .add(reason, (!session.custody.is_npc()).into());
        }
    }
}
