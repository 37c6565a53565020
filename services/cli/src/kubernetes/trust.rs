//! Verifies the API server's certificate as Kubernetes' own clients do.
//!
//! Small clusters serve their authority's own certificate, which rustls alone refuses.

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::sync::Arc;

#[derive(Debug)]
struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    standard: Arc<WebPkiServerVerifier>,
}

/// A TLS configuration that trusts only these authorities.
pub(super) fn tls_config(authorities_pem: &str) -> anyhow::Result<ClientConfig> {
    let trusted = CertificateDer::pem_slice_iter(authorities_pem.as_bytes())
        .collect::<Result<Vec<_>, _>>()?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.clone());
    let provider = CryptoProvider::get_default().expect("one is installed at the start");
    let verifier = Verifier {
        trusted,
        standard: WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
            .build()?,
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?;
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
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
        if self.trusted.iter().any(|trusted| trusted == served) {
            return Ok(ServerCertVerified::assertion());
        }
        self.standard
            .verify_server_cert(served, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        served: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard
            .verify_tls12_signature(message, served, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        served: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard
            .verify_tls13_signature(message, served, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
