//! Gives a player's poses their time stamps, by mapping the client's move clock onto world time.
//!
//! The time of the tick would not do: a tick applies whichever moves have arrived, so a steady
//! runner would seem to stutter by up to a send interval. Nor would the world time in the moves: it
//! trails the zone's by the client's round trip, which others would have to extrapolate over.

use throng_domain::{Duration, WorldTime};
use throng_movement::{State, Vec3};

/// The mean error is taken over about this many poses.
const MEAN_POSES: i32 = 16;
/// In steady motion the offset is left alone until the mean error is this large, since a change
/// shows as a jump.
const MAX_STEADY_ERROR_US: i32 = 50_000;
/// A larger error in one pose starts the mean afresh. This also bounds what a client gains by
/// lying about its clock.
const MAX_ERROR_US: u32 = 150_000;
/// A record's stamp that is farther ahead comes from a wrong clock, and would hold the stamps
/// still for too long.
const MAX_INHERITED_LEAD: Duration = Duration::from_secs(10);
const STEADY_VELOCITY_CHANGE_M_S: f64 = 0.01;

pub(crate) struct PoseClock {
    /// World time less the move clock, both cut to 32 bits.
    offset_us: u32,
    /// By how much stamps have lately trailed their ticks.
    mean_error_us: i32,
    /// How many poses that mean is over.
    poses: i32,
    /// The move clock and the state's time at the last pose, if there has been one.
    last_move: Option<(Option<u32>, u64)>,
    last_velocity: Vec3,
    last_stamp: WorldTime,
}

impl PoseClock {
    /// Continues from the last zone's `last_stamp`, so that a handoff changes no stamp. Clients
    /// would ignore the earlier ones that a host with a slow clock would otherwise give.
    pub(crate) fn new(
        now: WorldTime,
        last_stamp: WorldTime,
        move_clock_us: Option<u32>,
        state: &State,
    ) -> Self {
        let is_plausible = last_stamp <= now + MAX_INHERITED_LEAD;
        Self {
            offset_us: (last_stamp.as_micros() as u32).wrapping_sub(move_clock_us.unwrap_or(0)),
            mean_error_us: 0,
            poses: MEAN_POSES,
            last_move: None,
            last_velocity: state.velocity,
            last_stamp: if is_plausible { last_stamp } else { now },
        }
    }

    pub(crate) fn last_stamp(&self) -> WorldTime {
        self.last_stamp
    }

    /// The world time at which to show `state`, which is published at `now`. It never goes back.
    pub(crate) fn stamp(
        &mut self,
        now: WorldTime,
        move_clock_us: Option<u32>,
        state: &State,
    ) -> WorldTime {
        let this_move = Some((move_clock_us, state.time_us));
        if self.last_move == this_move {
            return self.last_stamp;
        }
        let has_same_velocity =
            state.velocity.distance(self.last_velocity) < STEADY_VELOCITY_CHANGE_M_S;
        let is_steady = has_same_velocity && state.velocity != Vec3::ZERO;
        let now_us = now.as_micros();
        let error_us = match move_clock_us {
            Some(clock_us) => self.follow(now_us, clock_us, is_steady),
            None => 0,
        };
        let stamp = WorldTime::from_micros(now_us.saturating_add_signed(-i64::from(error_us)));
        self.last_move = this_move;
        self.last_velocity = state.velocity;
        self.advance_to(stamp)
    }

    /// Returns `stamp`, or the last one if that is later. An NPC's stamps need only this.
    pub(crate) fn advance_to(&mut self, stamp: WorldTime) -> WorldTime {
        self.last_stamp = self.last_stamp.max(stamp);
        self.last_stamp
    }

    /// Adjusts the offset, and returns by how much the pose's time then trails `now_us`.
    fn follow(&mut self, now_us: u64, move_clock_us: u32, is_steady: bool) -> i32 {
        let exact_offset_us = (now_us as u32).wrapping_sub(move_clock_us);
        let error_us = exact_offset_us.wrapping_sub(self.offset_us).cast_signed();
        if error_us.unsigned_abs() > MAX_ERROR_US {
            self.offset_us = exact_offset_us;
            self.mean_error_us = 0;
            self.poses = 1;
            return 0;
        }
        self.poses = MEAN_POSES.min(self.poses + 1);
        self.mean_error_us += (error_us - self.mean_error_us) / self.poses;
        if is_steady && self.mean_error_us.abs() <= MAX_STEADY_ERROR_US {
            return error_us;
        }
        let change_us = std::mem::take(&mut self.mean_error_us);
        self.offset_us = self.offset_us.wrapping_add_signed(change_us);
        error_us - change_us
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START_US: u64 = 1_800_000_000_000_000;
    const TICK_US: u64 = 50_000;

    fn new_clock(now_us: u64, last_us: u64, move_clock_us: Option<u32>) -> PoseClock {
        let [now, last_stamp] = [now_us, last_us].map(WorldTime::from_micros);
        PoseClock::new(now, last_stamp, move_clock_us, &runner())
    }

    fn stamp_us(clock: &mut PoseClock, now_us: u64, move_clock_us: Option<u32>) -> u64 {
        let now = WorldTime::from_micros(now_us);
        clock.stamp(now, move_clock_us, &runner()).as_micros()
    }

    fn runner() -> State {
        let mut state = State::default();
        state.velocity = Vec3::X * 12.0;
        state
    }

    /// Starts near its wrap.
    fn move_clock_us(elapsed_us: u64) -> Option<u32> {
        Some((u32::MAX - 500_000).wrapping_add(elapsed_us as u32))
    }

    #[test]
    fn a_steady_runner_keeps_one_offset_through_jitter_and_a_handoff() {
        let mut clock = new_clock(START_US, 0, None);
        for tick in 0..100 {
            let now_us = START_US + tick * TICK_US;
            let moved_us = tick * TICK_US - tick % 3 * 15_000;
            let time_us = stamp_us(&mut clock, now_us, move_clock_us(moved_us));
            assert_eq!(time_us, START_US + moved_us);
            if tick == 50 {
                clock = new_clock(now_us, time_us, move_clock_us(moved_us));
            }
        }
    }

    #[test]
    fn stamps_wait_for_a_host_whose_clock_is_behind_but_not_for_a_wrong_one() {
        for (lead_us, expected_us) in [(2_000_000, START_US + 2_000_000), (3_600_000_000, START_US)]
        {
            let mut clock = new_clock(START_US, START_US + lead_us, move_clock_us(0));
            assert_eq!(
                stamp_us(&mut clock, START_US, move_clock_us(TICK_US)),
                expected_us
            );
        }
    }

    #[test]
    fn a_pose_keeps_its_stamp_until_the_next_move() {
        let mut clock = new_clock(START_US, 0, None);
        for tick in 0..10 {
            assert_eq!(
                stamp_us(&mut clock, START_US + tick * TICK_US, move_clock_us(0)),
                START_US
            );
        }
    }

    #[test]
    fn stamps_stay_near_their_ticks_whatever_the_rate_of_the_move_clock() {
        for percent in [1, 50, 99, 101, 200, 5000] {
            let mut clock = new_clock(START_US, 0, None);
            for tick in 0..1000 {
                let now_us = START_US + tick * TICK_US;
                let time_us = stamp_us(
                    &mut clock,
                    now_us,
                    move_clock_us(tick * TICK_US * percent / 100),
                );
                assert!(
                    time_us.abs_diff(now_us) <= MAX_ERROR_US.into(),
                    "at {percent}% and tick {tick}"
                );
            }
        }
    }
}
