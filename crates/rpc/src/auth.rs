//! Bearer tokens on gRPC calls.

use std::fmt;
use std::sync::Arc;
use subtle::ConstantTimeEq;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::{Request, Status};

const HEADER: &str = "authorization";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a token is one or more visible ASCII characters")]
pub struct InvalidToken;

/// The values of one token. As a server's interceptor it accepts any of them.
#[derive(Clone)]
pub struct Tokens {
    setting: &'static str,
    headers: Arc<[AsciiMetadataValue]>,
}

impl Tokens {
    /// `setting` is how errors name the token. With no values, no token is sent or asked for.
    pub fn new(setting: &'static str, values: &[String]) -> Result<Self, InvalidToken> {
        let header = |value: &String| {
            if value.is_empty() || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(InvalidToken);
            }
            let mut header =
                AsciiMetadataValue::try_from(format!("Bearer {value}")).or(Err(InvalidToken))?;
            header.set_sensitive(true);
            Ok(header)
        };
        Ok(Self {
            setting,
            headers: values.iter().map(header).collect::<Result<_, _>>()?,
        })
    }

    /// Checks the value of an `authorization` header. The error says what is wrong with it.
    pub fn check(&self, presented: &[u8]) -> Result<(), String> {
        if self.headers.is_empty()
            || self
                .headers
                .iter()
                .any(|known| known.as_bytes().ct_eq(presented).into())
        {
            return Ok(());
        }
        let fault = if presented.is_empty() {
            "has no"
        } else {
            "has the wrong"
        };
        Err(format!(
            "the call {fault} token: it needs the cluster's {}",
            self.setting
        ))
    }

    pub fn is_required(&self) -> bool {
        !self.headers.is_empty()
    }

    /// Presents the first value.
    pub fn bearer(&self) -> Bearer {
        Bearer(self.headers.first().cloned())
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Tokens({})", self.setting)
    }
}

impl Interceptor for Tokens {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let presented = request
            .metadata()
            .get(HEADER)
            .map(AsciiMetadataValue::as_bytes)
            .unwrap_or_default();
        self.check(presented).map_err(Status::unauthenticated)?;
        Ok(request)
    }
}

/// A client's interceptor, which adds its token to every call.
#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert(HEADER, header.clone());
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(values: &[&str]) -> Result<Tokens, InvalidToken> {
        Tokens::new(
            "TOKEN",
            &values.iter().map(ToString::to_string).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_server_accepts_each_of_its_values_and_nothing_else() {
        let accepts = |client: &[&str]| {
            let request = tokens(client)
                .unwrap()
                .bearer()
                .call(Request::new(()))
                .unwrap();
            tokens(&["new", "old"]).unwrap().call(request).is_ok()
        };
        assert!(accepts(&["new"]) && accepts(&["old", "other"]));
        assert!(!accepts(&[]) && !accepts(&["ne"]) && !accepts(&["other", "new"]));
    }

    #[test]
    fn a_token_cannot_carry_a_header_of_its_own() {
        assert!(tokens(&["a\r\nx: y"]).is_err() && tokens(&[""]).is_err());
    }
}
