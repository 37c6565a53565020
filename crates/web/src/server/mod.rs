//! The `Server` accepts a gateway's WebTransport and WebSocket connections, on threads of its own.

mod acceptor;
mod certificates;
#[cfg(windows)]
mod plain_socket;
mod quic;
mod tcp;

use crate::clients::Inbox;
use crate::metrics::Metrics;
use acceptor::{Acceptor, MAX_NEWCOMERS};
use anyhow::Context;
use quic::{accept_webtransport, open_endpoint};
use std::net::{TcpListener, UdpSocket};
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;
use tcp::accept_websockets;
use throng_rpc::{Identity, Reloading};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

/// A thread rests this long before it looks for more packets. Waking for each would cost more than
/// handling it.
const BATCH_TIME: Duration = Duration::from_millis(2);
/// For goodbyes to leave before the connections are cut.
const LINGER: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Listeners {
    pub webtransport: Option<UdpSocket>,
    pub websocket: Option<TcpListener>,
    /// Both present this. Without it, WebSocket has no TLS, and WebTransport signs its own.
    pub identity: Option<Reloading<Identity>>,
}

pub struct Server {
    runtime: Runtime,
    certificate_hashes: watch::Receiver<Vec<[u8; 32]>>,
    metrics: Metrics,
}

impl Server {
    /// `choose_inbox` picks the shard for each new connection.
    pub fn start(
        listeners: Listeners,
        threads: NonZero<usize>,
        choose_inbox: impl Fn() -> Option<Inbox> + Send + Sync + 'static,
        metrics: Metrics,
    ) -> anyhow::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads.get())
            .thread_name("web")
            .on_thread_park(|| std::thread::sleep(BATCH_TIME))
            .enable_all()
            .build()?;
        let entered = runtime.enter();
        let acceptor = Arc::new(Acceptor::new(choose_inbox, metrics.clone()));
        let (hashes, certificate_hashes) = watch::channel(Vec::new());
        if let Some(socket) = listeners.webtransport {
            let endpoint = open_endpoint(socket, listeners.identity.clone(), hashes)
                .context("cannot serve WebTransport")?;
            tokio::spawn(accept_webtransport(endpoint, acceptor.clone()));
        }
        if let Some(listener) = listeners.websocket {
            listener.set_nonblocking(true)?;
            // The usual backlog of 128 would turn away the players of a gateway that has died.
            socket2::SockRef::from(&listener).listen(MAX_NEWCOMERS as i32)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            tokio::spawn(accept_websockets(listener, listeners.identity, acceptor));
        }
        drop(entered);
        Ok(Self {
            runtime,
            certificate_hashes,
            metrics,
        })
    }

    /// Those of its self-signed certificates, for tickets to list.
    pub fn certificate_hashes(&self) -> watch::Receiver<Vec<[u8; 32]>> {
        self.certificate_hashes.clone()
    }

    pub fn stop(self) {
        if self.metrics.connections.get() > 0 {
            std::thread::sleep(LINGER);
        }
        self.runtime.shutdown_background();
    }
}
