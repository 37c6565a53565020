//! The connection settings that every gRPC client and server shares.

use crate::auth::{Bearer, Tokens};
use crate::listener::{Connection, Listener, Protocol};
use crate::peer::PeerHeaders;
use crate::tls;
use futures_util::stream::{self, BoxStream, StreamExt};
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

/// A channel to `address`, a URL or `host:port`, that connects on first use and again after each
/// break. It uses TLS for an `https` URL, and for any address once the process has
/// [`Tls`](crate::Tls) settings.
pub fn connect_lazily(address: &str, tokens: &Tokens) -> Result<Authorized, Status> {
    Ok(InterceptedService::new(channel(address)?, tokens.bearer()))
}

/// Like [`connect_lazily`], but to the service with the id `peer`. Any other service at `address`
/// refuses the calls.
pub fn connect_to_peer(
    peer: NodeId,
    address: &str,
    tokens: &Tokens,
) -> Result<PeerChannel, Status> {
    Ok(InterceptedService::new(
        channel(address)?,
        PeerHeaders {
            bearer: tokens.bearer(),
            peer,
        },
    ))
}

fn channel(address: &str) -> Result<Channel, Status> {
    let channel = endpoint(address)?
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

fn endpoint(address: &str) -> Result<Endpoint, Status> {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let uses_tls = tls::is_installed() || scheme.eq_ignore_ascii_case("https");
    let endpoint = Endpoint::from_shared(format!(
        "{}://{rest}",
        if uses_tls { "https" } else { scheme }
    ))
    .map_err(|_| Status::invalid_argument(format!("{address:?} is neither a URL nor host:port")))?;
    if !uses_tls {
        return Ok(endpoint);
    }
    let secured = endpoint.tls_config(tls::client_config().timeout(CONNECT_TIMEOUT));
    secured.map_err(|error| {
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

/// The connections to `listener`, with TLS if the process has a certificate.
pub fn incoming(
    listener: std::net::TcpListener,
) -> io::Result<BoxStream<'static, io::Result<Box<dyn Connection>>>> {
    let next =
        |mut listener: Listener| async move { Some((Ok(listener.accept().await.0), listener)) };
    Ok(stream::unfold(Listener::new(listener, Protocol::Grpc)?, next).boxed())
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
        Some(rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer)) => {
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
