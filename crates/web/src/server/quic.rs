//! Accepts WebTransport connections.

use super::acceptor::{Acceptor, MAX_NEWCOMERS};
use super::certificates::{CertificateSource, SelfSigned};
use crate::client::Client;
use crate::metrics::Metrics;
use crate::webtransport;
use std::net::UdpSocket;
use std::sync::Arc;
use std::time::SystemTime;
use throng_rpc::{Identity, Reloading};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use wtransport::endpoint::{IncomingSession, endpoint_side};
use wtransport::{Endpoint, ServerConfig};

/// Beyond this many QUIC handshakes, a client must first show that it receives at its address.
const MAX_UNVALIDATED_HANDSHAKES: usize = 64;

type ServerEndpoint = Endpoint<endpoint_side::Server>;

fn quic_config(socket: &UdpSocket, tls: rustls::ServerConfig) -> std::io::Result<ServerConfig> {
    let mut config = ServerConfig::builder()
        .with_bind_socket(socket.try_clone()?)
        .with_custom_tls_and_transport(tls, webtransport::limits())
        .build();
    config.quic_config_mut().max_incoming(MAX_NEWCOMERS);
    Ok(config)
}

/// Opens the endpoint, and starts a task that keeps its certificate current.
pub(super) fn open_endpoint(
    socket: UdpSocket,
    identity: Option<Reloading<Identity>>,
    hashes: watch::Sender<Vec<[u8; 32]>>,
) -> std::io::Result<Arc<ServerEndpoint>> {
    let mut source = match identity {
        Some(identity) => CertificateSource::Files(identity),
        None => CertificateSource::SelfSigned(SelfSigned::new(SystemTime::now())),
    };
    let endpoint = Arc::new(Endpoint::server(quic_config(&socket, source.tls())?)?);
    hashes.send_replace(source.hashes());
    let renewed = endpoint.clone();
    tokio::spawn(async move {
        loop {
            source.changed().await;
            let config = quic_config(&socket, source.tls());
            match config.and_then(|config| renewed.reload_config(config, false)) {
                Ok(()) => drop(hashes.send_replace(source.hashes())),
                Err(error) => tracing::error!(%error, "cannot renew WebTransport's certificate"),
            }
        }
    });
    Ok(endpoint)
}

pub(super) async fn accept_webtransport(endpoint: Arc<ServerEndpoint>, acceptor: Arc<Acceptor>) {
    let handshakes = Arc::new(Semaphore::new(MAX_UNVALIDATED_HANDSHAKES));
    loop {
        let incoming = endpoint.accept().await;
        let permit = handshakes.clone().try_acquire_owned().ok();
        if permit.is_none() && !incoming.remote_address_validated() {
            incoming.retry();
            continue;
        }
        let Some(client) = acceptor.add(incoming.remote_address()) else {
            incoming.refuse();
            continue;
        };
        let metrics = acceptor.metrics.clone();
        tokio::spawn(async move {
            let work = serve_webtransport(incoming, permit, &client, &metrics);
            client.run(work).await;
        });
    }
}

async fn serve_webtransport(
    incoming: IncomingSession,
    handshake: Option<OwnedSemaphorePermit>,
    client: &Arc<Client>,
    metrics: &Metrics,
) -> anyhow::Result<()> {
    let request = incoming.await?;
    drop(handshake);
    let connection = request.accept().await?;
    let stream = connection.accept_bi().await?;
    metrics.opened.add("webtransport", 1);
    let deliver = |packet| client.deliver(packet);
    webtransport::carry(&connection, stream, &client.outbox, deliver).await
}
