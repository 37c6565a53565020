//! Makes the cluster's secrets inside Kubernetes, so that no rendered manifest holds them.

use super::api;
use anyhow::Context;
use reqwest::Method;
use serde_json::{Map, Value, json};

pub(super) const SECRETS: &str = "namespaces/{namespace}/secrets";

/// Gives the Secret `name` each key that it lacks, and creates it if need be. No key is ever
/// replaced.
pub(crate) fn fill_secret(name: &str) -> anyhow::Result<()> {
    let path = format!("{SECRETS}/{name}");
    let stored = api::get(&path).with_context(|| format!("cannot read the Secret {name}"))?;
    let mut missing = Map::new();
    for (variable, key) in crate::secrets::STORED {
        if stored
            .as_ref()
            .is_none_or(|secret| secret["data"][key].is_null())
        {
            let value = crate::secrets::given(variable)?.unwrap_or_else(crate::secrets::new_value);
            missing.insert(key.to_owned(), Value::from(value));
        }
    }
    let written = match stored {
        None => api::write(
            Method::POST,
            SECRETS,
            &json!({"metadata": {"name": name}, "stringData": missing}),
        ),
        Some(_) if missing.is_empty() => Ok(()),
        Some(secret) => {
            // With the version, this fails if someone else has written since the read.
            let version = &secret["metadata"]["resourceVersion"];
            api::write(
                Method::PATCH,
                &path,
                &json!({"metadata": {"resourceVersion": version}, "stringData": missing}),
            )
        }
    };
    written.with_context(|| format!("cannot write the Secret {name}"))
}
