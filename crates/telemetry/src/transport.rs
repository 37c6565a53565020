//! Configures how the exporter of one signal reaches its collector: protocol, TLS and timeout.

use crate::environment::Signal;
use crate::feedback::SharedFeedback;
use crate::http;
use crate::tls::Tls;
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};

pub(crate) struct Transport {
    pub(crate) signal: Signal,
    pub(crate) feedback: SharedFeedback,
    protocol: Protocol,
    tls: Option<Tls>,
}

impl Transport {
    /// None if the signal is not exported.
    pub(crate) fn of(signal: Signal, is_needed: bool) -> anyhow::Result<Option<Self>> {
        let Some(protocol) = signal.protocol(is_needed)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            signal,
            feedback: SharedFeedback::default(),
            protocol,
            tls: Tls::read(signal)?,
        }))
    }

    pub(crate) fn is_grpc(&self) -> bool {
        self.protocol == Protocol::Grpc
    }

    pub(crate) fn set_up_grpc<B: WithTonicConfig>(&self, builder: B) -> B {
        match &self.tls {
            Some(tls) => builder.with_tls_config(tls.for_grpc()),
            None => builder,
        }
    }

    pub(crate) fn set_up_http<B: WithExportConfig + WithHttpConfig>(
        &self,
        builder: B,
    ) -> reqwest::Result<B> {
        let client = match &self.tls {
            Some(tls) => tls.for_http()?,
            None => reqwest::blocking::Client::builder(),
        };
        let inner = client.timeout(self.signal.timeout()).build()?;
        let client = http::Client {
            inner,
            feedback: self.feedback.clone(),
        };
        Ok(builder
            .with_protocol(self.protocol)
            .with_http_client(client))
    }
}
