//! Measures a connection's round trip and packet loss.

/// A connection's round trip and loss, as measured by a ping.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quality {
    pub round_trip_us: u32,
    /// The share of the peer's packets that did not arrive, since the ping before.
    pub loss: f32,
}

#[derive(Default)]
pub(crate) struct QualityMeter {
    /// The sequence number after which counting began, and the highest since.
    sequences: Option<(u64, u64)>,
    arrived: u64,
    /// The stamp of the ping that has no answer yet.
    awaited: Option<u32>,
}

impl QualityMeter {
    /// Counts a packet that has arrived.
    pub(crate) fn count(&mut self, sequence: u64) {
        let (_, highest) = self
            .sequences
            .get_or_insert((sequence.saturating_sub(1), sequence));
        *highest = sequence.max(*highest);
        self.arrived += 1;
    }

    /// Starts a measurement, and returns the stamp that the pong must echo.
    pub(crate) fn ping(&mut self, now_us: u64) -> u32 {
        let stamp = now_us as u32;
        self.awaited = Some(stamp);
        stamp
    }

    /// A stamp whose pong ends no measurement, since it is over half an hour from any ping's.
    pub(crate) fn unawaited_stamp(now_us: u64) -> u32 {
        (now_us as u32).wrapping_add(1 << 31)
    }

    /// Ends the measurement. None unless `stamp` is that of the last ping.
    pub(crate) fn pong(&mut self, now_us: u64, stamp: u32) -> Option<Quality> {
        self.awaited.take_if(|awaited| *awaited == stamp)?;
        let (from, highest) = self.sequences.as_mut()?;
        let sent = (*highest - *from).max(1);
        let loss = sent.saturating_sub(self.arrived) as f32 / sent as f32;
        *from = *highest;
        self.arrived = 0;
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
        let mut meter = QualityMeter::default();
        for sequence in (101..=200).filter(|sequence| sequence % 4 != 2) {
            meter.count(sequence);
        }
        let stamp = meter.ping(u64::from(u32::MAX) - 10);
        assert_eq!(meter.pong(0, stamp - 1), None);
        assert_eq!(
            meter.pong(1 << 32, stamp),
            Some(Quality {
                round_trip_us: 11,
                loss: 0.25
            })
        );
        assert_eq!(meter.pong(1 << 32, stamp), None);
        meter.count(201);
        let stamp = meter.ping(0);
        assert_eq!(
            meter.pong(5, stamp),
            Some(Quality {
                round_trip_us: 5,
                loss: 0.0
            })
        );
    }
}
