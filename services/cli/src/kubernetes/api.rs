//! Calls the Kubernetes API server as this pod's service account.
//!
//! Three kinds of request do not justify `kube-client`, which adds 30 crates to the build and whose
//! TLS refuses the certificates that `trust` accepts. The downward API offers neither a node's
//! external address nor a Service's port.

use super::trust;
use anyhow::{Context, bail};
use reqwest::blocking::{RequestBuilder, Response};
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

/// Fetches an object, or returns `None` if it does not exist.
pub(super) fn get(path: &str) -> anyhow::Result<Option<Value>> {
    let response = request(Method::GET, path)?.send()?;
    match read_json(response)? {
        (StatusCode::NOT_FOUND, _) => Ok(None),
        (status, body) => require_success(status, body).map(Some),
    }
}

/// Creates an object with `POST`, or merges `object` into an existing one with `PATCH`.
pub(super) fn write(method: Method, path: &str, object: &Value) -> anyhow::Result<()> {
    let media_type = if method == Method::PATCH {
        "application/merge-patch+json"
    } else {
        "application/json"
    };
    let response = request(method, path)?
        .header(CONTENT_TYPE, media_type)
        .body(object.to_string())
        .send()?;
    let (status, body) = read_json(response)?;
    require_success(status, body)?;
    Ok(())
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

/// Starts an authenticated request. In `path`, `{namespace}` stands for the pod's own.
fn request(method: Method, path: &str) -> anyhow::Result<RequestBuilder> {
    let host = std::env::var(HOST_VARIABLE).context(HOST_VARIABLE)?;
    let port = std::env::var(PORT_VARIABLE).context(PORT_VARIABLE)?;
    let path = path.replace("{namespace}", read_account("namespace")?.trim());
    let url = format!("https://{}/api/v1/{path}", crate::net::join(&host, port));
    let client = crate::net::http_client()
        .tls_backend_preconfigured(trust::tls_config(&read_account("ca.crt")?)?)
        .build()?;
    let token = read_account("token")?;
    Ok(client.request(method, url).bearer_auth(token.trim()))
}

fn read_json(response: Response) -> anyhow::Result<(StatusCode, Value)> {
    let status = response.status();
    let body = serde_json::from_reader(response)
        .with_context(|| format!("Kubernetes says {status}, but not in JSON"))?;
    Ok((status, body))
}

fn read_account(name: &str) -> anyhow::Result<String> {
    std::fs::read_to_string(format!("{ACCOUNT}/{name}"))
        .with_context(|| format!("cannot read {ACCOUNT}/{name}"))
}
