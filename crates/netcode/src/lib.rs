//! Encrypted datagrams in the wire format of netcode 1.02, with acknowledgements and a control channel on top.
//!
//! Nothing here touches a socket or a clock: datagrams and the time go in, and datagrams come out through a
//! [`Transmit`] callback. A [`Dialer`] and a [`Listener`] shake hands, and each ends up with a [`Connection`].

mod acks;
mod addresses;
mod channel;
mod connection;
mod dialer;
mod listener;
mod packet;
mod quality;
mod replay;
mod session;
#[cfg(test)]
mod tests;
mod ticket;

pub use acks::Acks;
pub use addresses::interleave_addresses;
pub use channel::{MAX_MESSAGE_BYTES, SendError};
pub use connection::{Connection, Incoming, MAX_BODY_BYTES, TraceContext};
pub use dialer::{DialError, Dialer};
pub use listener::{Grant, Listener, Room};
pub use packet::{Dropped, MAX_DATAGRAM_BYTES};
pub use quality::Quality;
pub use session::{
    ACTIONS_PER_S, Action, Admission, ClientMessage, GameMessage, GatewayMessage, Goodbye,
    MAX_ACTION_BYTES, PROTOCOL_VERSION,
};
pub use ticket::{
    MAX_TICKET_ADDRESSES, TICKET_BYTES, TicketClaims, TicketError, TicketKey, ticket_expiry_unix_s,
};

/// Sends one datagram.
pub type Transmit<'a> = dyn FnMut(std::net::SocketAddr, &[u8]) + 'a;

const US_PER_S: u64 = 1_000_000;
