//! Measures how long a gateway has been silent, and judges whether that is unusual for the link.

use std::collections::VecDeque;

/// A live gateway leaves at most about 0.15 s between datagrams.
const MIN_UNUSUAL_US: u64 = 200_000;
/// However bad the link, this much is unusual.
const MAX_USUAL_US: u64 = 600_000;
/// A silence is usual if this many as long have ended lately. One stall of a gateway is no habit.
const USUAL_COUNT: usize = 3;
const MEMORY_US: u64 = 60_000_000;
const MAX_REMEMBERED: usize = 16;

struct PastSilence {
    ended_at_us: u64,
    length_us: u64,
}

#[derive(Default)]
pub(super) struct Silence {
    began_at_us: u64,
    length_us: u64,
    /// The long silences after which the gateway spoke again, oldest first.
    past: VecDeque<PastSilence>,
}

impl Silence {
    pub(super) fn length_us(&self) -> u64 {
        self.length_us
    }

    /// Adds the part of a frame that came after the last datagram.
    pub(super) fn advance(&mut self, now_us: u64, frame_us: u64) {
        self.length_us += frame_us.min(now_us.saturating_sub(self.began_at_us));
    }

    /// Notes that the gateway has spoken.
    pub(super) fn end(&mut self, now_us: u64) {
        if self.length_us >= MIN_UNUSUAL_US {
            if self.past.len() == MAX_REMEMBERED {
                self.past.pop_front();
            }
            self.past.push_back(PastSilence {
                ended_at_us: now_us,
                length_us: self.length_us,
            });
        }
        self.restart(now_us);
    }

    /// Counts from zero, for a new gateway.
    pub(super) fn restart(&mut self, now_us: u64) {
        self.began_at_us = now_us;
        self.length_us = 0;
    }

    pub(super) fn is_unusual(&self) -> bool {
        if self.length_us < MIN_UNUSUAL_US {
            return false;
        }
        let as_long = self.past.iter().filter(|past| {
            past.length_us >= self.length_us && past.ended_at_us + MEMORY_US > self.began_at_us
        });
        self.length_us >= MAX_USUAL_US || as_long.count() < USUAL_COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many milliseconds of silence are unusual, some time after silences of these lengths.
    fn unusual_ms(past_ms: &[u64], later_s: u64) -> u64 {
        let mut silence = Silence::default();
        let mut now_us = 0;
        for length_ms in past_ms {
            now_us += length_ms * 1000;
            silence.advance(now_us, length_ms * 1000);
            silence.end(now_us);
        }
        now_us += later_s * 1_000_000;
        silence.end(now_us);
        while !silence.is_unusual() {
            now_us += 1000;
            silence.advance(now_us, 1000);
        }
        silence.length_us() / 1000
    }

    #[test]
    fn a_silence_is_usual_up_to_the_third_longest_of_the_last_minute() {
        assert_eq!(unusual_ms(&[], 0), 200);
        assert_eq!(unusual_ms(&[500, 400], 0), 200);
        assert_eq!(unusual_ms(&[500, 250, 300, 400], 0), 301);
        assert_eq!(unusual_ms(&[500, 250, 300, 400], 60), 200);
        assert_eq!(unusual_ms(&[900, 900, 900], 0), 600);
    }

    #[test]
    fn a_slow_frame_counts_only_from_its_last_datagram() {
        let mut silence = Silence::default();
        silence.end(240_000);
        silence.advance(250_000, 250_000);
        assert_eq!(silence.length_us(), 10_000);
    }
}
