//! `Game` is a director's state. Gateways' batches, the store's registry and the time go in, and
//! registry entries and commands for gateways come out.
//!
//! `state` joins the parts, each of which has a file of its own. Nothing here knows gRPC.

mod cold_start;
pub(crate) mod commands;
mod duplicates;
pub(crate) mod entries;
pub(crate) mod event_log;
mod flag_levels;
mod gateways;
pub(crate) mod levels;
mod locations;
pub(crate) mod poses;
mod reconcile;
pub(crate) mod sessions;
mod stale_copies;
mod state;
pub(crate) mod view_log;

pub(crate) use stale_copies::StoreReading;
pub use state::Game;
