//! The gRPC edge: the code generated from `proto/`, its conversions to and from `throng-domain`,
//! and how connections are set up and authenticated.
//!
//! Every message converts with `From` or `TryFrom`. The batches of streams convert through
//! [`Batch`], which also splits a large one.

mod auth;
mod batch;
mod convert;
mod generated;
mod level_download;
mod listener;
mod peer;
mod tls;
mod transport;

pub use auth::{Bearer, InvalidToken, Tokens};
pub use batch::{Batch, MAX_MESSAGE_BYTES};
pub use convert::Malformed;
pub use generated::{cluster::v1 as cluster, v1};
pub use level_download::collect_world;
pub use listener::{Connection, Listener, Protocol};
pub use peer::{CLUSTER_PROTOCOL, PeerCheck, PeerHeaders, other_protocol};
pub use prost::Message;
pub use tls::{Authorities, Identity, Reloading, Scope, Tls, TlsError, Verifier};
pub use transport::{
    Authorized, PeerChannel, connect_lazily, connect_to_peer, explain, incoming,
    incoming_from_peers, log_broken_stream, peer_address, server,
};
