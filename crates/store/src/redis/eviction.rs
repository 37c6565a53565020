//! The store refuses a Redis that may evict keys which have no expiry.

use redis::aio::MultiplexedConnection;
use redis::{InfoDict, RedisResult};
use std::collections::HashMap;

/// The server's eviction policy. None if the user may run neither `INFO` nor `CONFIG GET`.
pub(super) async fn policy(connection: &mut MultiplexedConnection) -> RedisResult<Option<String>> {
    let info: Option<InfoDict> = unless_refused(
        redis::cmd("INFO")
            .arg("memory")
            .query_async(connection)
            .await,
    )?;
    if let Some(policy) = info.and_then(|info| info.get("maxmemory_policy")) {
        return Ok(Some(policy));
    }
    let config = redis::cmd("CONFIG")
        .arg("GET")
        .arg("maxmemory-policy")
        .query_async(connection)
        .await;
    let config: Option<HashMap<String, String>> = unless_refused(config)?;
    Ok(config.and_then(|mut config| config.remove("maxmemory-policy")))
}

/// Turns a refusal into None. An ACL gives `NOPERM`, and a proxy or a renamed command `ERR`.
fn unless_refused<T>(answer: RedisResult<T>) -> RedisResult<Option<T>> {
    match answer {
        Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) => Ok(None),
        answer => answer.map(Some),
    }
}

/// Why a server with this policy cannot hold the store, if it cannot.
pub(super) fn objection(policy: &str) -> Option<String> {
    policy.starts_with("allkeys-").then(|| {
        format!(
            "its maxmemory-policy is {policy}, which evicts positions and worlds; set noeviction or a volatile policy"
        )
    })
}
