//! Bots that try to go half as fast again, and how fast the authority lets them go.

use crate::tally::Measures;
use throng_client::{Client, Vec3};

const ADVANTAGE: f64 = 0.5;
/// Long enough for a cheat to have been corrected, and short enough to follow its turns.
const SAMPLE_US: u64 = 600_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trick {
    /// It is measured in the same way, for comparison.
    Honest,
    FastClock,
    FalsePosition,
}

impl Trick {
    pub(crate) const HONEST: &str = "honest";

    pub(crate) fn of(bot: usize) -> Self {
        // Seven has no factor in common with the usual numbers of shards and threads.
        [Self::FastClock, Self::FalsePosition]
            .get(bot % 7)
            .copied()
            .unwrap_or(Self::Honest)
    }

    fn name(self) -> &'static str {
        [Self::HONEST, "fast_clock", "false_position"][self as usize]
    }
}

pub(crate) struct Cheat {
    pub(crate) trick: Trick,
    /// When and where the authority last had it.
    sample: Option<(u64, Vec3)>,
}

impl Cheat {
    pub(crate) fn new(trick: Trick) -> Self {
        Self {
            trick,
            sample: None,
        }
    }

    pub(crate) fn clock_us(&self, now_us: u64) -> u64 {
        if self.trick == Trick::FastClock {
            (now_us as f64 * (1.0 + ADVANTAGE)) as u64
        } else {
            now_us
        }
    }

    pub(crate) fn before_frame(&self, client: &mut Client, frame_s: f64) {
        if let Some(velocity) = client
            .owner()
            .filter(|_| self.trick == Trick::FalsePosition)
            .map(|owner| owner.velocity)
        {
            client.displace(velocity.with_y(0.0) * frame_s * ADVANTAGE);
        }
    }

    /// What a cheat holds as confirmed is the authority's own only just after a correction, or if none comes at all.
    pub(crate) fn measure(
        &mut self,
        now_us: u64,
        client: &Client,
        was_corrected: bool,
        measures: &mut Measures,
    ) {
        let Some(feet) = client.confirmed_feet() else {
            return;
        };
        let (at_us, from) = *self.sample.get_or_insert((now_us, feet));
        let waited_us = now_us.saturating_sub(at_us);
        let wait_us = if was_corrected || self.trick == Trick::Honest {
            SAMPLE_US
        } else {
            2 * SAMPLE_US
        };
        let record = measures
            .cheating
            .entry(self.trick.name().to_owned())
            .or_default();
        record.corrections += u64::from(was_corrected);
        if waited_us >= wait_us {
            record.distance_m += (feet - from).with_y(0.0).length();
            record.seconds += waited_us as f64 / 1e6;
            self.sample = Some((now_us, feet));
        }
    }
}
