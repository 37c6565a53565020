//! Measures what a zone's ticks cost and how late they run, and says what an overloaded zone sheds.

use throng_domain::{Duration, WorldTime, micros};

/// Each tick's share of the running means. One long stall therefore counts for little.
const WEIGHT: f64 = 0.05;
const THROTTLING_LATENESS: f64 = 0.25;
const REFUSING_LATENESS: f64 = 0.6;

#[derive(Default)]
pub(crate) struct Overload {
    last_tick_at: Option<WorldTime>,
    /// From 0, when every tick is on time, to 1, when every other tick is missed.
    mean_lateness: f64,
    mean_busy_us: f64,
    mean_characters: f64,
}

impl Overload {
    /// Notes a tick, and returns whether it was late. A tick that shed input counts as missed.
    pub(crate) fn record_tick(
        &mut self,
        started_at: WorldTime,
        period: Duration,
        busy: Duration,
        characters: usize,
        has_shed: bool,
    ) -> bool {
        let interval = self.last_tick_at.map_or(period, |last| started_at - last);
        self.last_tick_at = Some(started_at);
        let lateness = if has_shed {
            1.0
        } else {
            (interval.div_duration_f64(period) - 1.0).clamp(0.0, 1.0)
        };
        // A tick that the system interrupted says little about the zone.
        let busy_us = micros(busy.min(period)) as f64;
        self.mean_lateness += (lateness - self.mean_lateness) * WEIGHT;
        self.mean_busy_us += (busy_us - self.mean_busy_us) * WEIGHT;
        self.mean_characters += (characters as f64 - self.mean_characters) * WEIGHT;
        lateness > 0.5
    }

    /// Whether distant characters should be updated less often.
    pub(crate) fn throttles_views(&self) -> bool {
        self.mean_lateness > THROTTLING_LATENESS
    }

    pub(crate) fn refuses_logins(&self) -> bool {
        self.mean_lateness > REFUSING_LATENESS
    }

    /// Estimates a tick's cost from the cost of each character, so that the estimate is right at
    /// once for a zone that has just moved here.
    pub(crate) fn tick_cost_us(&self, characters: usize) -> f64 {
        self.mean_busy_us / self.mean_characters.max(WEIGHT) * characters as f64
    }
}
