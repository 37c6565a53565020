//! What every service needs around its logic: a clock, logs, metrics, and health over HTTP.

mod clock;
mod http;
mod logs;
pub mod metrics;
mod readiness;

pub use clock::now_us;
pub use http::serve_http;
pub use logs::{LogFormat, init_logs};
pub use readiness::Readiness;
