//! What the `throng` command asks of Kubernetes.

mod address;
mod api;
mod secret;
mod trust;

pub(crate) use address::{Route, Whereabouts};
pub(crate) use api::is_ipv6_cluster;
pub(crate) use secret::fill_secret;
