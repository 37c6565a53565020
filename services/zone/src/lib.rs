//! The zone host: the service that is the authority over characters.
//!
//! A [`Zone`] simulates the characters in one square of a world. Read `tick.rs` first: it runs the
//! stages that lie beside it, `inputs`, `npcs`, `triggers`, `publish`, `ghosts`, `handoffs` and
//! `snapshots`.
//!
//! - `state/` holds what the stages work on, above all the table of entities.
//! - `router/` holds the [`Router`], which passes messages between the host's zones, the gateways
//!   and other hosts, and says when each zone ticks.
//! - `io/` is the shell: actix actors, gRPC and the store. Nothing outside it has a socket, a
//!   thread or a clock.
//!
//! To drive the logic without the shell, as the simulator does:
//!
//! 1. Give the router what arrives, and call [`Router::poll`] at [`Router::next_poll_at`].
//! 2. After each call, carry out [`Router::take_actions`] in order.
//! 3. Give each [`ZoneMessage`] to its zone's method of the same name, in order, and the result of
//!    a tick to [`Router::ticked`].
//! 4. After each message, call [`Zone::restart`] if [`Zone::has_panicked`].

mod bodies;
mod contact;
mod ghosts;
mod handoffs;
mod inputs;
mod io;
mod levels;
mod npcs;
mod pages;
mod passengers;
mod publish;
mod router;
mod snapshots;
mod state;
mod tick;
mod triggers;

pub use ghosts::ReceivedGhosts;
pub use io::service::{Service, readiness, run};
pub use router::{
    HANDOFF_TIMEOUT, LevelJob, PoseExcerpt, Router, RouterAction, ZONE_MAILBOX_CAPACITY,
};
pub use state::messages::{self, ZoneMessage};
pub use state::metrics::Metrics;
pub use state::output::TickOutput;
pub use tick::Zone;
