//! The director: defines the world, serves the game API and places zones on hosts. Players keep moving without it.

mod api;
pub mod console;
mod definition;
mod game;
mod metrics;
mod migration;
mod operator;
mod overseer;
mod placer;
mod rest;
mod service;
mod tickets;

pub use definition::{Definition, Layout};
pub use game::{
    Call, Found, Game, Inquiry, Outcome, Reading, Search, SearchStep, Selection, Sweep, Watcher,
};
pub use metrics::Metrics;
pub use overseer::Overseer;
pub use placer::place;
pub use service::{Service, readiness, run};
pub use tickets::{Applicant, Issuer};
