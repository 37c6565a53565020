//! Keeps the view time: the world time at which other characters are drawn, and to which a shot is
//! rewound.

use crate::{Smoothing, SmoothingMode};

/// Extrapolated characters are drawn this far behind the arriving snapshots, which is about the age
/// of another zone's pose in a snapshot. A shorter delay needs more guessing, and overshoots turns
/// further.
const EXTRAPOLATED_DELAY_S: f64 = 0.03;
/// The wait for a buffered character's next pose is at least a tick.
const MIN_WAIT_S: f64 = 0.05;
/// The wait that is assumed at first, which is that of a distant character.
const FIRST_WAIT_S: f64 = 0.25;
/// The clock follows the arrival of snapshots over this long, which evens out their jitter.
const FOLLOW_S: f64 = 1.0;
/// One late snapshot counts as an error of at most this.
const MAX_PULL_US: i64 = 150_000;
/// The clock jumps to correct a larger error than this.
const SNAP_US: u64 = 500_000;
/// The delay follows what is wanted over this long.
const DELAY_FOLLOW_S: f64 = 0.5;
/// How fast the delay may change, in seconds a second. It grows fast, since a character stops when
/// its buffer runs dry.
const MAX_DELAY_GROWTH: f64 = 0.25;
const MAX_DELAY_DECLINE: f64 = 0.05;

/// Both offsets are world time minus local time.
#[derive(Default)]
pub(crate) struct ViewClock {
    newest_offset_us: i64,
    offset_us: i64,
    /// None before the first frame.
    delay_s: Option<f64>,
    arrival_time_us: u64,
}

impl ViewClock {
    /// Notes the arrival of a snapshot that was made at `world_us`.
    pub(crate) fn observe(&mut self, now_us: u64, world_us: u64) {
        self.newest_offset_us = world_us.wrapping_sub(now_us).cast_signed();
    }

    /// `longest_wait_s` is the age that a buffered character's newest pose usually reaches before
    /// the next one comes.
    pub(crate) fn advance(
        &mut self,
        now_us: u64,
        step_s: f64,
        smoothing: &Smoothing,
        longest_wait_s: f64,
    ) {
        let error_us = self.newest_offset_us.saturating_sub(self.offset_us);
        if error_us.unsigned_abs() > SNAP_US {
            self.offset_us = self.newest_offset_us;
        } else {
            let pull_us = error_us.clamp(-MAX_PULL_US, MAX_PULL_US) as f64;
            self.offset_us += (pull_us * (step_s / FOLLOW_S).min(1.0)) as i64;
        }
        self.arrival_time_us = now_us.saturating_add_signed(self.offset_us);

        let delay_for = |wait_s: f64| match smoothing.mode {
            SmoothingMode::Buffered => wait_s.max(MIN_WAIT_S) + smoothing.buffer_s.max(0.0),
            _ => EXTRAPOLATED_DELAY_S,
        };
        let delay_s = self.delay_s.get_or_insert(delay_for(FIRST_WAIT_S));
        let rate = (delay_for(longest_wait_s) - *delay_s) / DELAY_FOLLOW_S;
        *delay_s += rate.clamp(-MAX_DELAY_DECLINE, MAX_DELAY_GROWTH) * step_s.min(DELAY_FOLLOW_S);
    }

    /// The time of the snapshots that are arriving in this frame.
    pub(crate) fn arrival_time_us(&self) -> u64 {
        self.arrival_time_us
    }

    /// None before the first frame.
    pub(crate) fn view_time_us(&self) -> Option<u64> {
        Some(
            self.arrival_time_us
                .saturating_sub((self.delay_s? * 1e6) as u64),
        )
    }
}
