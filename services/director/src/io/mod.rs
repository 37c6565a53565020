//! The director's shell connects its logic to gRPC, HTTP, the store and the clock.
//!
//! `service` starts everything. `director` is what the gRPC services and the background loops
//! share, and `cluster_view` is the handle that the console and the operator's commands use.

mod background;
mod cluster_service;
mod cluster_view;
pub mod console;
mod director;
mod game_service;
mod hosts;
mod levels;
mod listeners;
mod metrics;
mod migration;
mod operator_service;
mod pathfinder;
mod push;
mod service;
mod tickets;

pub use cluster_view::ClusterView;
pub use metrics::Metrics;
pub use service::{Service, readiness, run};
