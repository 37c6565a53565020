//! A link simulates the delay and loss between a bot and its gateway.

use crate::parse::unknown;
use rand::{Rng, RngExt};

/// Jitter and loss apply to each direction on its own, so packets also overtake each other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkProfile {
    pub round_trip_us: u64,
    /// Each packet's delay differs from half the round trip by up to this much, either way.
    pub jitter_us: u64,
    /// From 0 to 1.
    pub loss: f64,
}

impl LinkProfile {
    /// How long one packet takes; none if it is lost.
    pub fn delay_us(&self, rng: &mut impl Rng) -> Option<u64> {
        let mean_us = self.round_trip_us / 2;
        // No packet can be early by more than its whole delay, and the mean must hold.
        let jitter_us = self.jitter_us.min(mean_us);
        if rng.random_bool(self.loss) {
            return None;
        }
        Some(rng.random_range(mean_us - jitter_us..=mean_us + jitter_us))
    }
}

/// A profile, plus bursts of loss during which nothing passes in either direction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Link {
    pub profile: LinkProfile,
    /// The mean time between bursts of loss; 0 for none.
    pub burst_every_us: u64,
    pub burst_us: u64,
}

impl Link {
    pub(crate) const PRESETS: [(&str, Self); 4] = [
        ("none", Self::of([0, 0, 0, 0], 0.0)),
        ("fibre", Self::of([10, 1, 0, 0], 0.0)),
        ("wifi", Self::of([30, 10, 10_000, 60], 0.005)),
        ("mobile", Self::of([80, 25, 15_000, 200], 0.01)),
    ];

    const fn of([round_trip_ms, jitter_ms, burst_every_ms, burst_ms]: [u64; 4], loss: f64) -> Self {
        let profile = LinkProfile {
            round_trip_us: round_trip_ms * 1000,
            jitter_us: jitter_ms * 1000,
            loss,
        };
        Self {
            profile,
            burst_every_us: burst_every_ms * 1000,
            burst_us: burst_ms * 1000,
        }
    }

    /// Looks up a preset, such as `wifi`.
    pub fn named(name: &str) -> Result<Self, String> {
        let plain = name
            .to_lowercase()
            .replace("fiber", "fibre")
            .replace("wi-fi", "wifi");
        let found = Self::PRESETS
            .iter()
            .find(|(known, _)| *known == plain)
            .map(|&(_, link)| link);
        found.ok_or_else(|| unknown("link", name, Self::PRESETS.map(|(name, _)| name)))
    }

    /// As [`LinkProfile::delay_us`]. `burst_at_us` is when one bot's present or next burst starts,
    /// or 0 at first.
    pub(crate) fn delay_us(
        &self,
        now_us: u64,
        burst_at_us: &mut u64,
        rng: &mut impl Rng,
    ) -> Option<u64> {
        if self.burst_every_us > 0 && (*burst_at_us == 0 || now_us >= *burst_at_us + self.burst_us)
        {
            // The waits between bursts are exponentially distributed.
            let wait_us = -(1.0 - rng.random::<f64>()).ln() * self.burst_every_us as f64;
            *burst_at_us = now_us + 1 + wait_us as u64;
        }
        let delay_us = self.profile.delay_us(rng)?;
        let is_in_burst = self.burst_every_us > 0 && now_us >= *burst_at_us;
        (!is_in_burst).then_some(delay_us)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    #[test]
    fn bursts_lose_runs_of_packets() {
        let link = Link::of([0, 0, 900, 100], 0.0);
        let mut burst_at_us = 0;
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        let lost: Vec<_> = (0..2_000_000)
            .map(|ms| {
                link.delay_us(ms * 1000, &mut burst_at_us, &mut rng)
                    .is_none()
            })
            .collect();
        let runs: Vec<_> = lost
            .chunk_by(|a, b| a == b)
            .filter(|run| run[0])
            .map(<[_]>::len)
            .collect();
        assert!((1850..2150).contains(&runs.len()) && runs.iter().all(|&length| length <= 100));
        assert!(runs.iter().sum::<usize>() > 99 * runs.len());
    }

    #[test]
    fn delay_and_loss_are_as_asked() {
        let link = LinkProfile {
            round_trip_us: 150_000,
            jitter_us: 30_000,
            loss: 0.05,
        };
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        let delays_us: Vec<_> = (0..100_000)
            .filter_map(|_| link.delay_us(&mut rng))
            .collect();
        assert!((94_700..95_300).contains(&delays_us.len()));
        assert!(
            (74_800..75_200).contains(&(delays_us.iter().sum::<u64>() / delays_us.len() as u64))
        );
        assert!((45_000..45_100).contains(delays_us.iter().min().unwrap()));
        assert!((104_900..=105_000).contains(delays_us.iter().max().unwrap()));
    }
}
