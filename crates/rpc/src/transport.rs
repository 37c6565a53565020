//! The connection settings that every gRPC client and server shares.

use crate::{Bearer, Tokens};
use std::error::Error;
use std::io;
use std::time::Duration;
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};

/// Together these notice a silent peer within 4 s.
const PING_EVERY: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(3);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Room for several ticks of snapshots, so that a stream never waits for a window update.
const WINDOW_BYTES: u32 = 8 << 20;
/// Each frame costs a write, so a tick's batch should be one.
const MAX_FRAME_BYTES: u32 = 1 << 20;

/// What generated clients are built on.
pub type Authorized = InterceptedService<Channel, Bearer>;

/// A channel to `address`, a URL or `host:port`, that connects on first use and again after each break.
pub fn connect_lazily(address: &str, tokens: &Tokens) -> Result<Authorized, Status> {
    let url = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
    let channel = Endpoint::from_shared(url)
        .map_err(|_| Status::invalid_argument(format!("{address:?} is neither a URL nor host:port")))?
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(PING_TIMEOUT)
        .keep_alive_while_idle(true)
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
        .connect_lazy();
    Ok(InterceptedService::new(channel, tokens.bearer()))
}

pub fn server() -> Server {
    Server::builder()
        .http2_keepalive_interval(Some(PING_EVERY))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
}

/// The connections to `listener`. A server's own `tcp_nodelay` does not apply to these, so it is set here.
pub fn incoming(listener: std::net::TcpListener) -> io::Result<TcpIncoming> {
    listener.set_nonblocking(true)?;
    Ok(TcpIncoming::from(tokio::net::TcpListener::from_std(listener)?).with_nodelay(Some(true)))
}

/// A failed call in words: its first cause, such as a refused connection, or else the server's message.
pub fn explain(status: &Status) -> String {
    let first_cause = std::iter::successors(status.source(), |&error| error.source()).last();
    first_cause.map_or_else(|| status.message().to_owned(), ToString::to_string)
}
