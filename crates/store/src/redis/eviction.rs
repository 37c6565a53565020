//! The store refuses a Redis that may evict keys which have no expiry.

use redis::{Cmd, InfoDict, RedisResult, Value, from_redis_value};
use std::collections::HashMap;

/// The eviction policy of the server that `ask` sends commands to. None if the user may run neither
/// `INFO` nor `CONFIG GET`.
pub(super) async fn policy<F>(ask: impl Fn(Cmd) -> F) -> RedisResult<Option<String>>
where
    F: Future<Output = RedisResult<Value>>,
{
    let info = redis::cmd("INFO").arg("memory").clone();
    if let Some(info) = unless_refused(ask(info).await)?
        && let Some(policy) = from_redis_value::<InfoDict>(info)?.get("maxmemory_policy")
    {
        return Ok(Some(policy));
    }
    let mut config = redis::cmd("CONFIG");
    config.arg("GET").arg("maxmemory-policy");
    let Some(config) = unless_refused(ask(config).await)? else {
        return Ok(None);
    };
    let mut config: HashMap<String, String> = from_redis_value(config)?;
    Ok(config.remove("maxmemory-policy"))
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
