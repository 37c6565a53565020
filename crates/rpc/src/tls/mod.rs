//! The process's TLS settings. They are set once, so that no connection can be left out by mistake.

mod files;
mod reloading;
mod verifier;

pub use files::{Authorities, Identity, TlsError};
pub use reloading::Reloading;
pub use verifier::Verifier;

use rustls::pki_types::ServerName;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tonic::transport::{ClientTlsConfig, Endpoint};

static GENERAL: OnceLock<Tls> = OnceLock::new();
static CLUSTER: OnceLock<Tls> = OnceLock::new();

/// The connections that one [`Tls`] covers.
#[derive(Clone, Copy)]
pub enum Scope {
    /// Every listener and every gRPC call that `Cluster` does not cover.
    General,
    /// The listeners for other services, and the calls to services that list an `https` address.
    Cluster,
}

impl Scope {
    fn settings(self) -> &'static OnceLock<Tls> {
        match self {
            Self::General => &GENERAL,
            Self::Cluster => &CLUSTER,
        }
    }
}

pub struct Tls {
    /// With one, the scope's listeners serve TLS and nothing else.
    pub identity: Option<Reloading<Identity>>,
    /// Without one, the system's authorities are trusted.
    pub verifier: Option<Verifier>,
    /// What servers' certificates must name, in place of the host that was dialled.
    pub server_name: Option<String>,
}

impl Tls {
    /// Call this at most once for each scope, before anything listens or connects.
    pub fn install(self, scope: Scope) -> Result<(), TlsError> {
        if let Some(name) = &self.server_name {
            ServerName::try_from(name.as_str()).map_err(|_| TlsError::ServerName(name.clone()))?;
        }
        let is_first = scope.settings().set(self).is_ok();
        assert!(is_first, "TLS is installed only once");
        Ok(())
    }
}

pub(crate) fn is_installed(scope: Scope) -> bool {
    scope.settings().get().is_some()
}

pub(crate) fn has_cluster_identity() -> bool {
    own_identity(Scope::Cluster).is_some()
}

/// What a listener in `scope` serves, if it uses TLS.
pub(crate) fn identity(scope: Scope) -> Option<&'static Reloading<Identity>> {
    own_identity(scope).or(own_identity(Scope::General))
}

fn own_identity(scope: Scope) -> Option<&'static Reloading<Identity>> {
    scope.settings().get()?.identity.as_ref()
}

/// Makes `endpoint` connect with TLS, by the settings of `scope` or else the general ones.
pub(crate) fn secure(
    endpoint: Endpoint,
    scope: Scope,
    handshake_timeout: Duration,
) -> Result<Endpoint, tonic::transport::Error> {
    let tls = scope.settings().get().or(GENERAL.get());
    let mut config = ClientTlsConfig::new().timeout(handshake_timeout);
    if let Some(name) = tls.and_then(|tls| tls.server_name.as_ref()) {
        config = config.domain_name(name);
    }
    match tls.and_then(|tls| tls.verifier.clone()) {
        Some(verifier) => endpoint.tls_config_with_verifier(config, Arc::new(verifier)),
        None => endpoint.tls_config(config.with_native_roots()),
    }
}
