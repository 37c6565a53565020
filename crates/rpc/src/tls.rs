//! The process's TLS settings. They are set once, so that no connection can be left out by mistake.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{RootCertStore, ServerConfig};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use tonic::transport::ClientTlsConfig;

static INSTALLED: OnceLock<Tls> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("{}: {fault}", path.display())]
    File { path: PathBuf, fault: String },
    #[error("{0:?} is neither a DNS name nor an IP address")]
    ServerName(String),
}

fn fault(path: &Path, fault: impl ToString) -> TlsError {
    TlsError::File {
        path: path.to_owned(),
        fault: fault.to_string(),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, TlsError> {
    std::fs::read(path).map_err(|error| fault(path, error))
}

fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let parsed = CertificateDer::pem_slice_iter(pem)
        .collect::<Result<Vec<_>, _>>()
        .ok();
    parsed
        .filter(|all| !all.is_empty())
        .ok_or_else(|| fault(path, "it holds no certificate in PEM form"))
}

/// The certificate authorities that a client trusts, in place of the system's.
#[derive(Clone)]
pub struct Authorities(Vec<u8>);

impl Authorities {
    /// Checks the file now, since clients skip what they cannot parse and would fail only when they
    /// connect.
    pub fn read(path: &Path) -> Result<Self, TlsError> {
        let pem = read(path)?;
        for certificate in certificates(path, &pem)? {
            RootCertStore::empty()
                .add(certificate)
                .map_err(|error| fault(path, error))?;
        }
        Ok(Self(pem))
    }

    pub fn pem(&self) -> &[u8] {
        &self.0
    }
}

/// A server's certificate chain and its key.
pub struct Identity(ServerConfig);

impl Identity {
    #[expect(
        deprecated,
        reason = "its successor needs a second cryptography library beside ring"
    )]
    pub fn read(cert_path: &Path, key_path: &Path) -> Result<Self, TlsError> {
        let chain = certificates(cert_path, &read(cert_path)?)?;
        // The parser's own message may quote part of the key.
        let key = PrivateKeyDer::from_pem_slice(&read(key_path)?)
            .map_err(|_| fault(key_path, "it holds no unencrypted private key in PEM form"))?;
        ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .map(Self)
            .map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => fault(
                    key_path,
                    format!(
                        "it is not the key of the first certificate in {}",
                        cert_path.display()
                    ),
                ),
                rustls::Error::InvalidCertificate(_) => fault(cert_path, error),
                _ => fault(key_path, error),
            })
    }
}

/// Once this is installed, every gRPC connection that the process opens uses TLS.
pub struct Tls {
    /// With one, every gRPC and HTTP listener serves TLS and nothing else.
    pub identity: Option<Identity>,
    pub authorities: Option<Authorities>,
    /// What servers' certificates must name, in place of the host that was dialled.
    pub server_name: Option<String>,
}

impl Tls {
    /// Call this at most once, before anything listens or connects.
    pub fn install(self) -> Result<(), TlsError> {
        if let Some(name) = &self.server_name {
            ServerName::try_from(name.as_str()).map_err(|_| TlsError::ServerName(name.clone()))?;
        }
        assert!(INSTALLED.set(self).is_ok(), "TLS is installed only once");
        Ok(())
    }
}

pub(crate) fn is_installed() -> bool {
    INSTALLED.get().is_some()
}

pub(crate) fn client_config() -> ClientTlsConfig {
    let tls = INSTALLED.get();
    let config = ClientTlsConfig::new();
    let config = match tls.and_then(|tls| tls.authorities.as_ref()) {
        Some(authorities) => {
            config.ca_certificate(tonic::transport::Certificate::from_pem(authorities.pem()))
        }
        None => config.with_native_roots(),
    };
    match tls.and_then(|tls| tls.server_name.as_ref()) {
        Some(name) => config.domain_name(name),
        None => config,
    }
}

/// `protocol` is its name in ALPN.
pub(crate) fn server_config(protocol: &[u8]) -> Option<Arc<ServerConfig>> {
    let mut config = INSTALLED.get()?.identity.as_ref()?.0.clone();
    config.alpn_protocols = vec![protocol.to_vec()];
    Some(Arc::new(config))
}
