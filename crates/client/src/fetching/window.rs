//! The congestion window of a download: how many chunks may be on their way.
//!
//! It shrinks as soon as chunks begin to queue anywhere, before any is lost, since the player's
//! snapshots would wait in the same queue.

use throng_netcode::MAX_AWAITED_CHUNKS;

const FIRST_CHUNKS: usize = 4;
const MIN_CHUNKS: usize = 2;
/// The queueing that a download may cause.
const TARGET_DELAY_US: u64 = 40_000;
/// A smaller share of lost chunks is taken for the link's own, and not for congestion.
const TOLERATED_LOSS: f64 = 0.15;
const FIRST_TIMEOUT_US: u64 = 500_000;
const MAX_TIMEOUT_US: u64 = 4_000_000;
/// Covers a frame and a turn of the gateway.
const TIMEOUT_SLACK_US: u64 = 80_000;

/// What has happened during one round trip.
#[derive(Default)]
struct Round {
    ends_at_us: u64,
    received: usize,
    lost: usize,
    least_delay_us: Option<u64>,
    /// The newest show a queue soonest, and the least of a few is free of jitter.
    last_delays_us: [Option<u64>; 3],
}

pub(super) struct Window {
    pub(super) chunks: usize,
    /// A chunk that takes longer is asked for again.
    pub(super) timeout_us: u64,
    /// The shortest that any chunk has taken.
    base_delay_us: u64,
    has_met_congestion: bool,
    round: Round,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            chunks: FIRST_CHUNKS,
            timeout_us: FIRST_TIMEOUT_US,
            base_delay_us: u64::MAX,
            has_met_congestion: false,
            round: Round::default(),
        }
    }
}

impl Window {
    /// `delay_us` is unknown for a chunk that was asked for twice.
    pub(super) fn note_received(&mut self, delay_us: Option<u64>) {
        let round = &mut self.round;
        round.received += 1;
        round.least_delay_us = round.least_delay_us.into_iter().chain(delay_us).min();
        if delay_us.is_some() {
            round.last_delays_us.rotate_right(1);
            round.last_delays_us[0] = delay_us;
        }
    }

    pub(super) fn note_lost(&mut self) {
        self.round.lost += 1;
    }

    /// Judges the round, if it is over.
    pub(super) fn adjust(&mut self, now_us: u64) {
        if now_us < self.round.ends_at_us || self.round.received + self.round.lost == 0 {
            return;
        }
        let round = std::mem::take(&mut self.round);
        let mut is_congested = round.lost as f64 > TOLERATED_LOSS * self.chunks as f64;
        match round.least_delay_us {
            Some(delay_us) => {
                self.base_delay_us = self.base_delay_us.min(delay_us);
                let recent_us = round.last_delays_us.into_iter().flatten().min();
                let delay_us = recent_us.unwrap_or(delay_us);
                is_congested |= delay_us > self.base_delay_us + TARGET_DELAY_US;
                self.timeout_us = 2 * delay_us + TIMEOUT_SLACK_US;
                self.round.ends_at_us = now_us + delay_us;
            }
            None => self.timeout_us = (2 * self.timeout_us).min(MAX_TIMEOUT_US),
        }
        self.has_met_congestion |= is_congested;
        let chunks = if is_congested {
            self.chunks * 3 / 4
        } else if self.has_met_congestion {
            self.chunks + 1 + self.chunks / 16
        } else {
            self.chunks * 3 / 2
        };
        self.chunks = chunks.clamp(MIN_CHUNKS, MAX_AWAITED_CHUNKS);
    }
}
