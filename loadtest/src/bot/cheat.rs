//! Cheating bots try to move 50% too fast, and measure how fast the authority lets them go.

use crate::stats::counters::{FALSE_POSITION, FAST_CLOCK, HONEST, Measurements};
use throng_client::{Client, Vec3};

const ADVANTAGE: f64 = 0.5;
/// Long enough for a cheat to have been corrected, and short enough to follow its turns.
const SAMPLE_US: u64 = 600_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CheatKind {
    /// The control group, which is measured in the same way.
    Honest,
    FastClock,
    FalsePosition,
}

impl CheatKind {
    pub(crate) fn of(bot: usize) -> Self {
        // Seven has no factor in common with the usual numbers of shards and threads.
        match bot % 7 {
            0 => Self::FastClock,
            1 => Self::FalsePosition,
            _ => Self::Honest,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Honest => HONEST,
            Self::FastClock => FAST_CLOCK,
            Self::FalsePosition => FALSE_POSITION,
        }
    }
}

pub(crate) struct Cheat {
    pub(crate) kind: CheatKind,
    /// When and where the authority last had the bot.
    sample: Option<(u64, Vec3)>,
}

impl Cheat {
    pub(crate) fn new(kind: CheatKind) -> Self {
        Self { kind, sample: None }
    }

    pub(crate) fn clock_us(&self, now_us: u64) -> u64 {
        if self.kind == CheatKind::FastClock {
            (now_us as f64 * (1.0 + ADVANTAGE)) as u64
        } else {
            now_us
        }
    }

    pub(crate) fn before_frame(&self, client: &mut Client, frame_s: f64) {
        if self.kind == CheatKind::FalsePosition
            && let Some(owner) = client.owner()
        {
            let velocity = owner.velocity;
            client.displace(velocity.with_y(0.0) * frame_s * ADVANTAGE);
        }
    }

    /// Samples the bot's speed. A cheater's confirmed position matches the authority's only just
    /// after a correction, or if none comes at all, so a sample waits a while for one.
    pub(crate) fn measure(
        &mut self,
        now_us: u64,
        client: &Client,
        was_corrected: bool,
        measurements: &mut Measurements,
    ) {
        let Some(feet) = client.confirmed_feet() else {
            return;
        };
        let (at_us, from) = *self.sample.get_or_insert((now_us, feet));
        let waited_us = now_us.saturating_sub(at_us);
        let wait_us = if was_corrected || self.kind == CheatKind::Honest {
            SAMPLE_US
        } else {
            2 * SAMPLE_US
        };
        let record = measurements
            .cheating
            .entry(self.kind.name().to_owned())
            .or_default();
        record.corrections += u64::from(was_corrected);
        if waited_us >= wait_us {
            record.distance_m += (feet - from).with_y(0.0).length();
            record.seconds += waited_us as f64 / 1e6;
            self.sample = Some((now_us, feet));
        }
    }
}
