//! [`InputTime`] says when an input is handled, by the session's clock and by the zone's.

use throng_domain::{Duration, WorldTime};

#[derive(Clone, Copy, Debug)]
pub struct InputTime {
    /// When the input reached the gateway, counted from the start of the session.
    pub session_time: Duration,
    /// The zone's world time.
    pub now: WorldTime,
    /// The most time from an input's arrival at the gateway until the snapshot that answers it
    /// leaves.
    pub answer_delay: Duration,
}

/// Converts a setting or a span of the move clock, both of which count microseconds.
pub(crate) fn from_us(microseconds: u32) -> Duration {
    Duration::from_micros(microseconds.into())
}

/// Converts to the move clock's microseconds, and wraps as that clock does.
pub(crate) fn to_us(duration: Duration) -> u32 {
    throng_domain::micros(duration) as u32
}
