//! The transport between clients and gateways: encrypted datagrams in the wire format of netcode
//! 1.02, with acknowledgements and a reliable control channel on top.
//!
//! Nothing here touches a socket or a clock: datagrams and the time go in, and datagrams come out
//! through a [`Transmit`] callback. A [`Dialer`] and a [`Listener`] shake hands, and each ends up
//! with a [`Connection`].

mod acks;
mod addresses;
mod admission;
mod channel;
mod cipher;
mod connection;
mod dialer;
mod levels;
mod listener;
mod messages;
mod packet;
mod pages;
mod quality;
mod replay;

#[cfg(test)]
mod tests;
mod ticket;
mod web_access;

pub use acks::Acks;
pub use addresses::interleave_addresses;
pub use admission::Admission;
pub use channel::{MAX_MESSAGE_BYTES, SendError};
pub use connection::{Connection, Incoming, MAX_BODY_BYTES, TraceContext, Transmit};
pub use dialer::{DialError, Dialer};
pub use levels::{
    CHUNK_BYTES, CHUNK_REQUEST_INTERVAL_US, Chunk, ChunkRequest, EARLIER_VERSION_LIFE_US,
    LevelPart, LevelSchedule, LevelVersion, MAX_AWAITED_CHUNKS, MAX_REQUESTED_CHUNKS,
};
pub use listener::{AcceptedTicket, Capacity, Listener};
pub use messages::{
    ACTIONS_PER_S, Action, ClientMessage, GameMessage, GatewayMessage, Goodbye, MAX_ACTION_BYTES,
    PROTOCOL_VERSION,
};
pub use packet::{Dropped, MAX_DATAGRAM_BYTES};
pub use pages::{
    CELL_M, CELL_MARGIN_M, MAX_NEAR, MAX_PAGE_BYTES, MAX_VISIBLE, MIN_VISIBLE,
    PAGE_REQUEST_INTERVAL_US, PageRequest, PageUpdate, PagesHeader, Roster,
};
pub use quality::Quality;
pub use ticket::{
    MAX_TICKET_ADDRESSES, TICKET_BYTES, TicketClaims, TicketError, TicketKey, ticket_expiry_unix_s,
};
pub use web_access::{WebAccess, WebDirectory, list_web_access};
