//! `Access` opens one connection to one Redis server or sentinel, and puts its failures into words.

use crate::error::StoreError;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo,
    RedisConnectionInfo, RedisError, RedisResult, TlsCertificates, Value,
};
use std::collections::HashMap;
use std::time::Duration;
use throng_rpc::Authorities;

const NEEDS_CLUSTER_URL: &str =
    "it is a node of a Redis Cluster, which needs a URL such as redis+cluster://host:6379";
const NEEDS_SENTINEL_URL: &str =
    "it is a sentinel, which needs a URL such as redis+sentinel://host:26379/mymaster";
/// Applies to connecting, and to each answer. It is also how long a paused server holds up a call.
pub(super) const TIMEOUT: Duration = Duration::from_secs(1);

/// How to log in to a server.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) login: RedisConnectionInfo,
    pub(super) uses_tls: bool,
    pub(super) authorities: Option<Authorities>,
}

impl Access {
    pub(super) fn address(&self, host: String, port: u16) -> ConnectionAddr {
        if self.uses_tls {
            ConnectionAddr::TcpTls {
                host,
                port,
                insecure: false,
                tls_params: None,
            }
        } else {
            ConnectionAddr::Tcp(host, port)
        }
    }

    pub(super) fn connection_info(&self, address: &ConnectionAddr) -> RedisResult<ConnectionInfo> {
        // Naming the library would take a permission that nothing else needs.
        let login = self.login.clone().set_skip_set_lib_name();
        Ok(address
            .clone()
            .into_connection_info()?
            .set_redis_settings(login))
    }

    /// None if the system's authorities are trusted.
    pub(super) fn certificates(&self) -> Option<TlsCertificates> {
        self.authorities
            .as_ref()
            .map(|authorities| TlsCertificates {
                client_tls: None,
                root_cert: Some(authorities.pem().to_vec()),
            })
    }

    pub(super) async fn connect(
        &self,
        address: &ConnectionAddr,
    ) -> RedisResult<MultiplexedConnection> {
        let info = self.connection_info(address)?;
        let client = match self.certificates() {
            Some(certificates) => Client::build_with_tls(info, certificates)?,
            None => Client::open(info)?,
        };
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        client
            .get_multiplexed_async_connection_with_config(&config)
            .await
    }

    pub(super) async fn connect_to_primary(
        &self,
        address: &ConnectionAddr,
    ) -> Result<MultiplexedConnection, StoreError> {
        let objection = |mode: &str, role: &str| match (mode, role) {
            ("cluster", _) => Some(NEEDS_CLUSTER_URL),
            ("sentinel", _) => Some(NEEDS_SENTINEL_URL),
            (_, "replica") => Some("it is a replica, and not the primary"),
            _ => None,
        };
        self.connect_unless(address, objection).await
    }

    pub(super) async fn connect_to_cluster_node(
        &self,
        address: &ConnectionAddr,
    ) -> Result<MultiplexedConnection, StoreError> {
        let objection = |mode: &str, _: &str| match mode {
            "standalone" => {
                Some("it is not a node of a Redis Cluster, so take +cluster out of the URL")
            }
            "sentinel" => Some(NEEDS_SENTINEL_URL),
            _ => None,
        };
        self.connect_unless(address, objection).await
    }

    /// Refuses a server of the wrong kind, before a command fails on it less clearly. `objection`
    /// is given the server's mode and role.
    async fn connect_unless(
        &self,
        address: &ConnectionAddr,
        objection: fn(&str, &str) -> Option<&'static str>,
    ) -> Result<MultiplexedConnection, StoreError> {
        let refuse = |cause: &str| StoreError::Redis {
            address: address.to_string(),
            cause: cause.to_owned(),
        };
        let failed = |error: RedisError| refuse(&self.explain_opening(&error));
        let mut connection = self.connect(address).await.map_err(failed)?;
        // Unlike INFO and ROLE, HELLO needs no permission.
        let hello: HashMap<String, Value> = match redis::cmd("HELLO")
            .arg(2)
            .query_async(&mut connection)
            .await
        {
            // Some proxies do not know HELLO.
            Err(error) if error.code() == Some("ERR") => HashMap::new(),
            answer => answer.map_err(failed)?,
        };
        let field = |name: &str| match hello.get(name) {
            Some(Value::BulkString(text)) => String::from_utf8_lossy(text),
            _ => "".into(),
        };
        match objection(&field("mode"), &field("role")) {
            Some(cause) => Err(refuse(cause)),
            None => Ok(connection),
        }
    }

    /// When only one side uses TLS, all that the other sees is a broken or silent connection.
    pub(super) fn explain_opening(&self, error: &RedisError) -> String {
        let cause = explain(error);
        if error.is_connection_refusal() {
            cause
        } else if self.uses_tls && error.is_timeout() {
            format!("{cause}; if it does not serve TLS, start the URL with redis and not rediss")
        } else if !self.uses_tls
            && (error.is_connection_dropped() || error.kind() == ErrorKind::Parse)
        {
            format!("{cause}; if it serves TLS, start the URL with rediss")
        } else {
            cause
        }
    }
}

pub(super) fn explain(error: &RedisError) -> String {
    let text = error.to_string();
    match error.code() {
        // The server's own words may quote the password.
        _ if error.kind() == ErrorKind::AuthenticationFailed => {
            "it refused the user or the password".to_owned()
        }
        _ if text.contains("NOAUTH") => "it needs a password, and none is set".to_owned(),
        Some("MOVED" | "ASK" | "CROSSSLOT" | "CLUSTERDOWN") => NEEDS_CLUSTER_URL.to_owned(),
        _ if text.contains("in cluster mode") => NEEDS_CLUSTER_URL.to_owned(),
        _ if text.contains("UnknownIssuer") => {
            "its TLS certificate is not from a trusted authority".to_owned()
        }
        _ => text,
    }
}
