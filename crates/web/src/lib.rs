//! Carries clients' packets over WebTransport and WebSocket, for browsers, which cannot send UDP.
//!
//! The packets are those of UDP, still encrypted, and any of them may be dropped. A gateway runs a
//! [`Server`], and each of its shards holds its share of the connections as [`Clients`]. The load
//! tester connects with a [`Dialer`].

mod client;
mod clients;
mod dialer;
mod metrics;
mod outbox;
mod server;
#[cfg(test)]
mod tests;
pub mod websocket;
pub mod webtransport;

pub use client::{Arrival, is_web_address};
pub use clients::{Clients, Inbox};
pub use dialer::{Dialer, OutgoingConnection, Transport};
pub use metrics::Metrics;
pub use outbox::Outbox;
pub use server::{Listeners, Server};
