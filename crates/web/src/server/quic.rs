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
use wtransport::endpoint::IncomingSessionFuture;
use wtransport::quinn::crypto::rustls::QuicServerConfig;
use wtransport::quinn::{Endpoint, Incoming, ServerConfig, TokioRuntime};

/// Beyond this many QUIC handshakes, a client must first show that it receives at its address.
const MAX_UNVALIDATED_HANDSHAKES: usize = 64;

fn quic_config(tls: rustls::ServerConfig) -> ServerConfig {
    let crypto = QuicServerConfig::try_from(tls).expect("TLS 1.3 is on");
    let mut config = ServerConfig::with_crypto(Arc::new(crypto));
    config
        .transport_config(Arc::new(webtransport::limits()))
        .max_incoming(MAX_NEWCOMERS);
    config
}

/// Opens the endpoint, and starts a task that keeps its certificate current.
pub(super) fn open_endpoint(
    socket: UdpSocket,
    identity: Option<Reloading<Identity>>,
    hashes: watch::Sender<Vec<[u8; 32]>>,
) -> std::io::Result<Endpoint> {
    let mut source = match identity {
        Some(identity) => CertificateSource::Files(identity),
        None => CertificateSource::SelfSigned(SelfSigned::new(SystemTime::now())),
    };
    let runtime = Arc::new(TokioRuntime);
    #[cfg(not(windows))]
    let socket = wtransport::quinn::Runtime::wrap_udp_socket(&*runtime, socket)?;
    #[cfg(windows)]
    let socket = Arc::new(super::plain_socket::PlainSocket::new(socket)?);
    let config = Some(quic_config(source.tls()));
    let endpoint = Endpoint::new_with_abstract_socket(Default::default(), config, socket, runtime)?;
    hashes.send_replace(source.hashes());
    let renewed = endpoint.clone();
    tokio::spawn(async move {
        loop {
            source.changed().await;
            renewed.set_server_config(Some(quic_config(source.tls())));
            hashes.send_replace(source.hashes());
        }
    });
    Ok(endpoint)
}

pub(super) async fn accept_webtransport(endpoint: Endpoint, acceptor: Arc<Acceptor>) {
    let handshakes = Arc::new(Semaphore::new(MAX_UNVALIDATED_HANDSHAKES));
    while let Some(incoming) = endpoint.accept().await {
        let permit = handshakes.clone().try_acquire_owned().ok();
        if permit.is_none() && !incoming.remote_address_validated() {
            _ = incoming.retry();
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
    incoming: Incoming,
    handshake: Option<OwnedSemaphorePermit>,
    client: &Arc<Client>,
    metrics: &Metrics,
) -> anyhow::Result<()> {
    let request = IncomingSessionFuture::with_quic_incoming(incoming).await?;
    drop(handshake);
    let connection = request.accept().await?;
    let stream = connection.accept_bi().await?;
    metrics.opened.add("webtransport", 1);
    let deliver = |packet| client.deliver(packet);
    webtransport::carry(&connection, stream, &client.outbox, deliver).await
}
