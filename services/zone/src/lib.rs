//! The zone host: one actor per zone, or several for a crowd, each the authority over its characters.
//!
//! [`Zone`] and [`Host`] are the logic: one zone's tick, and the routing between zones, gateways and other hosts.
//! [`run`] is the shell that gives them actix arbiters, gRPC streams and the store.

mod actor;
mod events;
mod grpc;
mod history;
mod host;
mod inbox;
mod ledger;
mod metrics;
mod mirror;
mod outbox;
mod peers;
mod pose_clock;
mod replies;
mod resident;
mod service;
mod shelf;
mod strain;
mod switchboard;
mod terms;
mod tick_spans;
mod witnesses;
mod zone;

pub use history::Excerpt;
pub use host::{Action, Host};
pub use inbox::{Event, Inbox, Post};
pub use metrics::Metrics;
pub use service::{Service, readiness, run};
pub use terms::Terms;
pub use zone::{TickOutput, Zone};
