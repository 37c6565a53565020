//! [`Suspicion`] tells corrections that look like cheating from those of a bad link.

use throng_domain::{Duration, WorldTime};
use throng_protocol::Reason;

/// Each suspicious correction adds this much to a score that runs down in real time.
const PENALTY: Duration = Duration::from_secs(2);
/// Passing this score takes at least six corrections, at more than one every two seconds.
const LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Suspicion {
    /// When the score will have run down to zero.
    pub(crate) clear_at: WorldTime,
}

impl Suspicion {
    /// Counts a correction. If the score passes the limit, this resets it and returns what the
    /// client is suspected of.
    pub(crate) fn count(&mut self, now: WorldTime, reason: Reason) -> Option<&'static str> {
        let cheat = match reason {
            Reason::Budget => "fast_clock",
            Reason::Position | Reason::Velocity | Reason::Mode => "false_position",
            _ => return None,
        };
        self.clear_at = self.clear_at.max(now) + PENALTY;
        if self.clear_at <= now + LIMIT {
            return None;
        }
        *self = Self::default();
        Some(cheat)
    }
}
