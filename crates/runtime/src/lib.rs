//! What every service needs around its logic: a clock, logs, metrics, spans, and health over HTTP.

mod background;
mod clock;
mod http;
mod logs;
pub mod metrics;
mod readiness;
mod spans;
mod usage;

pub use background::in_background;
pub use clock::{now, until_multiple_of};
pub use http::serve_http;
pub use logs::{LogFormat, init_logs};
pub use readiness::Readiness;
pub use spans::{Span, Tracer, timed};
pub use usage::usage;
