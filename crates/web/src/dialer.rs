//! The `Dialer` connects to gateways as a browser does, for bots and tests.

use crate::outbox::Outbox;
use crate::{websocket, webtransport};
use anyhow::Context;
use bytes::Bytes;
use rustls::RootCertStore;
use std::future::ready;
use std::net::UdpSocket;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use throng_netcode::WebAccess;
use throng_rpc::Connection;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use tokio_rustls::TlsConnector;
use tokio_tungstenite::tungstenite::http::Uri;
use wtransport::tls::Sha256Digest;
use wtransport::tls::client::{ServerHashVerification, build_default_tls_config};
use wtransport::{ClientConfig, Endpoint};

/// How long a dropped connection stays open, so that a logout gets out.
const LINGER: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    WebTransport,
    WebSocket,
}

/// Runs its connections on threads of its own.
pub struct Dialer {
    runtime: Option<Runtime>,
}

/// Dropping it closes it.
pub struct OutgoingConnection {
    outbox: Arc<Outbox>,
    /// Why it has ended, once it has.
    ended: Arc<OnceLock<String>>,
    _is_wanted: oneshot::Sender<()>,
}

impl OutgoingConnection {
    pub fn send(&self, packet: &[u8]) {
        self.outbox.push(packet);
    }

    /// Why it has ended or could not be opened, if so.
    pub fn failure(&self) -> Option<&str> {
        self.ended.get().map(String::as_str)
    }
}

impl Dialer {
    pub fn new(threads: usize) -> std::io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("web")
            .enable_all()
            .build()?;
        Ok(Self {
            runtime: Some(runtime),
        })
    }

    /// Starts to connect. `deliver` is given each packet that arrives, on another thread.
    pub fn dial(
        &self,
        transport: Transport,
        access: WebAccess,
        deliver: impl Fn(Bytes) + Send + Sync + 'static,
    ) -> OutgoingConnection {
        let (is_wanted, dropped) = oneshot::channel();
        let connection = OutgoingConnection {
            outbox: Arc::default(),
            ended: Arc::default(),
            _is_wanted: is_wanted,
        };
        let outbox = connection.outbox.clone();
        let ended = connection.ended.clone();
        let run = async move {
            let result = match transport {
                Transport::WebTransport => run_webtransport(&access, &outbox, deliver).await,
                Transport::WebSocket => run_websocket(&access, &outbox, deliver).await,
            };
            let closed = |()| "the gateway has closed the connection".to_owned();
            _ = ended.set(result.map_or_else(|error| format!("{error:#}"), closed));
        };
        let linger = async {
            _ = dropped.await;
            tokio::time::sleep(LINGER).await;
        };
        let runtime = self.runtime.as_ref().expect("it has not been dropped");
        runtime.spawn(async {
            tokio::select! {
                () = run => {}
                () = linger => {}
            }
        });
        connection
    }
}

impl Drop for Dialer {
    fn drop(&mut self) {
        std::thread::sleep(LINGER);
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn system_roots() -> Arc<RootCertStore> {
    static ROOTS: OnceLock<Arc<RootCertStore>> = OnceLock::new();
    let roots = ROOTS.get_or_init(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Arc::new(roots)
    });
    roots.clone()
}

fn host_of(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

async fn run_webtransport(
    access: &WebAccess,
    outbox: &Outbox,
    deliver: impl Fn(Bytes),
) -> anyhow::Result<()> {
    let url = &access.webtransport_url;
    anyhow::ensure!(!url.is_empty(), "the gateway has no WebTransport listener");
    let tls = if access.certificate_hashes.is_empty() {
        build_default_tls_config(system_roots(), None)
    } else {
        let hashes = access.certificate_hashes.iter().copied();
        let verifier = ServerHashVerification::new(hashes.map(Sha256Digest::new));
        build_default_tls_config(Arc::new(RootCertStore::empty()), Some(Arc::new(verifier)))
    };
    let uri: Uri = url.parse().with_context(|| url.clone())?;
    let mut addresses = tokio::net::lookup_host((host_of(&uri), 0)).await?;
    let is_ipv6 = addresses.next().is_some_and(|address| address.is_ipv6());
    let socket = UdpSocket::bind(if is_ipv6 { "[::]:0" } else { "0.0.0.0:0" })?;
    let config = ClientConfig::builder()
        .with_bind_socket(socket)
        .with_custom_tls_and_transport(tls, webtransport::limits())
        .build();
    let endpoint = Endpoint::client(config)?;
    let connection = endpoint.connect(url).await.with_context(|| url.clone())?;
    let stream = connection.open_bi().await?.await?;
    let deliver = |packet| {
        deliver(packet);
        ready(())
    };
    webtransport::carry(&connection, stream, outbox, deliver).await
}

async fn run_websocket(
    access: &WebAccess,
    outbox: &Outbox,
    deliver: impl Fn(Bytes),
) -> anyhow::Result<()> {
    let url = &access.websocket_url;
    anyhow::ensure!(!url.is_empty(), "the gateway has no WebSocket listener");
    let uri: Uri = url.parse().with_context(|| url.clone())?;
    let stream = connect_to(&uri).await.with_context(|| url.clone())?;
    let config = Some(websocket::config());
    let (socket, _) = tokio_tungstenite::client_async_with_config(uri, stream, config).await?;
    let deliver = |packet| {
        deliver(packet);
        ready(())
    };
    Ok(websocket::carry(socket, outbox, deliver).await?)
}

async fn connect_to(uri: &Uri) -> anyhow::Result<Box<dyn Connection>> {
    let is_secure = uri.scheme_str() == Some("wss");
    let host = host_of(uri);
    let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    let stream = TcpStream::connect((host, port)).await?;
    websocket::keep_queue_short(&stream)?;
    if !is_secure {
        return Ok(Box::new(stream));
    }
    let mut tls = build_default_tls_config(system_roots(), None);
    tls.alpn_protocols.clear();
    let connector = TlsConnector::from(Arc::new(tls));
    let name = host.to_owned().try_into()?;
    Ok(Box::new(connector.connect(name, stream).await?))
}
