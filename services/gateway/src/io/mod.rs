//! The shell gives the gateway's logic a UDP socket, gRPC streams, the store and a clock.

mod checkpoint_writer;
mod service;
mod socket;
mod start;
mod streams;

pub use start::{FindAddress, Service, readiness, run};
