//! `Connection` is an established connection, the same on both ends. It carries unreliable
//! messages, the control channel, chunks of levels, pages, pings and keep-alives.

use crate::channel::{Fragment, Receiver, SendError, Sender};
use crate::levels::{Chunk, ChunkRequest};
use crate::packet::{Dropped, Header, Kind, MAX_PAYLOAD_BYTES, Opener, Sealer};
use crate::pages::PageRequest;
use crate::quality::{Quality, QualityMeter};
use bytes::Buf;
use std::net::SocketAddr;

/// Sends one datagram.
pub type Transmit<'a> = dyn FnMut(SocketAddr, &[u8]) + 'a;

pub(crate) const US_PER_S: u64 = 1_000_000;
/// The longest unreliable message.
pub const MAX_BODY_BYTES: usize = MAX_PAYLOAD_BYTES - 1;
/// Longer than the slowest send interval of a playing client, which therefore sends no keep-alives.
const CLIENT_KEEP_ALIVE_US: u64 = 250_000;
/// A client looks for another gateway after 0.2 s of silence, so one with no snapshot to send must
/// speak sooner.
const GATEWAY_KEEP_ALIVE_US: u64 = 100_000;
const DISCONNECT_COPIES: usize = 5;

// The lanes. The first byte of a payload says which lane it belongs to.
const UNRELIABLE: u8 = 0;
const FRAGMENT: u8 = 1;
const LAST_FRAGMENT: u8 = 2;
const FRAGMENT_ACK: u8 = 3;
const TRACED: u8 = 4;
const PING: u8 = 5;
const PONG: u8 = 6;
const CHUNK_REQUEST: u8 = 7;
const CHUNK: u8 = 8;
const PAGE_REQUEST: u8 = 9;
const PAGES: u8 = 10;

/// A W3C trace id, and then the id of the span that the receiver's spans belong to.
pub type TraceContext = [u8; 24];

