//! The `OTEL_*` variables that decide whether and how to export. The exporters read the rest.

use anyhow::{Context, bail};
use tonic::transport::ClientTlsConfig;

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn word(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_lowercase())
}

#[derive(Clone)]
pub(crate) enum Transport {
    Http,
    Grpc(Option<ClientTlsConfig>),
}

pub(crate) struct Signal(&'static str);

impl Signal {
    pub(crate) const TRACES: Self = Self("TRACES");
    pub(crate) const METRICS: Self = Self("METRICS");

    fn setting(&self, name: &str) -> Option<String> {
        word(&format!("OTEL_EXPORTER_OTLP_{}_{name}", self.0)).or_else(|| word(&format!("OTEL_EXPORTER_OTLP_{name}")))
    }

    /// None if the signal is not exported.
    pub(crate) fn transport(&self, is_needed: bool) -> anyhow::Result<Option<Transport>> {
        let (exporter, endpoint) = (format!("OTEL_{}_EXPORTER", self.0), self.setting("ENDPOINT"));
        let is_on = match word(&exporter).as_deref() {
            _ if word("OTEL_SDK_DISABLED").as_deref() == Some("true") => false,
            Some("none" | "prometheus") => false,
            Some("otlp") => true,
            Some(other) => bail!("{exporter} is {other:?}, but must be otlp or none"),
            None => is_needed || endpoint.is_some(),
        };
        // The exporter's own TLS settings trust no authority at all.
        let tls =
            endpoint.filter(|url| !url.starts_with("http://")).map(|_| ClientTlsConfig::new().with_native_roots());
        match self.setting("PROTOCOL").as_deref() {
            _ if !is_on => Ok(None),
            None | Some("http/protobuf") => Ok(Some(Transport::Http)),
            Some("grpc") => Ok(Some(Transport::Grpc(tls))),
            Some(other) => bail!("OTEL_EXPORTER_OTLP_PROTOCOL is {other:?}, but must be grpc or http/protobuf"),
        }
    }
}

/// The share of moves that `OTEL_TRACES_SAMPLER` asks for. Unset, it is none: there are far too many to trace all.
pub fn sampled_share() -> anyhow::Result<f64> {
    match word("OTEL_TRACES_SAMPLER").as_deref().map(|name| name.trim_start_matches("parentbased_")) {
        None | Some("always_off") => Ok(0.0),
        Some("always_on") => Ok(1.0),
        Some("traceidratio") => variable("OTEL_TRACES_SAMPLER_ARG")
            .map_or(Some(1.0), |ratio| ratio.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)))
            .context("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1"),
        Some(other) => bail!("OTEL_TRACES_SAMPLER is {other:?}, but must be always_on, always_off or traceidratio"),
    }
}
