//! Defines the TLS flags for gRPC and HTTP, and applies them to the whole process.

use anyhow::{Context, bail};
use clap::Args;
use std::path::PathBuf;
use throng_rpc::{Authorities, Identity, Tls};

#[derive(Args)]
#[command(next_help_heading = "TLS")]
#[group(skip)]
pub(crate) struct Flags {
    /// Serves gRPC and HTTP over TLS, with this certificate chain as PEM
    #[arg(long, value_name = "FILE")]
    tls_cert_file: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE")]
    tls_key_file: Option<PathBuf>,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Args)]
#[command(next_help_heading = "TLS")]
pub(crate) struct Trust {
    /// Calls other services over TLS, trusting these authorities as PEM instead of the system's
    #[arg(long, value_name = "FILE")]
    tls_ca_file: Option<PathBuf>,
    /// The name that their certificates must hold [default: the host of the address that is called]
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
}

impl Flags {
    /// The URL scheme of this process's own listeners.
    pub(crate) fn scheme(&self) -> &'static str {
        if self.tls_cert_file.is_some() {
            "https"
        } else {
            "http"
        }
    }

    pub(crate) fn install(&self) -> anyhow::Result<()> {
        self.trust.install(self.identity()?)
    }

    fn identity(&self) -> anyhow::Result<Option<Identity>> {
        match (&self.tls_cert_file, &self.tls_key_file) {
            (Some(cert), Some(key)) => Identity::read(cert, key)
                .map(Some)
                .context("--tls-cert-file and --tls-key-file"),
            (None, None) => Ok(None),
            _ => bail!("--tls-cert-file and --tls-key-file go together, but only one is set"),
        }
    }
}

/// Selects ring for rustls, since the HTTP client does not choose a provider by itself.
pub(crate) fn install_crypto_provider() {
    // This fails only if a game has installed its own provider.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs no further build tools"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Trust {
    /// Any one of the TLS flags turns TLS on for the calls that this process makes.
    pub(crate) fn install(&self, identity: Option<Identity>) -> anyhow::Result<()> {
        let authorities = self
            .tls_ca_file
            .as_deref()
            .map(Authorities::read)
            .transpose()
            .context("--tls-ca-file")?;
        if identity.is_none() && authorities.is_none() && self.tls_server_name.is_none() {
            return Ok(());
        }
        Tls {
            identity,
            authorities,
            server_name: self.tls_server_name.clone(),
        }
        .install()
        .context("--tls-server-name")
    }
}
