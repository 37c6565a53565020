//! The timers say when the gateway's periodic work is due, and detect that it has stalled.

use throng_domain::{Duration, WorldTime};

/// The socket is read, and batches are sent, this often. Each batch wakes a host, and waking costs
/// more than the batch's moves do.
pub const TURN_INTERVAL: Duration = Duration::from_millis(10);
/// How long a zone host or a director may take to accept a stream.
pub const STREAM_OPEN_TIMEOUT: Duration = Duration::from_secs(3);
/// The pause before a broken stream is opened again.
pub const STREAM_REOPEN_DELAY: Duration = Duration::from_millis(250);
/// Every connection and every session is checked this often.
pub(crate) const UPKEEP_INTERVAL: Duration = Duration::from_millis(50);
const CLEANUP_INTERVAL: Duration = Duration::from_secs(1);
/// A gap this long between calls means that the gateway itself stood still.
const MIN_STALL: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Timers {
    called_at: Option<WorldTime>,
    upkeep_at: WorldTime,
    cleanup_at: WorldTime,
}

impl Timers {
    /// Returns the time since the last call, if that is long enough to be a stall.
    pub(crate) fn detect_stall(&mut self, now: WorldTime) -> Option<Duration> {
        let last_call = self.called_at.replace(now)?;
        if now < last_call + MIN_STALL {
            return None;
        }
        // What clients and hosts sent meanwhile is still on its way in, so timeouts must wait.
        self.upkeep_at = now + 2 * UPKEEP_INTERVAL;
        Some(now - last_call)
    }

    /// Returns whether upkeep is due, and if so schedules the next.
    pub(crate) fn start_upkeep(&mut self, now: WorldTime) -> bool {
        let is_due = now >= self.upkeep_at;
        if is_due {
            self.upkeep_at = now + UPKEEP_INTERVAL;
        }
        is_due
    }

    /// Returns whether cleanup is due, and if so schedules the next.
    pub(crate) fn start_cleanup(&mut self, now: WorldTime) -> bool {
        let is_due = now >= self.cleanup_at;
        if is_due {
            self.cleanup_at = now + CLEANUP_INTERVAL;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_of_200_ms_is_a_stall_and_puts_upkeep_off_by_100_ms() {
        let at = |ms| WorldTime::ZERO + Duration::from_millis(ms);
        let mut timers = Timers::default();
        assert_eq!(timers.detect_stall(at(1000)), None);
        assert_eq!(timers.detect_stall(at(1199)), None);
        let stall = timers.detect_stall(at(1399));
        assert_eq!(stall, Some(Duration::from_millis(200)));
        let started = [1498, 1499, 1548, 1549].map(|ms| timers.start_upkeep(at(ms)));
        assert_eq!(started, [false, true, false, true]);
    }
}
