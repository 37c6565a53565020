//! `Access` opens one connection to one Redis server or sentinel, and puts its failures into words.

use crate::error::StoreError;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ErrorKind, IntoConnectionInfo,
    RedisConnectionInfo, RedisError, RedisResult, TlsCertificates, Value,
};
use std::collections::HashMap;
use std::time::Duration;
use throng_rpc::Authorities;

pub(super) const NO_CLUSTER_MODE: &str =
    "Redis cluster mode is not supported: use one primary, or Sentinel";
/// Applies to connecting, and to each answer. It is also how long a paused server holds up a call.
const TIMEOUT: Duration = Duration::from_secs(1);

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

    pub(super) async fn connect(
        &self,
        address: &ConnectionAddr,
    ) -> RedisResult<MultiplexedConnection> {
        // Naming the library would take a permission that nothing else needs.
        let info = address
            .clone()
            .into_connection_info()?
            .set_redis_settings(self.login.clone().set_skip_set_lib_name());
        let client = match &self.authorities {
            Some(authorities) => {
                let root_cert = Some(authorities.pem().to_vec());
                Client::build_with_tls(
                    info,
                    TlsCertificates {
                        client_tls: None,
                        root_cert,
                    },
                )?
            }
            None => Client::open(info)?,
        };
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        client
            .get_multiplexed_async_connection_with_config(&config)
            .await
    }

    /// Refuses a server that cannot hold the store, before a command fails on it less clearly.
    pub(super) async fn connect_to_primary(
        &self,
        address: &ConnectionAddr,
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
        let says =
            |field: &str, text: &str| hello.get(field) == Some(&Value::BulkString(text.into()));
        if says("mode", "cluster") {
            Err(refuse(NO_CLUSTER_MODE))
        } else if says("mode", "sentinel") {
            Err(refuse(
                "it is a sentinel, which needs a URL such as redis+sentinel://host:26379/mymaster",
            ))
        } else if says("role", "replica") {
            Err(refuse("it is a replica, and not the primary"))
        } else {
            Ok(connection)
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
        Some("MOVED" | "ASK" | "CROSSSLOT" | "CLUSTERDOWN") => NO_CLUSTER_MODE.to_owned(),
        _ if text.contains("in cluster mode") => NO_CLUSTER_MODE.to_owned(),
        _ if text.contains("UnknownIssuer") => {
            "its TLS certificate is not from a trusted authority".to_owned()
        }
        _ => text,
    }
}
