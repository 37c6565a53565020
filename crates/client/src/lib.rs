//! What a game calls: one [`Client`] predicts its own character and tracks everyone in sight.
//!
//! It owns no socket, thread or clock. Each frame, pass it the datagrams that arrived, then call [`Client::update`].

mod client;
mod combining;
mod event;
mod link;
mod mail;
mod options;
mod owner;
mod pacing;
mod playback;
mod proxy;
mod redundancy;
mod scenery;
mod session;
mod sight;
mod smoothing;
mod world_clock;

pub use client::Client;
pub use event::{Disconnect, Event};
pub use mail::ActionError;
pub use options::{Options, Smoothing, SmoothingMode};
pub use proxy::Proxy;
pub use session::{ConnectError, Session};
pub use throng_movement::{Block, CustomMode, Input, Mode, Object, Shape, State, Tunables, Vec3, World, WorldError};
pub use throng_netcode::{
    DialError, Dropped, Goodbye, MAX_DATAGRAM_BYTES, Quality, TicketError, TraceContext, Transmit,
};
pub use throng_protocol::{Attributes, Reason};
