//! How good the way to a peer is.

/// Measured by a ping.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quality {
    pub round_trip_us: u32,
    /// The share of the peer's packets that did not arrive, since the ping before.
    pub loss: f32,
}

#[derive(Default)]
pub(crate) struct Gauge {
    /// The sequence number after which counting began, and the highest since.
    sequences: Option<(u64, u64)>,
    arrived: u64,
    /// The stamp of the ping that has no answer yet.
    awaited: Option<u32>,
}

impl Gauge {
    pub(crate) fn count(&mut self, sequence: u64) {
        let (_, highest) = self
            .sequences
            .get_or_insert((sequence.saturating_sub(1), sequence));
        (*highest, self.arrived) = (sequence.max(*highest), self.arrived + 1);
    }

    pub(crate) fn ping(&mut self, now_us: u64) -> u32 {
        *self.awaited.insert(now_us as u32)
    }

    /// None unless `stamp` is that of the last ping.
    pub(crate) fn pong(&mut self, now_us: u64, stamp: u32) -> Option<Quality> {
        self.awaited.take_if(|awaited| *awaited == stamp)?;
        let (from, highest) = self.sequences.as_mut()?;
        let sent = (*highest - std::mem::replace(from, *highest)).max(1);
        let loss = sent.saturating_sub(std::mem::take(&mut self.arrived)) as f32 / sent as f32;
        Some(Quality {
            round_trip_us: (now_us as u32).wrapping_sub(stamp),
            loss,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pong_gives_the_round_trip_and_the_loss_since_the_one_before() {
        let mut gauge = Gauge::default();
        (101..=200)
            .filter(|sequence| sequence % 4 != 2)
            .for_each(|sequence| gauge.count(sequence));
        let stamp = gauge.ping(u64::from(u32::MAX) - 10);
        assert_eq!(gauge.pong(0, stamp - 1), None);
        assert_eq!(
            gauge.pong(1 << 32, stamp),
            Some(Quality {
                round_trip_us: 11,
                loss: 0.25
            })
        );
        assert_eq!(gauge.pong(1 << 32, stamp), None);
        gauge.count(201);
        let stamp = gauge.ping(0);
        assert_eq!(
            gauge.pong(5, stamp),
            Some(Quality {
                round_trip_us: 5,
                loss: 0.0
            })
        );
    }
}
