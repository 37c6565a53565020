//! Sets up structured logs on standard error.

use std::io::{self, IsTerminal};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::ParseError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    /// One object a line.
    Json,
}

/// `filter` is a level, or directives such as `warn,throng_zone=debug`. Call this once.
pub fn init_logs(filter: &str, format: LogFormat) -> Result<(), ParseError> {
    // OpenTelemetry's own debug logs quote endpoints, which may hold a key. The exporters report
    // their own failures.
    let filter = EnvFilter::try_new(filter)?.add_directive("opentelemetry=off".parse()?);
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr);
    match format {
        LogFormat::Text => logs
            .with_ansi(io::stderr().is_terminal())
            .with_target(false)
            .init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
    Ok(())
}
