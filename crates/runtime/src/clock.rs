//! World time: Unix time, slewed onto the monotonic clock so that it never jumps.

use std::sync::{LazyLock, Mutex};
use std::time::{Instant, SystemTime};

/// While it catches up with the system's clock, it runs one part in this many fast or slow.
/// That is half of the drift that the time budget allows, so no client is blamed for it.
const SLEW_DIVISOR: u64 = 200;
const SAMPLE_EVERY_US: u64 = 100_000;

struct SlewedClock {
    /// The monotonic time of the last sample, and the world time then.
    sampled_at_us: u64,
    base_us: u64,
    /// How far the system's clock was ahead then.
    error_us: i64,
}

impl SlewedClock {
    fn read(&mut self, monotonic_us: u64, unix_us: impl FnOnce() -> u64) -> u64 {
        let elapsed_us = monotonic_us - self.sampled_at_us;
        let limit_us = (elapsed_us / SLEW_DIVISOR).cast_signed();
        let now_us = (self.base_us + elapsed_us)
            .saturating_add_signed(self.error_us.clamp(-limit_us, limit_us));
        if elapsed_us >= SAMPLE_EVERY_US {
            let error_us = unix_us().wrapping_sub(now_us).cast_signed();
            *self = Self {
                sampled_at_us: monotonic_us,
                base_us: now_us,
                error_us,
            };
        }
        now_us
    }
}

fn unix_us() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_micros() as u64
}

/// Microseconds since 1970. It never goes back, so its differences also serve as durations.
pub fn now_us() -> u64 {
    static CLOCK: LazyLock<(Instant, Mutex<SlewedClock>)> = LazyLock::new(|| {
        (
            Instant::now(),
            Mutex::new(SlewedClock {
                sampled_at_us: 0,
                base_us: unix_us(),
                error_us: 0,
            }),
        )
    });
    let (started, clock) = &*CLOCK;
    let mut clock = clock.lock().expect("reading the clock does not panic");
    clock.read(started.elapsed().as_micros() as u64, unix_us)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_of_the_system_clock_is_followed_gradually() {
        for step_us in [-1_000_000, 1_000_000] {
            let mut clock = SlewedClock {
                sampled_at_us: 0,
                base_us: 1 << 40,
                error_us: 0,
            };
            let system_us =
                |monotonic_us: u64| ((1 << 40) + monotonic_us).saturating_add_signed(step_us);
            let times: Vec<_> = (0..=21_000)
                .map(|tick| clock.read(tick * 10_000, || system_us(tick * 10_000)))
                .collect();
            assert!(
                times
                    .windows(2)
                    .all(|pair| (9_950..=10_050).contains(&(pair[1] - pair[0])))
            );
            assert_eq!(times[21_000], system_us(210_000_000));
        }
    }
}
