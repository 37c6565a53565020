//! World time, the one clock that every service's logic runs on.

use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

/// A moment, in microseconds of Unix time.
///
/// A process's world clock never goes back, so this type also serves for timeouts. Clocks of
/// different processes differ a little, so all arithmetic saturates instead of panicking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorldTime(u64);

impl WorldTime {
    /// Before any real moment. A timer that is set to it is due at once.
    pub const ZERO: Self = Self(0);
    /// After any real moment. A timer that is set to it never fires.
    pub const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub const fn from_micros(unix_us: u64) -> Self {
        Self(unix_us)
    }

    #[inline]
    pub const fn as_micros(self) -> u64 {
        self.0
    }

    pub const fn from_unix_secs(unix_s: u64) -> Self {
        Self(unix_s.saturating_mul(1_000_000))
    }

    pub const fn as_unix_secs(self) -> u64 {
        self.0 / 1_000_000
    }

    /// The first later moment that is a whole number of periods. Periodic work that goes by this
    /// shares its wake-ups.
    pub fn next_multiple_of(self, period: Duration) -> Self {
        let period_us = micros(period);
        self + Duration::from_micros(period_us - self.0 % period_us)
    }

    /// The time between two moments, whichever is the later.
    #[inline]
    pub fn abs_diff(self, other: Self) -> Duration {
        Duration::from_micros(self.0.abs_diff(other.0))
    }
}

/// A duration in whole microseconds, as the wire and the movement step count time.
#[inline]
pub fn micros(duration: Duration) -> u64 {
    duration
        .as_secs()
        .saturating_mul(1_000_000)
        .saturating_add(duration.subsec_micros().into())
}

impl Add<Duration> for WorldTime {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration)))
    }
}

impl AddAssign<Duration> for WorldTime {
    #[inline]
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub<Duration> for WorldTime {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl Sub for WorldTime {
    type Output = Duration;

    /// Zero if `earlier` is in fact the later.
    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_is_exact_in_microseconds_and_saturates_at_both_ends() {
        let start = WorldTime::from_unix_secs(2);
        let later = start + Duration::from_micros(1_500_001);
        assert_eq!(later.as_micros(), 3_500_001);
        assert_eq!(later - start, Duration::from_micros(1_500_001));
        assert_eq!(start - later, Duration::ZERO);
        assert_eq!(start - Duration::from_secs(3), WorldTime::ZERO);
        assert_eq!(start + Duration::MAX, WorldTime::NEVER);
    }
}
