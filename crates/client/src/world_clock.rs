//! Estimates the world time at which the owner is simulated, from the snapshots that are arriving.

/// How much each snapshot may pull the estimate back. A late snapshot says little about the clock,
/// so this is only enough to follow drift.
const MAX_RETREAT_US: i64 = 200;
/// Smaller errors are left alone, which keeps the offset out of most packets.
const TOLERANCE_US: i64 = 10_000;
/// The clock jumps to correct a larger error than this.
const SNAP_US: i64 = 500_000;
/// The clock runs at most one part in this many fast or slow.
const SLEW_DIVISOR: u64 = 20;

/// Both offsets are world time minus local time.
#[derive(Default)]
pub(crate) struct WorldClock {
    measured_offset_us: i64,
    offset_us: i64,
    read_at_us: u64,
}

impl WorldClock {
    /// `is_new_source` discards what was learnt from another zone's clock.
    pub(crate) fn observe(&mut self, now_us: u64, world_us: u64, is_new_source: bool) {
        let sample_us = world_us.wrapping_sub(now_us).cast_signed();
        let floor_us = if is_new_source {
            i64::MIN
        } else {
            self.measured_offset_us.saturating_sub(MAX_RETREAT_US)
        };
        self.measured_offset_us = sample_us.max(floor_us);
    }

    pub(crate) fn read(&mut self, now_us: u64) -> u64 {
        let error_us = self.measured_offset_us.saturating_sub(self.offset_us);
        if !(-SNAP_US..=SNAP_US).contains(&error_us) {
            self.offset_us = self.measured_offset_us;
        } else if error_us.abs() > TOLERANCE_US {
            let limit_us = (now_us.saturating_sub(self.read_at_us) / SLEW_DIVISOR).cast_signed();
            self.offset_us += error_us.clamp(-limit_us, limit_us);
        }
        self.read_at_us = now_us;
        now_us.saturating_add_signed(self.offset_us)
    }
}
