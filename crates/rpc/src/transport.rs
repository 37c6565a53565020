//! The connection settings that every gRPC client and server shares.

use crate::auth::{Bearer, Tokens};
use crate::listener::{Connection, Listener, Protocol};
use crate::peer::PeerHeaders;
use crate::tls::{self, Scope};
use futures_util::stream::{self, BoxStream, StreamExt};
use rustls::CertificateError::{BadSignature, UnknownIssuer};
use std::error::Error;
use std::io;
use std::time::Duration;
use throng_domain::{GatewayId, NodeId};
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint, Server};

/// Together these notice a silent peer within 4 s.
const PING_EVERY: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(3);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Room for several ticks of snapshots, so that a stream never waits for a window update.
const WINDOW_BYTES: u32 = 8 << 20;
/// Each frame costs a write, so a tick's batch should be one.
const MAX_FRAME_BYTES: u32 = 1 << 20;

/// The channel for generated clients of the public API.
pub type Authorized = InterceptedService<Channel, Bearer>;
/// The channel for generated clients of another service.
pub type PeerChannel = InterceptedService<Channel, PeerHeaders>;
type Incoming = BoxStream<'static, io::Result<Box<dyn Connection>>>;

/// A channel to `address`, a URL or `host:port`, that connects on first use and again after each
/// break. It uses TLS for an `https` URL, and for any address once the process has
/// [general](Scope::General) TLS settings.
pub fn connect_lazily(address: &str, tokens: &Tokens) -> Result<Authorized, Status> {
    Ok(InterceptedService::new(
        channel(address, Scope::General)?,
        tokens.bearer(),
    ))
}

/// Like [`connect_lazily`], but to the service with the id `peer`. Any other service at `address`
/// refuses the calls. An `https` address is checked by the [cluster's](Scope::Cluster) settings.
pub fn connect_to_peer(
    peer: NodeId,
    address: &str,
    tokens: &Tokens,
) -> Result<PeerChannel, Status> {
    Ok(InterceptedService::new(
        channel(address, Scope::Cluster)?,
        PeerHeaders {
            bearer: tokens.bearer(),
            peer,
        },
    ))
}

fn channel(address: &str, scope: Scope) -> Result<Channel, Status> {
    let channel = endpoint(address, scope)?
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
        .connect_lazy();
    Ok(channel)
}

fn endpoint(address: &str, scope: Scope) -> Result<Endpoint, Status> {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let is_https = scheme.eq_ignore_ascii_case("https");
    let uses_tls = is_https || tls::is_installed(Scope::General);
    let endpoint = Endpoint::from_shared(format!(
        "{}://{rest}",
        if uses_tls { "https" } else { scheme }
    ))
    .map_err(|_| Status::invalid_argument(format!("{address:?} is neither a URL nor host:port")))?;
    if !uses_tls {
        return Ok(endpoint);
    }
    // Only a service that serves the cluster's certificate lists an `https` address.
    let scope = if is_https { scope } else { Scope::General };
    tls::secure(endpoint, scope, CONNECT_TIMEOUT).map_err(|error| {
        Status::invalid_argument(format!("cannot set up TLS: {}", first_cause(&error)))
    })
}

pub fn server() -> Server {
    Server::builder()
        .http2_keepalive_interval(Some(PING_EVERY))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
}

/// The connections to `listener`, with TLS if the process has a general certificate.
pub fn incoming(listener: std::net::TcpListener) -> io::Result<Incoming> {
    Listener::new(listener, Protocol::Grpc).map(connections)
}

/// Like [`incoming`], for a listener that only other services call. It prefers the cluster's
/// certificate.
pub fn incoming_from_peers(listener: std::net::TcpListener) -> io::Result<Incoming> {
    Listener::in_scope(listener, Protocol::Grpc, Scope::Cluster).map(connections)
}

fn connections(listener: Listener) -> Incoming {
    let next =
        |mut listener: Listener| async move { Some((Ok(listener.accept().await.0), listener)) };
    stream::unfold(listener, next).boxed()
}

/// The address to list for an [`incoming_from_peers`] listener at `host_and_port`. It tells callers
/// whether to use the cluster's TLS, so that services can turn that on or off one at a time.
pub fn peer_address(host_and_port: String) -> String {
    if tls::has_cluster_identity() {
        format!("https://{host_and_port}")
    } else {
        host_and_port
    }
}

/// A failed call in words: its first cause, such as a refused connection, or else the server's
/// message.
pub fn explain(status: &Status) -> String {
    let Some(cause) = status.source().map(first_cause) else {
        return status.message().to_owned();
    };
    match cause
        .downcast_ref::<io::Error>()
        .and_then(|error| error.get_ref()?.downcast_ref())
    {
        Some(rustls::Error::InvalidMessage(_)) => {
            "the server does not serve TLS, but this process uses it".to_owned()
        }
        // The signature is bad if a trusted authority has the same name as the signer.
        Some(rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature)) => {
            "the server's TLS certificate is not from a trusted authority".to_owned()
        }
        _ => cause.to_string(),
    }
}

/// Logs why a gateway's stream ended. A closed connection is normal, since a gateway that stops
/// closes it. Anything else, such as a refused batch, gets a warning.
pub fn log_broken_stream(gateway: GatewayId, status: &Status) {
    if status
        .source()
        .map(first_cause)
        .is_some_and(|cause| cause.is::<io::Error>())
    {
        tracing::info!(
            cause = explain(status),
            gateway = gateway.0,
            "a gateway has disconnected"
        );
    } else {
        tracing::warn!(
            cause = explain(status),
            gateway = gateway.0,
            "a gateway's stream broke"
        );
    }
}

fn first_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, first_cause)
}
