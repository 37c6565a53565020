//! Decides when one session's record is saved as a checkpoint.

use throng_domain::{Duration, Epoch, Record, WorldTime};

const PLAYER_INTERVAL: Duration = Duration::from_secs(1);
const NPC_INTERVAL: Duration = Duration::from_secs(10);
/// An unchanged character is still saved this often, which keeps its session listed and repairs a
/// record that the store has lost.
const RESTING_INTERVAL: Duration = Duration::from_secs(10);

/// A record's clocks always run on. These parts of it show whether anything has happened.
#[derive(Clone, Copy, PartialEq)]
struct Progress {
    epoch: Epoch,
    /// Counts commands and events.
    report_count: u64,
    feet: Option<[f64; 3]>,
}

pub(super) struct CheckpointTimer {
    interval: Duration,
    due_at: WorldTime,
    /// What the last checkpoints had, the newest first. A record may be a little older than its
    /// `feet`, so only two alike show that the saved one is current.
    saved: [Option<Progress>; 2],
    saved_at: WorldTime,
}

impl CheckpointTimer {
    pub(super) fn new(is_npc: bool) -> Self {
        Self {
            interval: if is_npc {
                NPC_INTERVAL
            } else {
                PLAYER_INTERVAL
            },
            due_at: WorldTime::ZERO,
            saved: [None; 2],
            saved_at: WorldTime::ZERO,
        }
    }

    pub(super) fn is_due(&self, now: WorldTime) -> bool {
        now >= self.due_at
    }

    /// Returns whether to save `record` now.
    pub(super) fn poll(&mut self, now: WorldTime, record: &Record, feet: Option<[f64; 3]>) -> bool {
        if !self.is_due(now) {
            return false;
        }
        self.due_at = now + self.interval;
        let progress = Some(Progress {
            epoch: record.epoch,
            report_count: record.report_count,
            feet,
        });
        if self.saved == [progress; 2] && now < self.saved_at + RESTING_INTERVAL {
            return false;
        }
        self.saved = [progress, self.saved[0]];
        self.saved_at = now;
        true
    }

    pub(super) fn expedite(&mut self) {
        self.due_at = WorldTime::ZERO;
    }

    /// Has the next checkpoint saved even if nothing has changed.
    pub(super) fn forget(&mut self) {
        self.saved[1] = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_player_is_saved_each_second_while_it_moves_and_every_tenth_once_it_rests() {
        let mut timer = CheckpointTimer::new(false);
        let saved_s = (0..30).filter(|&second| {
            let feet = [second.min(3) as f64, 0.0, 0.0];
            let now = WorldTime::from_unix_secs(second);
            timer.poll(now, &Record::default(), Some(feet))
        });
        assert_eq!(saved_s.collect::<Vec<_>>(), [0, 1, 2, 3, 4, 14, 24]);
    }

    #[test]
    fn a_resting_npc_is_saved_every_ten_seconds() {
        let mut timer = CheckpointTimer::new(true);
        let saved_s = (0..45).filter(|&second| {
            let now = WorldTime::from_unix_secs(second);
            timer.poll(now, &Record::default(), Some([0.0; 3]))
        });
        assert_eq!(saved_s.collect::<Vec<_>>(), [0, 10, 20, 30, 40]);
    }
}