/// What an authentic datagram held.
#[derive(Debug, PartialEq)]
pub enum Incoming<'a> {
    Nothing,
    Unreliable(&'a [u8]),
    /// An unreliable message that its sender wants traced.
    Traced(&'a TraceContext, &'a [u8]),
    /// The answer to [`Connection::ping`].
    Pong(Quality),
    /// Control messages, in the order sent.
    Messages(Vec<Vec<u8>>),
    ChunkRequest(ChunkRequest),
    Chunk(Chunk<'a>),
    PageRequest(PageRequest),
    /// What [`crate::PagesHeader::read`] takes.
    Pages(&'a [u8]),
    Disconnect,
}

/// Encrypts packets and sends them to the peer.
struct PacketSender {
    peer: SocketAddr,
    sealer: Sealer,
    sent_at_us: u64,
}

impl PacketSender {
    fn send(&mut self, now_us: u64, kind: Kind, parts: &[&[u8]], transmit: &mut Transmit) {
        self.sent_at_us = now_us;
        self.sealer
            .seal(kind, parts, |datagram| transmit(self.peer, datagram));
    }

    fn keep_alive(&mut self, now_us: u64, transmit: &mut Transmit) {
        // netcode's client index and client count. Throng has no slots, so every client is number 0
        // of 1.
        self.send(
            now_us,
            Kind::KeepAlive,
            &[&0u32.to_le_bytes(), &1u32.to_le_bytes()],
            transmit,
        );
    }
}

pub struct Connection {
    packets: PacketSender,
    opener: Opener,
    sender: Sender,
    receiver: Receiver,
    meter: QualityMeter,
    heard_at_us: u64,
    timeout_us: u64,
    keep_alive_us: u64,
    /// The peer may still be dialing, and then only a keep-alive tells it that it is connected.
    is_unconfirmed: bool,
}

impl Connection {
    pub(crate) fn new(
        now_us: u64,
        peer: SocketAddr,
        sealer: Sealer,
        opener: Opener,
        timeout_s: u32,
    ) -> Self {
        Self {
            packets: PacketSender {
                peer,
                sealer,
                sent_at_us: now_us,
            },
            opener,
            sender: Sender::default(),
            receiver: Receiver::default(),
            meter: QualityMeter::default(),
            heard_at_us: now_us,
            timeout_us: u64::from(timeout_s) * US_PER_S,
            keep_alive_us: CLIENT_KEEP_ALIVE_US,
            is_unconfirmed: false,
        }
    }

    pub fn peer(&self) -> SocketAddr {
        self.packets.peer
    }

    pub fn silence_us(&self, now_us: u64) -> u64 {
        now_us.saturating_sub(self.heard_at_us)
    }

    pub fn has_timed_out(&self, now_us: u64) -> bool {
        now_us >= self.heard_at_us + self.timeout_us
    }

    /// Decrypts, in place, a datagram that came from [`Self::peer`].
    pub fn receive<'a>(
        &mut self,
        now_us: u64,
        datagram: &'a mut [u8],
        transmit: &mut Transmit,
    ) -> Result<Incoming<'a>, Dropped> {
        let header = Header::read(datagram)?;
        if matches!(header.kind, Kind::Denied | Kind::Challenge | Kind::Response) {
            return Err(Dropped::Unexpected);
        }
        let body = self.opener.open(header, datagram)?;
        self.heard_at_us = now_us;
        self.is_unconfirmed = false;
        self.meter.count(header.sequence);
        match header.kind {
            Kind::Payload => self.read_payload(now_us, body, transmit),
            Kind::Disconnect => Ok(Incoming::Disconnect),
            _ => Ok(Incoming::Nothing),
        }
    }

    fn read_payload<'a>(
        &mut self,
        now_us: u64,
        mut payload: &'a [u8],
        transmit: &mut Transmit,
    ) -> Result<Incoming<'a>, Dropped> {
        match payload.try_get_u8()? {
            UNRELIABLE => Ok(Incoming::Unreliable(payload)),
            lane @ (FRAGMENT | LAST_FRAGMENT) => {
                let number = payload.try_get_u16_le()?;
                let fragment = Fragment {
                    ends_message: lane == LAST_FRAGMENT,
                    bytes: payload.to_vec(),
                };
                let messages = self.receiver.receive(number, fragment)?;
                let (next_number, held) = self.receiver.acknowledgement();
                let parts: [&[u8]; 3] = [
                    &[FRAGMENT_ACK],
                    &next_number.to_le_bytes(),
                    &held.to_le_bytes(),
                ];
                self.packets.send(now_us, Kind::Payload, &parts, transmit);
                Ok(Incoming::Messages(messages))
            }
            FRAGMENT_ACK => {
                let next_number = payload.try_get_u16_le()?;
                let held = payload.try_get_u32_le()?;
                self.sender.acknowledge(next_number, held);
                Ok(Incoming::Nothing)
            }
            TRACED => {
                let (context, body) = payload.split_first_chunk().ok_or(Dropped::Malformed)?;
                Ok(Incoming::Traced(context, body))
            }
            PING => {
                let stamp = payload.try_get_u32_le()?.to_le_bytes();
                self.packets
                    .send(now_us, Kind::Payload, &[&[PONG], &stamp], transmit);
                Ok(Incoming::Nothing)
            }
            PONG => {
                let quality = self.meter.pong(now_us, payload.try_get_u32_le()?);
                Ok(quality.map_or(Incoming::Nothing, Incoming::Pong))
            }
            CHUNK_REQUEST => ChunkRequest::decode(payload).map(Incoming::ChunkRequest),
            CHUNK => Ok(Incoming::Chunk(Chunk {
                part: payload.try_get_u64_le()?,
                index: payload.try_get_u32_le()?,
                bytes: payload,
            })),
            PAGE_REQUEST => postcard::from_bytes(payload)
                .map(Incoming::PageRequest)
                .or(Err(Dropped::Malformed)),
            PAGES => Ok(Incoming::Pages(payload)),
            _ => Err(Dropped::Malformed),
        }
    }

    /// Sends `body` once.
    ///
    /// # Panics
    /// If it is longer than [`MAX_BODY_BYTES`].
    pub fn send_unreliable(&mut self, now_us: u64, body: &[u8], transmit: &mut Transmit) {
        assert!(
            body.len() <= MAX_BODY_BYTES,
            "an unreliable message of {} bytes",
            body.len()
        );
        self.packets
            .send(now_us, Kind::Payload, &[&[UNRELIABLE], body], transmit);
    }

    /// As [`Self::send_unreliable`]. The context is left out if there is no room for it.
    pub fn send_traced(
        &mut self,
        now_us: u64,
        context: &TraceContext,
        body: &[u8],
        transmit: &mut Transmit,
    ) {
        if context.len() + body.len() > MAX_BODY_BYTES {
            self.send_unreliable(now_us, body, transmit);
            return;
        }
        self.packets
            .send(now_us, Kind::Payload, &[&[TRACED], context, body], transmit);
    }

    pub fn request_chunks(&mut self, now_us: u64, request: &ChunkRequest, transmit: &mut Transmit) {
        let parts: [&[u8]; 2] = [&[CHUNK_REQUEST], &request.encode()];
        self.packets.send(now_us, Kind::Payload, &parts, transmit);
    }

    pub fn send_chunk(&mut self, now_us: u64, chunk: Chunk, transmit: &mut Transmit) {
        let parts: [&[u8]; 4] = [
            &[CHUNK],
            &chunk.part.to_le_bytes(),
            &chunk.index.to_le_bytes(),
            chunk.bytes,
        ];
        self.packets.send(now_us, Kind::Payload, &parts, transmit);
    }

    pub fn request_pages(&mut self, now_us: u64, request: &PageRequest, transmit: &mut Transmit) {
        let body = postcard::to_stdvec(request).expect("a vector grows as needed");
        self.packets
            .send(now_us, Kind::Payload, &[&[PAGE_REQUEST], &body], transmit);
    }

    /// `body` is a header and updates, of [`MAX_BODY_BYTES`] at most.
    pub fn send_pages(&mut self, now_us: u64, body: &[u8], transmit: &mut Transmit) {
        self.packets
            .send(now_us, Kind::Payload, &[&[PAGES], body], transmit);
    }

    /// Asks the peer for an [`Incoming::Pong`].
    pub fn ping(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.packets.send(
            now_us,
            Kind::Payload,
            &[&[PING], &self.meter.ping(now_us).to_le_bytes()],
            transmit,
        );
    }

    /// Asks the peer for a sign of life. Unlike [`Self::ping`], it measures nothing.
    pub fn probe(&mut self, now_us: u64, transmit: &mut Transmit) {
        let stamp = QualityMeter::unawaited_stamp(now_us).to_le_bytes();
        self.packets
            .send(now_us, Kind::Payload, &[&[PING], &stamp], transmit);
    }

    /// Queues a control message for [`Self::poll`] to send.
    pub fn queue_message(&mut self, message: &[u8]) -> Result<(), SendError> {
        self.sender.push(message)
    }

    /// Whether the peer has acknowledged every control message.
    pub fn is_delivered(&self) -> bool {
        self.undelivered_fragments().is_empty()
    }

    /// The control fragments that the peer has yet to acknowledge, counted from the connection's
    /// first.
    pub fn undelivered_fragments(&self) -> std::ops::Range<u64> {
        self.sender.undelivered()
    }

    /// Sends the control fragments and the keep-alive that are due.
    pub fn poll(&mut self, now_us: u64, transmit: &mut Transmit) {
        let mut must_confirm = self.is_unconfirmed && now_us > self.packets.sent_at_us;
        self.sender.send_due(now_us, |number, fragment| {
            if must_confirm {
                must_confirm = false;
                self.packets.keep_alive(now_us, transmit);
            }
            let lane = if fragment.ends_message {
                LAST_FRAGMENT
            } else {
                FRAGMENT
            };
            self.packets.send(
                now_us,
                Kind::Payload,
                &[&[lane], &number.to_le_bytes(), &fragment.bytes],
                transmit,
            );
        });
        if now_us >= self.packets.sent_at_us + self.keep_alive_us {
            self.packets.keep_alive(now_us, transmit);
        }
    }

    /// Makes this the gateway's end, and tells the client that its handshake is complete.
    pub(crate) fn confirm(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.keep_alive_us = GATEWAY_KEEP_ALIVE_US;
        self.is_unconfirmed = true;
        self.packets.keep_alive(now_us, transmit);
    }

    /// Tells the peer that the connection has ended, several times in case of loss.
    pub fn disconnect(mut self, now_us: u64, transmit: &mut Transmit) {
        for _ in 0..DISCONNECT_COPIES {
            self.packets.send(now_us, Kind::Disconnect, &[], transmit);
        }
    }
}
