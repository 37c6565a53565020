//! Reads and checks the PEM files of authorities, certificates and keys.

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{RootCertStore, ServerConfig};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("{}: {fault}", path.display())]
    File { path: PathBuf, fault: String },
    #[error("{0:?} is neither a DNS name nor an IP address")]
    ServerName(String),
    #[error("cannot start the thread that reloads TLS files: {0}")]
    Thread(std::io::Error),
}

pub(super) fn fault(path: &Path, fault: impl ToString) -> TlsError {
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
pub struct Authorities {
    pem: Vec<u8>,
    pub(super) roots: RootCertStore,
}

impl Authorities {
    /// Checks the file now, since clients skip what they cannot parse and would fail only when they
    /// connect.
    pub fn read(path: &Path) -> Result<Self, TlsError> {
        let pem = read(path)?;
        let mut roots = RootCertStore::empty();
        for certificate in certificates(path, &pem)? {
            roots.add(certificate).map_err(|error| fault(path, error))?;
        }
        Ok(Self { pem, roots })
    }

    pub fn pem(&self) -> &[u8] {
        &self.pem
    }
}

/// A server's certificate chain and its key.
#[derive(Clone)]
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

    /// `protocol` is its name in ALPN.
    pub fn server_config(&self, protocol: &[u8]) -> ServerConfig {
        let mut config = self.0.clone();
        config.alpn_protocols = vec![protocol.to_vec()];
        config
    }
}
