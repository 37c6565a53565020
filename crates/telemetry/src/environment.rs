//! Reads the `OTEL_*` variables that decide whether and how to export.
//!
//! The library's exporters read the other variables themselves.

use anyhow::{Context, bail};
use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol};
use percent_encoding::percent_decode_str;
use std::time::Duration;

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn lowercase_variable(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_lowercase())
}

pub(crate) struct Setting {
    /// The name of the variable that holds the value.
    pub(crate) name: String,
    pub(crate) value: String,
}

/// A kind of telemetry, as the names of the variables spell it.
#[derive(Clone, Copy)]
pub(crate) struct Signal(&'static str);

impl Signal {
    pub(crate) const TRACES: Self = Self("TRACES");
    pub(crate) const METRICS: Self = Self("METRICS");

    /// The signal's own variable beats the one for all signals.
    pub(crate) fn setting(self, suffix: &str) -> Option<Setting> {
        let names = [
            format!("OTEL_EXPORTER_OTLP_{}_{suffix}", self.0),
            format!("OTEL_EXPORTER_OTLP_{suffix}"),
        ];
        names.into_iter().find_map(|name| {
            Some(Setting {
                value: variable(&name)?,
                name,
            })
        })
    }

    /// The protocol to export by, or `None` if the signal is not exported. With `is_needed`, export
    /// is on by default even without an endpoint.
    pub(crate) fn protocol(self, is_needed: bool) -> anyhow::Result<Option<Protocol>> {
        let exporter = format!("OTEL_{}_EXPORTER", self.0);
        let is_on = match lowercase_variable(&exporter).as_deref() {
            _ if lowercase_variable("OTEL_SDK_DISABLED").as_deref() == Some("true") => false,
            Some("none" | "prometheus") => false,
            Some("otlp") => true,
            Some(other) => bail!("{exporter} is {other:?}, but must be otlp or none"),
            None => is_needed || self.setting("ENDPOINT").is_some(),
        };
        if !is_on {
            return Ok(None);
        }
        let Some(Setting { name, value }) = self.setting("PROTOCOL") else {
            return Ok(Some(Protocol::HttpBinary));
        };
        match value.to_lowercase().as_str() {
            "http/protobuf" => Ok(Some(Protocol::HttpBinary)),
            "http/json" => Ok(Some(Protocol::HttpJson)),
            "grpc" => Ok(Some(Protocol::Grpc)),
            _ => bail!("{name} is {value:?}, but must be grpc, http/protobuf or http/json"),
        }
    }

    /// The endpoint's scheme decides. For an endpoint without a scheme, `INSECURE` decides.
    pub(crate) fn uses_tls(self) -> bool {
        let Some(endpoint) = self.setting("ENDPOINT") else {
            return false;
        };
        match endpoint.value.split_once("://") {
            Some((scheme, _)) => !scheme.eq_ignore_ascii_case("http"),
            None => !self
                .setting("INSECURE")
                .is_some_and(|insecure| insecure.value.eq_ignore_ascii_case("true")),
        }
    }

    pub(crate) fn timeout(self) -> Duration {
        let timeout_ms = self
            .setting("TIMEOUT")
            .and_then(|timeout| timeout.value.parse().ok());
        timeout_ms.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis)
    }

    /// The words in the values of the `HEADERS` variable, which may be credentials.
    pub(crate) fn header_words(self) -> Vec<String> {
        let headers = self
            .setting("HEADERS")
            .map(|headers| headers.value)
            .unwrap_or_default();
        let mut words = Vec::new();
        for (_, value) in headers
            .split(',')
            .filter_map(|header| header.split_once('='))
        {
            words.extend(
                percent_decode_str(value)
                    .decode_utf8_lossy()
                    .split_whitespace()
                    .map(str::to_owned),
            );
        }
        words
    }
}

/// The share of moves that `OTEL_TRACES_SAMPLER` asks for. The default is zero, since there are far
/// too many moves to trace all.
pub fn sampled_share() -> anyhow::Result<f64> {
    match lowercase_variable("OTEL_TRACES_SAMPLER")
        .as_deref()
        .map(|name| name.trim_start_matches("parentbased_"))
    {
        None | Some("always_off") => Ok(0.0),
        Some("always_on") => Ok(1.0),
        Some("traceidratio") => variable("OTEL_TRACES_SAMPLER_ARG")
            .map_or(Some(1.0), |ratio| {
                ratio
                    .parse()
                    .ok()
                    .filter(|ratio| (0.0..=1.0).contains(ratio))
            })
            .context("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1"),
        Some(other) => bail!(
            "OTEL_TRACES_SAMPLER is {other:?}, but must be always_on, always_off or traceidratio"
        ),
    }
}
