//! Accepts WebSocket connections.

use super::acceptor::Acceptor;
use crate::client::Client;
use crate::metrics::Metrics;
use crate::websocket;
use std::sync::Arc;
use std::time::Duration;
use throng_rpc::{Connection, Identity, Reloading};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

/// Accepting fails while the process is out of descriptors, and would otherwise spin.
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(100);

pub(super) async fn accept_websockets(
    listener: tokio::net::TcpListener,
    identity: Option<Reloading<Identity>>,
    acceptor: Arc<Acceptor>,
) {
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            acceptor.metrics.closed.add("socket_error", 1);
            tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
            continue;
        };
        let Some(client) = acceptor.add(peer) else {
            continue;
        };
        let tls = identity
            .as_ref()
            .map(|identity| Arc::new(identity.current().server_config(b"http/1.1")).into());
        let metrics = acceptor.metrics.clone();
        tokio::spawn(async move {
            let work = serve_websocket(stream, tls, &client, &metrics);
            client.run(work).await;
        });
    }
}

async fn serve_websocket(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    client: &Arc<Client>,
    metrics: &Metrics,
) -> anyhow::Result<()> {
    websocket::keep_queue_short(&stream)?;
    let stream: Box<dyn Connection> = match tls {
        Some(tls) => Box::new(tls.accept(stream).await?),
        None => Box::new(stream),
    };
    let socket = websocket::accept(stream).await?;
    metrics.opened.add("websocket", 1);
    Ok(websocket::carry(socket, &client.outbox, |packet| client.deliver(packet)).await?)
}
