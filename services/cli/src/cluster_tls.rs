//! Defines the flags for TLS between services, which leave the API and HTTP alone.

use crate::net::listen_tcp;
use crate::tls;
use anyhow::ensure;
use clap::Args;
use std::net::TcpListener;
use std::path::PathBuf;
use throng_rpc::{Identity, Reloading, Scope};

#[derive(Args)]
#[command(next_help_heading = "TLS between services")]
#[group(skip)]
pub(crate) struct Flags {
    /// Serves other services over TLS, with this certificate chain as PEM
    #[arg(long, value_name = "FILE")]
    cluster_tls_cert_file: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE")]
    cluster_tls_key_file: Option<PathBuf>,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Args)]
#[command(next_help_heading = "TLS between services")]
#[group(skip)]
pub(crate) struct Trust {
    /// The authorities of other services' certificates, as PEM, instead of the system's
    #[arg(long, value_name = "FILE")]
    cluster_tls_ca_file: Option<PathBuf>,
    /// The name that those certificates must hold [default: the host of the address that is called]
    #[arg(long, value_name = "NAME")]
    cluster_tls_server_name: Option<String>,
}

impl Flags {
    pub(crate) fn install(&self) -> anyhow::Result<()> {
        let identity = tls::watch_identity(
            Scope::Cluster,
            self.cluster_tls_cert_file.as_deref(),
            self.cluster_tls_key_file.as_deref(),
        )?;
        self.trust.install(identity)
    }

    /// Opens a director's `--cluster-grpc` listener, without which it cannot serve the certificate.
    pub(crate) fn listen(&self, address: Option<&str>) -> anyhow::Result<Option<TcpListener>> {
        ensure!(
            address.is_some() || self.cluster_tls_cert_file.is_none(),
            "--cluster-tls-cert-file needs --cluster-grpc, a listener apart from the API's"
        );
        address
            .map(|address| listen_tcp("--cluster-grpc", address))
            .transpose()
    }
}

impl Trust {
    pub(crate) fn install(&self, identity: Option<Reloading<Identity>>) -> anyhow::Result<()> {
        tls::install(
            Scope::Cluster,
            identity,
            self.cluster_tls_ca_file.as_deref(),
            self.cluster_tls_server_name.clone(),
        )
    }
}
