//! The gateway terminates clients' connections, routes their moves to zones, and encrypts the
//! snapshots that zones send back. It knows nothing of physics: moves, snapshots and records pass
//! through undecoded.
//!
//! [`Gateway`] is the logic, which has no sockets, clocks or tasks. [`run`] is the shell, in `io/`,
//! which gives it a socket, streams to zone hosts and directors, and the store.
//!
//! A move passes through `io/event_loop.rs`, `gateway.rs`, `connections/mod.rs`, `sessions/mod.rs`
//! and `route/mod.rs`, and its snapshot comes back through the same files. In each, the functions
//! on that path come first. `docs/architecture.md` names them.

mod checkpoints;
mod connections;
mod directors;
mod gateway;
mod hosts;
mod io;
mod levels;
mod metrics;
mod npcs;
mod object_index;
mod pages;
mod rate_limit;
mod route;
mod session_start;
mod sessions;
mod settings;
mod shutdown;
mod store_requests;
mod timers;
mod traces;
mod travellers;

pub use checkpoints::{CheckpointQueue, QueuedCheckpoint};
pub use gateway::Gateway;
pub use io::{FindAddress, Service, WebService, readiness, run};
pub use metrics::Metrics;
pub use settings::{DOWNLOAD_BYTES_PER_S, Settings};
pub use shutdown::{ShutdownMode, ShutdownStage};
pub use store_requests::{Lookup, Stored};
pub use timers::{STREAM_OPEN_TIMEOUT, STREAM_REOPEN_DELAY, TURN_INTERVAL};
