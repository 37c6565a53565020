//! Checks servers' certificates against the authorities that a file holds at each handshake.

use super::files::{Authorities, TlsError, fault};
use super::reloading::Reloading;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, SignatureScheme};
use std::path::Path;
use std::sync::Arc;

/// rustls's own verifier, made again when the file changes. A channel keeps its TLS configuration
/// when it reconnects, so a fixed list of authorities would outlive a renewal.
#[derive(Clone, Debug)]
pub struct Verifier(Reloading<Arc<WebPkiServerVerifier>>);

impl Verifier {
    pub fn watch(ca_path: &Path) -> Result<Self, TlsError> {
        let path = ca_path.to_owned();
        Reloading::start(vec![path.clone()], move || load(&path)).map(Self)
    }
}

#[expect(
    deprecated,
    reason = "its successor needs a second cryptography library beside ring"
)]
fn load(path: &Path) -> Result<Arc<WebPkiServerVerifier>, TlsError> {
    let roots = Authorities::read(path)?.roots;
    WebPkiServerVerifier::builder(roots.into())
        .build()
        .map_err(|error| fault(path, error))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        served: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let current = self.0.current();
        current.verify_server_cert(served, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        served: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let current = self.0.current();
        current.verify_tls12_signature(message, served, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        served: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let current = self.0.current();
        current.verify_tls13_signature(message, served, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.current().supported_verify_schemes()
    }
}
