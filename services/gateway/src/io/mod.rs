//! The shell gives the gateway's logic a UDP socket, browsers' connections, gRPC streams, the store and a clock.

mod checkpoint_writer;
mod event_loop;
mod level_parts;
mod service;
mod shards;
mod socket;
mod streams;

pub use service::{FindAddress, Service, WebService, readiness, run};
