//! `Access` decides who may call the HTTP API.

use super::error::HttpError;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use std::net::IpAddr;
use throng_rpc::Tokens;
use tonic::Status;

#[derive(Clone)]
pub struct Access {
    pub api_tokens: Tokens,
    /// Refuses pages of other origins even with a token. Only `throng dev` does so, since a proxy
    /// that rewrites `Host` would be refused too.
    pub is_dev: bool,
    /// Only this machine can reach the listener.
    pub is_loopback: bool,
}

impl Access {
    fn check(&self, headers: &HeaderMap) -> Result<(), Status> {
        let text = |name: &str| {
            headers
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let host = text("host").unwrap_or_default();
        let is_foreign = text("origin")
            .is_some_and(|origin| origin.split_once("://").is_none_or(|(_, own)| own != host))
            || matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"));
        // Another site can point a name of its own at this machine, and so be of the same origin.
        let is_local = |host: &str| {
            host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        };
        let is_named_safely = host
            .parse::<Authority>()
            .is_ok_and(|authority| is_local(authority.host()));
        if self.is_dev && is_foreign {
            Err(Status::permission_denied(
                "requests from other origins are refused",
            ))
        } else if self.api_tokens.is_required() || (self.is_loopback && is_named_safely) {
            let presented = headers
                .get(header::AUTHORIZATION)
                .map(HeaderValue::as_bytes);
            self.api_tokens
                .check(presented.unwrap_or_default())
                .map_err(Status::unauthenticated)
        } else {
            Err(Status::permission_denied(
                "set THRONG_API_TOKEN, or keep --http on loopback and call it by its address",
            ))
        }
    }
}

pub(super) async fn guard(
    State(access): State<Access>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    access.check(request.headers())?;
    Ok(next.run(request).await)
}
