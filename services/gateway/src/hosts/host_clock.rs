//! What a gateway knows of one host's clock, and so of when the host's zones tick.

use throng_domain::{Duration, WorldTime, micros};

/// A batch leaves this long before the tick, besides its time on the way. With less, a late timer
/// costs its moves a whole tick. With more, every move waits longer.
const SEND_LEAD: Duration = Duration::from_millis(4);
/// One slow answer says little, so the estimate of the round trip rises by at most this much.
const MAX_ROUND_TRIP_RISE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct HostClock {
    /// The host's clock less the gateway's, as near to zero as the last ping allows.
    offset_us: i64,
    round_trip: Option<Duration>,
}

impl HostClock {
    /// Takes the answer to a ping, which the host gave when its clock showed `answered_at`.
    pub(super) fn measure(&mut self, sent_at: WorldTime, answered_at: WorldTime, now: WorldTime) {
        let ahead_us = micros(answered_at - now).cast_signed();
        let behind_us = micros(sent_at - answered_at).cast_signed();
        self.offset_us = ahead_us - behind_us;
        let most = self
            .round_trip
            .map_or(Duration::MAX, |known| known + MAX_ROUND_TRIP_RISE);
        self.round_trip = Some(most.min(now - sent_at));
    }

    /// A lower bound on how far the host's clock is from the gateway's.
    pub(super) fn skew(&self) -> Duration {
        Duration::from_micros(self.offset_us.unsigned_abs())
    }

    /// The first moment after `after` at which a batch should leave to be just in time for a tick.
    pub(super) fn next_send_at(&self, after: WorldTime, tick_period: Duration) -> WorldTime {
        let period_us = micros(tick_period).max(1);
        let needed_at = after + SEND_LEAD + self.round_trip.unwrap_or_default() / 2;
        let host_us = needed_at.as_micros().saturating_add_signed(self.offset_us);
        after + Duration::from_micros(period_us - host_us % period_us)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skew_is_how_far_the_hosts_clock_lies_outside_the_round_trip_and_shifts_the_sending() {
        let at = |ms| WorldTime::ZERO + Duration::from_millis(ms);
        // A round trip of 10 ms makes the lead 4 + 5 ms.
        for (answered_ms, skew_ms, send_ms) in [
            (970, 30, 1000 + 30 - 9),
            (1005, 0, 1050 - 9),
            (1050, 40, 1100 - 40 - 9),
        ] {
            let mut clock = HostClock::default();
            clock.measure(at(1000), at(answered_ms), at(1010));
            assert_eq!(clock.skew(), Duration::from_millis(skew_ms));
            let send_at = clock.next_send_at(at(1010), Duration::from_millis(50));
            assert_eq!(send_at, at(send_ms));
        }
    }
}
