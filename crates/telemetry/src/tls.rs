//! Reads an exporter's trusted authorities and client certificate from the `OTEL_*` variables,
//! which the library ignores.

use crate::environment::{Setting, Signal};
use anyhow::{Context, bail};
use std::path::Path;
use throng_rpc::{Authorities, Identity};
use tonic::transport::ClientTlsConfig;

#[derive(Default)]
pub(crate) struct Tls {
    /// The authorities to trust instead of the system's.
    authorities: Option<Authorities>,
    /// A certificate chain and its key, as PEM.
    identity: Option<[Vec<u8>; 2]>,
}

fn read_identity(cert: &Path, key: &Path) -> anyhow::Result<[Vec<u8>; 2]> {
    // This names the file that is at fault, and checks that the two belong together.
    Identity::read(cert, key)?;
    Ok([std::fs::read(cert)?, std::fs::read(key)?])
}

impl Tls {
    /// Returns `None` if the signal is sent without TLS.
    pub(crate) fn read(signal: Signal) -> anyhow::Result<Option<Self>> {
        if !signal.uses_tls() {
            return Ok(None);
        }
        let mut tls = Self::default();
        if let Some(Setting { name, value }) = signal.setting("CERTIFICATE") {
            tls.authorities = Some(Authorities::read(Path::new(&value)).context(name)?);
        }
        match (
            signal.setting("CLIENT_CERTIFICATE"),
            signal.setting("CLIENT_KEY"),
        ) {
            (Some(cert), Some(key)) => {
                let identity = read_identity(Path::new(&cert.value), Path::new(&key.value));
                tls.identity =
                    Some(identity.with_context(|| format!("{} and {}", cert.name, key.name))?);
            }
            (Some(cert), None) => bail!(
                "{} is set, but OTEL_EXPORTER_OTLP_CLIENT_KEY is not",
                cert.name
            ),
            (None, Some(key)) => bail!(
                "{} is set, but OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE is not",
                key.name
            ),
            (None, None) => {}
        }
        Ok(Some(tls))
    }

    pub(crate) fn for_grpc(&self) -> ClientTlsConfig {
        let mut config = ClientTlsConfig::new();
        if let Some([cert, key]) = &self.identity {
            config = config.identity(tonic::transport::Identity::from_pem(cert, key));
        }
        match &self.authorities {
            Some(authorities) => {
                config.ca_certificate(tonic::transport::Certificate::from_pem(authorities.pem()))
            }
            None => config.with_native_roots(),
        }
    }

    pub(crate) fn for_http(&self) -> reqwest::Result<reqwest::blocking::ClientBuilder> {
        let mut client = reqwest::blocking::Client::builder();
        if let Some(identity) = &self.identity {
            client = client.identity(reqwest::Identity::from_pem(&identity.join(&b'\n'))?);
        }
        if let Some(authorities) = &self.authorities {
            client =
                client.tls_certs_only(reqwest::Certificate::from_pem_bundle(authorities.pem())?);
        }
        Ok(client)
    }
}
