//! The gateway terminates clients' UDP connections, routes their moves to zones, and encrypts the
//! snapshots that zones send back. It knows nothing of physics: moves, snapshots and records pass
//! through undecoded.
//!
//! [`Gateway`] is the logic, which has no sockets, clocks or tasks. [`run`] is the shell, in `io/`,
//! which gives it a socket, streams to zone hosts and directors, and the store.
//!
//! # The path of a move
//!
//! 1. `io/service.rs` reads a datagram from the socket.
//! 2. `gateway.rs`: [`Gateway::receive_datagram`] passes it from part to part.
//! 3. `connections/mod.rs`: `receive` decrypts it and applies the rate limits.
//! 4. `sessions/mod.rs`: `submit_moves` finds the character's session.
//! 5. `route/mod.rs`: `submit` logs the input and addresses it to the character's authority.
//! 6. `hosts.rs`: `send_input` adds it to that host's batch, which `io/service.rs` sends at the end
//!    of the turn.
//!
//! # The path of a snapshot
//!
//! 1. `io/service.rs` gets a batch from a host's stream.
//! 2. `gateway.rs`: [`Gateway::receive_host_batch`] takes it apart.
//! 3. `sessions/mod.rs`: `receive_snapshot` finds the character's session.
//! 4. `route/mod.rs`: `update` checks the epoch, keeps the record and trims the input log.
//! 5. `connections/mod.rs`: `send_snapshot` encrypts the payload, and `io/service.rs` flushes the
//!    socket.

mod checkpoints;
mod connections;
mod directors;
mod gateway;
mod hosts;
mod io;
mod login;
mod metrics;
mod npcs;
mod rate_limit;
mod route;
mod sessions;
mod settings;
mod shutdown;
mod store_requests;
mod timers;
mod traces;

pub use checkpoints::{CheckpointQueue, QueuedCheckpoint};
pub use gateway::Gateway;
pub use io::{FindAddress, Service, readiness, run};
pub use metrics::Metrics;
pub use settings::Settings;
pub use shutdown::{ShutdownMode, ShutdownStage};
pub use store_requests::Lookup;
pub use timers::{STREAM_OPEN_TIMEOUT, STREAM_REOPEN_DELAY, TURN_INTERVAL};
