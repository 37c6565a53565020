//! Buffers one proxy's poses until the view time reaches them.

use crate::frame::Frame;
use std::collections::VecDeque;
use throng_protocol::{Pose, Stamp};

/// A pose is not held behind one that is this much newer. That bounds the buffer, whatever the
/// hosts' clocks say.
const MAX_SPAN_S: f64 = 1.0;
/// A buffered character that has had to wait runs this much faster, until it is at the view time
/// again.
const CATCH_UP_RATE: f64 = 1.25;
/// A buffered character that is further behind than this skips ahead.
const MAX_BEHIND_US: u64 = 500_000;
/// The weight of the newest sample in the moving average `usual_wait_s`.
const WAIT_WEIGHT: f64 = 0.2;
/// The longest wait that counts. It covers an overloaded zone's two updates a second, and leaves a
/// shot time to arrive within the rewind limit.
const MAX_WAIT_S: f64 = 0.55;

pub(crate) fn seconds_between(earlier: &Pose, later: &Pose) -> f64 {
    later
        .stamp
        .time_us()
        .saturating_sub(earlier.stamp.time_us()) as f64
        / 1e6
}

pub(crate) struct Playback {
    /// The poses from the one being shown up to the newest. It is never empty.
    poses: VecDeque<Pose>,
    /// The time at which a buffered character was last drawn.
    drawn_us: Option<u64>,
    /// The newest pose at the time of `drawn_us`.
    newest: Pose,
    /// The age that the newest pose usually reaches before the next one comes.
    usual_wait_s: Option<f64>,
}

impl Playback {
    pub(crate) fn new(pose: Pose) -> Self {
        Self {
            poses: VecDeque::from([pose]),
            drawn_us: None,
            newest: pose,
            usual_wait_s: None,
        }
    }

    pub(crate) fn push(&mut self, pose: Pose) {
        // A character that has been drawn standing starts to move from the time last drawn, and not
        // from the time of its last pose.
        if let Some(last) = self.poses.back_mut().filter(|last| last.is_at_rest())
            && let Some(drawn_us) = self.drawn_us
        {
            last.stamp = last.stamp.max(Stamp::at(drawn_us)).min(pose.stamp);
        }
        self.poses.pop_back_if(|last| last.stamp == pose.stamp);
        self.poses.push_back(pose);
        while self
            .poses
            .get(1)
            .is_some_and(|second| seconds_between(second, &pose) > MAX_SPAN_S)
        {
            self.poses.pop_front();
        }
    }

    /// The last pose up to `time_us`, or the first if all are later. Those before it are dropped.
    pub(crate) fn seek(&mut self, time_us: u64) -> Pose {
        while self
            .poses
            .get(1)
            .is_some_and(|second| second.stamp.time_us() <= time_us)
        {
            self.poses.pop_front();
        }
        self.poses[0]
    }

    /// Advances a buffered character. Returns the poses before and after the drawn time, and the
    /// fraction of the way from the first to the second.
    pub(crate) fn advance(&mut self, frame: &Frame) -> (Pose, Pose, f64) {
        self.measure_wait(frame.arrival_time_us);
        let mut time_us = frame.view_time_us;
        if !self.newest.is_at_rest() {
            time_us = time_us.min(self.newest.stamp.time_us());
        }
        if let Some(drawn_us) = self.drawn_us {
            time_us =
                time_us.min(drawn_us.saturating_add((frame.step_s * CATCH_UP_RATE * 1e6) as u64));
        }
        time_us = time_us.max(frame.view_time_us.saturating_sub(MAX_BEHIND_US));
        self.drawn_us = Some(time_us);

        let from = self.seek(time_us);
        let Some(&to) = self.poses.get(1) else {
            return (from, from, 1.0);
        };
        let past_s = time_us.saturating_sub(from.stamp.time_us()) as f64 / 1e6;
        (from, to, past_s / seconds_between(&from, &to))
    }

    fn measure_wait(&mut self, arrival_time_us: u64) {
        let last = self.newest;
        self.newest = self.poses[self.poses.len() - 1];
        if last.stamp != self.newest.stamp && !last.is_at_rest() {
            let wait_s =
                (arrival_time_us.saturating_sub(last.stamp.time_us()) as f64 / 1e6).min(MAX_WAIT_S);
            let usual_s = self.usual_wait_s.get_or_insert(wait_s);
            *usual_s += (wait_s - *usual_s) * WAIT_WEIGHT;
        }
    }

    /// How far the view time must trail the arriving snapshots, for the next pose usually to come
    /// in time.
    pub(crate) fn wait_s(&self) -> f64 {
        self.usual_wait_s
            .filter(|_| !self.newest.is_at_rest())
            .unwrap_or(0.0)
    }
}
