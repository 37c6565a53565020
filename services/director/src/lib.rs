//! The director: defines the world, issues tickets and places zones on hosts. Players keep moving without it.

mod api;
mod definition;
mod metrics;
mod placer;
mod service;
mod tickets;

pub use definition::{Definition, Layout};
pub use metrics::Metrics;
pub use placer::place;
pub use service::{Service, readiness, run};
pub use tickets::{Applicant, Issuer, Refused};
