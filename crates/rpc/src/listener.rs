//! Accepts connections, with TLS if the process has a certificate.

use crate::tls::{self, Identity, Reloading, Scope};
use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio_rustls::TlsAcceptor;
use tonic::transport::server::Connected;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Beyond this the oldest is dropped, so that idle connections can neither use up descriptors nor
/// keep others out.
const MAX_HANDSHAKES: usize = 256;
/// Accepting fails while the process is out of descriptors, and would otherwise spin.
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);
const WARN_EVERY: Duration = Duration::from_secs(10);
/// The first byte that a TLS client sends.
const HANDSHAKE_RECORD: u8 = 22;
const NEEDS_TLS: &str = "this port serves TLS, but the client did not use it";

/// An accepted connection, plain or encrypted.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

impl Connected for Box<dyn Connection> {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

#[derive(Clone, Copy)]
pub enum Protocol {
    Grpc,
    Http1,
}

impl Protocol {
    fn alpn_name(self) -> &'static [u8] {
        match self {
            Self::Grpc => b"h2",
            Self::Http1 => b"http/1.1",
        }
    }

    /// Tells a client without TLS what is wrong. It would report a TLS alert as a broken frame.
    fn refusal(self) -> Vec<u8> {
        match self {
            Self::Grpc => {
                let empty_settings = [0, 0, 0, 4, 0, 0, 0, 0, 0];
                let go_away = [0, 0, 8 + NEEDS_TLS.len() as u8, 7, 0, 0, 0, 0, 0];
                let last_stream = 0u32.to_be_bytes();
                let inadequate_security = 12u32.to_be_bytes();
                [
                    &empty_settings[..],
                    &go_away,
                    &last_stream,
                    &inadequate_security,
                    NEEDS_TLS.as_bytes(),
                ]
                .concat()
            }
            Self::Http1 => {
                format!("HTTP/1.1 400 Bad Request\r\nconnection: close\r\n\r\n{NEEDS_TLS}\n").into()
            }
        }
    }
}

/// Each handshake is a task of its own, so a slow one delays no other.
pub struct Listener {
    socket: TcpListener,
    protocol: Protocol,
    identity: Option<&'static Reloading<Identity>>,
    handshakes: JoinSet<(SocketAddr, io::Result<Box<dyn Connection>>)>,
    oldest_first: VecDeque<AbortHandle>,
    failures: u64,
    warned_at: Option<Instant>,
}

impl Listener {
    pub fn new(socket: std::net::TcpListener, protocol: Protocol) -> io::Result<Self> {
        Self::in_scope(socket, protocol, Scope::General)
    }

    pub(crate) fn in_scope(
        socket: std::net::TcpListener,
        protocol: Protocol,
        scope: Scope,
    ) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket: TcpListener::from_std(socket)?,
            protocol,
            identity: tls::identity(scope),
            handshakes: JoinSet::new(),
            oldest_first: VecDeque::new(),
            failures: 0,
            warned_at: None,
        })
    }

    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// The next connection that is ready for requests, and its peer. Cancelling this loses none.
    pub async fn accept(&mut self) -> (Box<dyn Connection>, SocketAddr) {
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.handshakes.join_next() => match ended {
                    Ok((peer, Ok(connection))) => return (connection, peer),
                    // Port checks connect and leave.
                    Ok((_, Err(error))) if error.kind() == io::ErrorKind::UnexpectedEof => {}
                    Ok((peer, Err(error))) => self.warn(format_args!("the TLS handshake with {peer}: {error}")),
                    Err(_) => self.warn(format_args!("over {MAX_HANDSHAKES} TLS handshakes were under way")),
                },
                accepted = self.socket.accept() => match accepted {
                    Ok((stream, peer)) => {
                        // A gRPC server's own `tcp_nodelay` does not apply to connections that it
                        // is given.
                        _ = stream.set_nodelay(true);
                        match self.acceptor() {
                            Some(acceptor) => self.start_handshake(acceptor, stream, peer),
                            None => return (Box::new(stream), peer),
                        }
                    }
                    Err(error) => {
                        self.warn(error);
                        tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
                    }
                },
            }
        }
    }

    /// Made for each connection, so that it has the newest certificate.
    fn acceptor(&self) -> Option<TlsAcceptor> {
        let config = self
            .identity?
            .current()
            .server_config(self.protocol.alpn_name());
        Some(Arc::new(config).into())
    }

    fn start_handshake(&mut self, acceptor: TlsAcceptor, stream: TcpStream, peer: SocketAddr) {
        self.oldest_first.retain(|task| !task.is_finished());
        if self.oldest_first.len() == MAX_HANDSHAKES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            oldest.abort();
        }
        let timed = tokio::time::timeout(
            HANDSHAKE_TIMEOUT,
            handshake(acceptor, stream, self.protocol),
        );
        let task = async move {
            (
                peer,
                timed.await.unwrap_or_else(|elapsed| Err(elapsed.into())),
            )
        };
        self.oldest_first.push_back(self.handshakes.spawn(task));
    }

    fn warn(&mut self, cause: impl std::fmt::Display) {
        self.failures += 1;
        if self.warned_at.is_none_or(|at| at.elapsed() >= WARN_EVERY) {
            self.warned_at = Some(Instant::now());
            tracing::warn!(%cause, total = self.failures, "could not accept a connection");
        }
    }
}

async fn handshake(
    acceptor: TlsAcceptor,
    mut stream: TcpStream,
    protocol: Protocol,
) -> io::Result<Box<dyn Connection>> {
    let mut first = [0];
    if stream.peek(&mut first).await? == 0 || first == [HANDSHAKE_RECORD] {
        return Ok(Box::new(acceptor.accept(stream).await?));
    }
    stream.write_all(&protocol.refusal()).await?;
    stream.shutdown().await?;
    // Closing with bytes unread would reset the connection, and the client might never see the
    // refusal.
    _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    Err(io::Error::other(NEEDS_TLS))
}
