//! Tells corrections that look like cheating from those of a bad link.

use throng_protocol::Reason;

/// Each correction of a telling kind adds this much, and the sum runs down in real time.
const STRIKE_US: u64 = 2_000_000;
/// So it takes at least six, and more than one every two seconds.
const LIMIT_US: u64 = 10_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Conduct {
    pub(crate) clear_at_us: u64,
}

impl Conduct {
    /// Returns the suspicion that a correction raises. The count then starts again.
    pub(crate) fn corrected(&mut self, now_us: u64, reason: Reason) -> Option<&'static str> {
        let suspicion = match reason {
            Reason::Budget => "fast_clock",
            Reason::Position | Reason::Velocity | Reason::Mode => "false_position",
            _ => return None,
        };
        self.clear_at_us = self.clear_at_us.max(now_us) + STRIKE_US;
        (self.clear_at_us > now_us + LIMIT_US)
            .then(|| *self = Self::default())
            .map(|()| suspicion)
    }
}
