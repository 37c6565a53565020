//! The director defines the world, serves the game API and places zones on hosts. Players keep
//! moving without it.
//!
//! - `game` is the director's state: sessions, commands, events and the registry.
//! - `api` checks each `throng.v1` request, applies it to that state, and makes the response.
//! - `level` is one version of a level, and `definition` has those that come by flag.
//! - `registry_sync` decides what to read from the store and what to write back.
//! - `balancer` chooses a host for each zone, and `patches` says how compact that leaves them.
//! - `migration` converts what format 1 stored.
//! - `io` is the shell: gRPC, HTTP, the store and the clock. The simulator replaces only this.

mod api;
mod balancer;
mod definition;
mod game;
mod io;
mod level;
mod migration;
mod patches;
mod registry_sync;
pub mod timing;

pub use api::{
    Call, Found, IssuedTicket, Issuer, Outcome, PathSearch, PendingQuery, PendingTicket, Push,
    Search, SearchStep, Selection, Sweep, Watcher, carriers_query,
};
pub use balancer::place;
pub use definition::Definition;
pub use game::Game;
pub use io::{ClusterView, Metrics, Service, console, readiness, run};
pub use level::Level;
pub use registry_sync::{Cleanup, RegistryRead, RegistrySync, WriteBack};
