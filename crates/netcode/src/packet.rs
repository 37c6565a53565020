//! Encrypts (seals) and decrypts (opens) single packets, and reads their headers.

use crate::cipher::{self, Key, Nonce, TAG_BYTES};
use crate::replay::ReplayWindow;

/// No datagram is longer, so none is fragmented on any common path.
pub const MAX_DATAGRAM_BYTES: usize = 1200;
/// What remains after the prefix, the longest sequence number and the tag.
pub(crate) const MAX_PAYLOAD_BYTES: usize = MAX_DATAGRAM_BYTES - 1 - 8 - TAG_BYTES;
/// A challenge's sequence number and token, which the client sends back unread.
pub(crate) const CHALLENGE_BYTES: usize = 8 + 300;

/// netcode's version string, then Throng's protocol id. Both are authenticated with every packet
/// and ticket.
pub(crate) const PROTOCOL: &[u8; 21] = b"NETCODE 1.02\0THRONG\0\0";
/// The body of a denial, if the cause is that the ticket has expired.
pub(crate) const EXPIRED: &[u8] = &[1];
/// The prefix of a connection request, the one packet that is not sealed.
pub(crate) const REQUEST_PREFIX: u8 = 0;

/// Why a datagram was ignored. It got no reply and changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.label())]
#[non_exhaustive]
pub enum Dropped {
    Malformed,
    /// The datagram failed authentication.
    Forged,
    Replayed,
    Expired,
    /// Its ticket does not list this gateway's address.
    WrongGateway,
    /// Its sender has neither a connection nor a handshake under way.
    UnknownSender,
    /// This stage of the connection does not accept such a packet, for example a late repeat of the
    /// handshake.
    Unexpected,
    /// A table was at its limit.
    Overloaded,
}

impl Dropped {
    /// The reason as a metric's label.
    pub fn label(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::Forged => "forged",
            Self::Replayed => "replayed",
            Self::Expired => "expired",
            Self::WrongGateway => "wrong_gateway",
            Self::UnknownSender => "unknown_sender",
            Self::Unexpected => "unexpected",
            Self::Overloaded => "overloaded",
        }
    }
}

impl From<bytes::TryGetError> for Dropped {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Malformed
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Denied = 1,
    Challenge,
    Response,
    KeepAlive,
    Payload,
    Disconnect,
}

#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub(crate) kind: Kind,
    pub(crate) sequence: u64,
    bytes: usize,
}

impl Header {
    pub(crate) fn read(datagram: &[u8]) -> Result<Self, Dropped> {
        let prefix = *datagram.first().ok_or(Dropped::Malformed)?;
        let (kind, body_bytes) = match prefix & 0x0f {
            1 => (Kind::Denied, 0..=EXPIRED.len()),
            2 => (Kind::Challenge, CHALLENGE_BYTES..=CHALLENGE_BYTES),
            3 => (Kind::Response, CHALLENGE_BYTES..=CHALLENGE_BYTES),
            4 => (Kind::KeepAlive, 8..=8),
            5 => (Kind::Payload, 1..=MAX_PAYLOAD_BYTES),
            6 => (Kind::Disconnect, 0..=0),
            _ => return Err(Dropped::Malformed),
        };
        let bytes = 1 + usize::from(prefix >> 4);
        let fits = datagram
            .len()
            .checked_sub(bytes + TAG_BYTES)
            .is_some_and(|body| body_bytes.contains(&body));
        if !(2..=9).contains(&bytes) || !fits {
            return Err(Dropped::Malformed);
        }
        let mut sequence = [0; 8];
        sequence[..bytes - 1].copy_from_slice(&datagram[1..bytes]);
        Ok(Self {
            kind,
            sequence: u64::from_le_bytes(sequence),
            bytes,
        })
    }
}

fn nonce(sequence: u64) -> Nonce {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&sequence.to_le_bytes());
    nonce
}

fn associated_data(prefix: u8) -> [u8; PROTOCOL.len() + 1] {
    let mut data = [prefix; PROTOCOL.len() + 1];
    data[..PROTOCOL.len()].copy_from_slice(PROTOCOL);
    data
}

/// Encrypts one direction of a connection. It is not `Clone`, so that no sequence number is used
/// twice.
pub(crate) struct Sealer {
    key: Key,
    next_sequence: u64,
}

impl Sealer {
    pub(crate) fn new(key: &Key, first_sequence: u64) -> Self {
        Self {
            key: *key,
            next_sequence: first_sequence,
        }
    }

    /// Seals the concatenation of `parts` and passes the datagram to `send`.
    pub(crate) fn seal(&mut self, kind: Kind, parts: &[&[u8]], send: impl FnOnce(&[u8])) {
        let sequence = self.next_sequence;
        self.next_sequence += 1;
        let sequence_bytes = (8 - sequence.leading_zeros() as usize / 8).max(1);
        let prefix = kind as u8 | (sequence_bytes as u8) << 4;
        let mut datagram = [0; MAX_DATAGRAM_BYTES];
        datagram[0] = prefix;
        datagram[1..9].copy_from_slice(&sequence.to_le_bytes());
        let start = 1 + sequence_bytes;
        let mut end = start;
        for part in parts {
            datagram[end..][..part.len()].copy_from_slice(part);
            end += part.len();
        }
        let body = &mut datagram[start..end];
        let tag = cipher::seal(&self.key, nonce(sequence), &associated_data(prefix), body);
        datagram[end..][..TAG_BYTES].copy_from_slice(&tag);
        send(&datagram[..end + TAG_BYTES]);
    }
}

/// Decrypts one direction of a connection, and refuses replayed packets.
pub(crate) struct Opener {
    key: Key,
    seen: ReplayWindow,
}

impl Opener {
    pub(crate) fn new(key: &Key) -> Self {
        Self {
            key: *key,
            seen: ReplayWindow::default(),
        }
    }

    /// Decrypts in place. The replay window moves only for authentic packets.
    pub(crate) fn open<'a>(
        &mut self,
        header: Header,
        datagram: &'a mut [u8],
    ) -> Result<&'a [u8], Dropped> {
        // Handshake packets are numbered apart from the rest, and repeating them is harmless.
        let guarded = matches!(
            header.kind,
            Kind::KeepAlive | Kind::Payload | Kind::Disconnect
        );
        if guarded && self.seen.contains(header.sequence) {
            return Err(Dropped::Replayed);
        }
        let associated = associated_data(datagram[0]);
        let sealed = &mut datagram[header.bytes..];
        let body = cipher::open(&self.key, nonce(header.sequence), &associated, sealed)
            .ok_or(Dropped::Forged)?;
        if guarded {
            self.seen.insert(header.sequence);
        }
        Ok(body)
    }
}
