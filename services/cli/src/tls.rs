//! Defines the TLS flags for gRPC and HTTP, and applies them to the whole process.

use anyhow::{Context, bail};
use clap::Args;
use std::path::{Path, PathBuf};
use throng_rpc::{Identity, Reloading, Scope, Tls, Verifier};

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
        let identity = watch_identity(
            Scope::General,
            self.tls_cert_file.as_deref(),
            self.tls_key_file.as_deref(),
        )?;
        self.trust.install(identity)
    }
}

impl Trust {
    /// Any one of the TLS flags turns TLS on for the calls that this process makes.
    pub(crate) fn install(&self, identity: Option<Reloading<Identity>>) -> anyhow::Result<()> {
        install(
            Scope::General,
            identity,
            self.tls_ca_file.as_deref(),
            self.tls_server_name.clone(),
        )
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

/// How the flags of `scope` start.
fn flag_prefix(scope: Scope) -> &'static str {
    match scope {
        Scope::General => "--tls",
        Scope::Cluster => "--cluster-tls",
    }
}

pub(crate) fn watch_identity(
    scope: Scope,
    cert_file: Option<&Path>,
    key_file: Option<&Path>,
) -> anyhow::Result<Option<Reloading<Identity>>> {
    let prefix = flag_prefix(scope);
    let flags = format!("{prefix}-cert-file and {prefix}-key-file");
    match (cert_file, key_file) {
        (Some(cert), Some(key)) => Reloading::identity(cert, key).map(Some).context(flags),
        (None, None) => Ok(None),
        _ => bail!("{flags} go together, but only one is set"),
    }
}

/// Installs the settings of `scope`, unless none is set.
pub(crate) fn install(
    scope: Scope,
    identity: Option<Reloading<Identity>>,
    ca_file: Option<&Path>,
    server_name: Option<String>,
) -> anyhow::Result<()> {
    let prefix = flag_prefix(scope);
    let verifier = ca_file
        .map(Verifier::watch)
        .transpose()
        .with_context(|| format!("{prefix}-ca-file"))?;
    if identity.is_none() && verifier.is_none() && server_name.is_none() {
        return Ok(());
    }
    let tls = Tls {
        identity,
        verifier,
        server_name,
    };
    tls.install(scope)
        .with_context(|| format!("{prefix}-server-name"))
}
