//! The gateway: ends client UDP, routes moves to the owning zone and seals what zones send back.
//!
//! It knows nothing of physics: moves, snapshots and records pass through unread. [`Gateway`] is the logic, and
//! [`run`] is the shell that gives it a socket, streams to zone hosts and the store.

mod checkpoints;
mod gateway;
mod metrics;
mod peer;
mod resume;
mod service;
mod socket;
mod streams;

pub use gateway::{Gateway, Lookup, Settings};
pub use metrics::Metrics;
pub use service::{FindAddress, Service, readiness, run};
