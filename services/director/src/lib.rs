//! The director: defines the world, issues tickets and places zones on hosts. Players keep moving without it.

mod api;
pub mod console;
mod definition;
mod metrics;
mod operator;
mod overseer;
mod placer;
mod service;
mod tickets;

pub use definition::{Definition, Layout};
pub use metrics::Metrics;
pub use overseer::Overseer;
pub use placer::place;
pub use service::{Service, readiness, run};
pub use tickets::{Applicant, Issuer, Refused};
