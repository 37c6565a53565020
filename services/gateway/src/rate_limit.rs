//! A rate limiter allows a steady rate with bursts, by the generic cell rate algorithm.

use throng_domain::{Duration, WorldTime};

#[derive(Clone, Copy)]
pub(crate) struct Rate {
    interval: Duration,
    /// How far ahead of the steady rate a burst may get.
    lead: Duration,
}

impl Rate {
    /// One every `interval`, and up to `burst` at once.
    pub(crate) const fn new(interval: Duration, burst: u32) -> Self {
        Self {
            interval,
            lead: interval.saturating_mul(burst),
        }
    }
}

#[derive(Default)]
pub(crate) struct RateLimiter {
    /// When everything allowed so far would have been due at the steady rate.
    paid_until: WorldTime,
}

impl RateLimiter {
    #[inline]
    pub(crate) fn allows(&mut self, now: WorldTime, rate: Rate) -> bool {
        let is_allowed = self.paid_until < now + rate.lead;
        if is_allowed {
            self.paid_until = self.paid_until.max(now) + rate.interval;
        }
        is_allowed
    }

    /// Whether the limiter would behave like a new one, and so can be dropped.
    pub(crate) fn is_idle(&self, now: WorldTime) -> bool {
        self.paid_until <= now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_at_once_and_then_one_in_each_interval() {
        let rate = Rate::new(Duration::from_secs(2), 3);
        let mut limiter = RateLimiter::default();
        let mut allowed_at = |seconds| {
            let now = WorldTime::from_unix_secs(seconds);
            (0..10).filter(|_| limiter.allows(now, rate)).count()
        };
        assert_eq!(allowed_at(100), 3);
        assert_eq!(allowed_at(104), 4 / 2);
        // Five were allowed, at two seconds each.
        assert!(!limiter.is_idle(WorldTime::from_unix_secs(109)));
        assert!(limiter.is_idle(WorldTime::from_unix_secs(110)));
    }
}
