//! Wraps the exporters' HTTP client, to keep partial successes and network errors that the library
//! would lose.

use crate::feedback::SharedFeedback;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use serde_json::Value;
use std::fmt;

pub(crate) struct Client {
    pub(crate) inner: reqwest::blocking::Client,
    pub(crate) feedback: SharedFeedback,
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(formatter)
    }
}

impl Client {
    /// Reads a partial success from a JSON answer. OTLP writes the count as a string, and the
    /// library reads only numbers.
    fn note_partial_success(&self, answer: &Value) {
        let partial = &answer["partialSuccess"];
        let mut feedback = self.feedback.lock();
        if let Some(count) = partial
            .get("rejectedSpans")
            .or(partial.get("rejectedDataPoints"))
        {
            feedback.rejected = count
                .as_u64()
                .or_else(|| count.as_str()?.parse().ok())
                .unwrap_or(0);
        }
        partial["errorMessage"]
            .as_str()
            .unwrap_or_default()
            .clone_into(&mut feedback.message);
    }
}

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.feedback.lock().network_error = None;
        let error = match self.inner.send_bytes(request).await {
            Ok(response) => {
                // Any other body is protobuf, which the library reads.
                if let Ok(answer) = serde_json::from_slice(response.body()) {
                    self.note_partial_success(&answer);
                }
                return Ok(response);
            }
            // A URL may hold a key.
            Err(error) => error
                .downcast::<reqwest::Error>()
                .map_or_else(|other| other, |own| own.without_url().into()),
        };
        let causes: Vec<_> = anyhow::Chain::new(&*error)
            .map(ToString::to_string)
            .collect();
        self.feedback.lock().network_error = Some(causes.join(": "));
        Err(error)
    }
}
