//! These modules hold the methods and helpers with which a scenario drives a cluster and checks it.

mod assertions;
mod backend;
mod calls;
mod faults;
mod inspection;
pub(crate) mod levels;
mod logins;
mod placement;
pub(crate) mod roamers;
pub(crate) mod values;
