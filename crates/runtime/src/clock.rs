//! The world clock: Unix time, slewed onto the monotonic clock so that it never jumps.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime};
use throng_domain::{WorldTime, micros};

/// While the clock catches up with the system's, it runs one part in this many fast or slow.
/// That is half of the drift that the time budget allows, so no client is blamed for it.
const SLEW_DIVISOR: u64 = 200;
const SLEW_EVERY_US: u64 = 2_000;

/// Every thread reads the clock all the time, so it takes no lock.
struct SlewedClock {
    /// World time less monotonic time.
    offset_us: AtomicU64,
    /// The monotonic time at which the offset was last adjusted.
    slewed_at_us: AtomicU64,
    /// The latest time that any thread has read. An adjustment may lower the offset, but must not
    /// turn the clock back.
    latest_us: AtomicU64,
}

impl SlewedClock {
    fn starting_at(unix_us: u64) -> Self {
        Self {
            offset_us: unix_us.into(),
            slewed_at_us: 0.into(),
            latest_us: 0.into(),
        }
    }

    fn read(&self, monotonic_us: u64, unix_us: impl FnOnce() -> u64) -> u64 {
        self.slew(monotonic_us, unix_us);
        let now_us = monotonic_us + self.offset_us.load(Relaxed);
        now_us.max(self.latest_us.fetch_max(now_us, Relaxed))
    }

    /// Moves the offset towards the system's clock, as far as the time since the last call allows.
    fn slew(&self, monotonic_us: u64, unix_us: impl FnOnce() -> u64) {
        let slewed_at_us = self.slewed_at_us.load(Relaxed);
        let elapsed_us = monotonic_us.saturating_sub(slewed_at_us);
        if elapsed_us < SLEW_EVERY_US {
            return;
        }
        let claimed =
            self.slewed_at_us
                .compare_exchange(slewed_at_us, monotonic_us, Relaxed, Relaxed);
        if claimed.is_err() {
            return;
        }
        let offset_us = self.offset_us.load(Relaxed);
        let limit_us = elapsed_us / SLEW_DIVISOR;
        let wanted_us = unix_us().saturating_sub(monotonic_us);
        let slewed_us = wanted_us.clamp(offset_us.saturating_sub(limit_us), offset_us + limit_us);
        self.offset_us.store(slewed_us, Relaxed);
    }
}

fn unix_us() -> u64 {
    micros(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// The present world time. It never goes back.
pub fn now() -> WorldTime {
    static CLOCK: LazyLock<(Instant, SlewedClock)> =
        LazyLock::new(|| (Instant::now(), SlewedClock::starting_at(unix_us())));
    let (started, clock) = &*CLOCK;
    WorldTime::from_micros(clock.read(micros(started.elapsed()), unix_us))
}

/// The time until the clock next shows a whole number of periods. Periodic work that waits for this
/// shares its wake-ups, which cost an idle service more than the work does.
pub fn until_multiple_of(period: std::time::Duration) -> std::time::Duration {
    let now = now();
    now.next_multiple_of(period) - now
}

#[cfg(test)]
mod tests {
    use super::*;

    const START_US: u64 = 1 << 40;

    /// The times that the clock gives every `interval_us` after the system's has stepped.
    fn readings(step_us: i64, interval_us: u64, count: u64) -> Vec<u64> {
        let clock = SlewedClock::starting_at(START_US);
        let read = |monotonic_us: u64| {
            let system_us = (START_US + monotonic_us).saturating_add_signed(step_us);
            clock.read(monotonic_us, || system_us)
        };
        (0..=count).map(|index| read(index * interval_us)).collect()
    }

    #[test]
    fn a_step_of_the_system_clock_is_followed_gradually() {
        for step_us in [-1_000_000, 1_000_000] {
            let times = readings(step_us, 10_000, 21_000);
            for pair in times.windows(2) {
                assert!((9_950..=10_050).contains(&(pair[1] - pair[0])));
            }
            let system_us = (START_US + 210_000_000).saturating_add_signed(step_us);
            assert_eq!(times[21_000], system_us);
        }
    }

    #[test]
    fn a_clock_that_is_slowing_down_never_goes_back() {
        assert!(readings(-1_000_000, 1, 10_000).is_sorted());
    }
}
