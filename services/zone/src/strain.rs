//! How far a zone is from keeping its tick rate, and what its ticks cost.

/// Each tick's share of the running means. One long stall therefore counts for little.
const WEIGHT: f64 = 0.05;
const THINNING_LATENESS: f64 = 0.25;
const REFUSING_LATENESS: f64 = 0.6;

#[derive(Default)]
pub(crate) struct Strain {
    ticked_at_us: Option<u64>,
    /// From 0, when every tick is on time, to 1, when every other one is missed.
    lateness: f64,
    spent_us: f64,
    characters: f64,
}

impl Strain {
    /// Notes a tick that began at `now_us`. One that had to shed input counts as missed. Returns if it was late.
    pub(crate) fn ticked(
        &mut self,
        now_us: u64,
        tick_us: u64,
        spent_us: u64,
        characters: usize,
        has_shed: bool,
    ) -> bool {
        let interval_us = self
            .ticked_at_us
            .replace(now_us)
            .map_or(tick_us, |last_us| now_us.saturating_sub(last_us));
        let lateness = if has_shed {
            1.0
        } else {
            (interval_us as f64 / tick_us as f64 - 1.0).clamp(0.0, 1.0)
        };
        // A tick that the system interrupted says little about the zone.
        let spent_us = spent_us.min(tick_us) as f64;
        let samples = [
            (&mut self.lateness, lateness),
            (&mut self.spent_us, spent_us),
            (&mut self.characters, characters as f64),
        ];
        samples
            .into_iter()
            .for_each(|(mean, sample)| *mean += (sample - *mean) * WEIGHT);
        lateness > 0.5
    }

    pub(crate) fn thins_views(&self) -> bool {
        self.lateness > THINNING_LATENESS
    }

    pub(crate) fn refuses_logins(&self) -> bool {
        self.lateness > REFUSING_LATENESS
    }

    /// By the cost of each character, so that it is right at once for a zone that has just moved.
    pub(crate) fn tick_cost_us(&self, characters: usize) -> f64 {
        self.spent_us / self.characters.max(WEIGHT) * characters as f64
    }
}
