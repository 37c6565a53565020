//! Calls the Kubernetes API, to find a gateway's public address and to fill the cluster's Secrets.

mod address;
mod api;
mod secret;
mod tls_secret;
mod trust;

pub(crate) use address::{PublicAddress, PublicAddressFlags};
pub(crate) use api::is_ipv6_cluster;
pub(crate) use secret::fill_secret;
pub(crate) use tls_secret::create_tls_secret;
