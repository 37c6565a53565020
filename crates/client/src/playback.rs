//! Buffered interpolation: a clock that trails one character's snapshots, and the two that it lies between.

use std::collections::VecDeque;
use throng_protocol::Pose;

/// The clock never trails by more than this, which bounds the buffer.
const MAX_LAG_S: f64 = 1.0;
/// An error in the lag is made good over this long, by running at most a quarter fast or slow.
const CATCH_UP_S: f64 = 1.0;
const MAX_RATE_CHANGE: f64 = 0.25;
/// The weight of the newest gap in the usual one.
const GAP_WEIGHT: f64 = 0.2;

pub(crate) fn seconds_between(earlier: &Pose, later: &Pose) -> f64 {
    later.stamp.time_us().saturating_sub(earlier.stamp.time_us()) as f64 / 1e6
}

#[derive(Default)]
pub(crate) struct Playback {
    /// From the one before the clock up to the newest.
    poses: VecDeque<Pose>,
    /// Behind the newest.
    lag_s: f64,
    usual_gap_s: f64,
    haste: f64,
}

impl Playback {
    pub(crate) fn push(&mut self, pose: Pose, buffer_s: f64) {
        let gap_s = self.poses.back().map_or(0.0, |newest| seconds_between(newest, &pose));
        self.poses.pop_back_if(|newest| newest.stamp == pose.stamp);
        self.poses.push_back(pose);
        self.lag_s = (self.lag_s + gap_s).min(MAX_LAG_S);
        self.usual_gap_s += (gap_s.min(MAX_LAG_S) - self.usual_gap_s) * GAP_WEIGHT;
        self.haste = ((self.lag_s - self.usual_gap_s - buffer_s) / CATCH_UP_S).clamp(-MAX_RATE_CHANGE, MAX_RATE_CHANGE);
        self.advance(0.0);
    }

    /// Returns the poses before and after the clock, and how far it is from the first to the second.
    pub(crate) fn advance(&mut self, step_s: f64) -> Option<(Pose, Pose, f64)> {
        let newest = *self.poses.back()?;
        self.lag_s = (self.lag_s - step_s * (1.0 + self.haste)).max(0.0);
        while self.poses.get(1).is_some_and(|second| seconds_between(second, &newest) >= self.lag_s) {
            self.poses.pop_front();
        }
        let (from, to) = (self.poses[0], *self.poses.get(1).unwrap_or(&newest));
        let past_s = seconds_between(&from, &newest) - self.lag_s;
        Some((from, to, if from == to { 1.0 } else { past_s / seconds_between(&from, &to) }))
    }
}
