//! Calls the API server as this pod's service account.

use super::trust;
use anyhow::{Context, bail};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde_json::Value;

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const HOST_VARIABLE: &str = "KUBERNETES_SERVICE_HOST";
const PORT_VARIABLE: &str = "KUBERNETES_SERVICE_PORT";

/// Whether the cluster's first family of addresses is IPv6. None outside Kubernetes.
pub(crate) fn is_ipv6_cluster() -> Option<bool> {
    std::env::var(HOST_VARIABLE)
        .ok()
        .map(|host| host.contains(':'))
}

/// None if there is no such object. In every path, `{namespace}` stands for the pod's own.
pub(super) fn get(path: &str) -> anyhow::Result<Option<Value>> {
    match call(Method::GET, path, None)? {
        (StatusCode::NOT_FOUND, _) => Ok(None),
        (status, body) => require_success(status, body).map(Some),
    }
}

pub(super) fn create(path: &str, object: &Value) -> anyhow::Result<()> {
    let (status, body) = call(Method::POST, path, Some(("application/json", object)))?;
    require_success(status, body).map(drop)
}

pub(super) fn patch(path: &str, changes: &Value) -> anyhow::Result<()> {
    let (status, body) = call(
        Method::PATCH,
        path,
        Some(("application/merge-patch+json", changes)),
    )?;
    require_success(status, body).map(drop)
}

fn require_success(status: StatusCode, body: Value) -> anyhow::Result<Value> {
    match status {
        _ if status.is_success() => Ok(body),
        // These messages may quote the request, which may hold secrets.
        StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY => {
            bail!("Kubernetes says {status}")
        }
        _ => bail!("Kubernetes says {}", body["message"]),
    }
}

fn call(
    method: Method,
    path: &str,
    content: Option<(&str, &Value)>,
) -> anyhow::Result<(StatusCode, Value)> {
    let host = std::env::var(HOST_VARIABLE).context(HOST_VARIABLE)?;
    let port = std::env::var(PORT_VARIABLE).context(PORT_VARIABLE)?;
    let path = path.replace("{namespace}", read_account("namespace")?.trim());
    let url = format!("https://{}/api/v1/{path}", crate::net::join(&host, port));
    let client = crate::net::http_client()
        .tls_backend_preconfigured(trust::only(&read_account("ca.crt")?)?)
        .build()?;
    let mut request = client
        .request(method, url)
        .bearer_auth(read_account("token")?.trim());
    if let Some((media_type, body)) = content {
        request = request
            .header(CONTENT_TYPE, media_type)
            .body(body.to_string());
    }
    let response = request.send()?;
    let status = response.status();
    let body = serde_json::from_reader(response)
        .with_context(|| format!("Kubernetes says {status}, but not in JSON"))?;
    Ok((status, body))
}

fn read_account(name: &str) -> anyhow::Result<String> {
    std::fs::read_to_string(format!("{ACCOUNT}/{name}"))
        .with_context(|| format!("cannot read {ACCOUNT}/{name}"))
}
