//! The zone host's shell: threads, actors, gRPC and the store. It carries out what the router and
//! the zones decide.

mod actors;
mod grpc;
mod levels;
mod mailbox;
mod other_hosts;
mod pathfinder;
mod requests;
pub(crate) mod service;
