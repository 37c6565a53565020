//! Implements `throng keygen`, which makes a cluster's secrets and its certificate.

use crate::{kubernetes, secrets};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub(crate) struct KeygenArgs {
    /// Instead, writes each that is missing from this folder as a file. A variable that is set
    /// gives its value
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Instead, adds each that is missing to this Secret in the pod's namespace, and creates
    /// that if need be
    #[arg(long, value_name = "NAME", conflicts_with = "folder")]
    kubernetes_secret: Option<String>,
    /// Instead, creates this Secret with a new authority and a certificate, unless it exists
    #[arg(
        long,
        value_name = "NAME",
        conflicts_with = "folder",
        requires = "certificate_names"
    )]
    kubernetes_tls_secret: Option<String>,
    /// The DNS names and IP addresses that the certificate holds
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        requires = "kubernetes_tls_secret"
    )]
    certificate_names: Vec<String>,
}

pub(crate) fn run(args: KeygenArgs) -> anyhow::Result<()> {
    if let Some(name) = &args.kubernetes_tls_secret {
        kubernetes::create_tls_secret(name, &args.certificate_names)?;
    }
    match (&args.kubernetes_secret, &args.folder) {
        (Some(name), _) => kubernetes::fill_secret(name),
        (None, Some(folder)) => secrets::fill_folder(folder),
        (None, None) if args.kubernetes_tls_secret.is_some() => Ok(()),
        (None, None) => secrets::print_new(),
    }
}
