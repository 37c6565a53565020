//! The timers say when the gateway's periodic work is due, and detect that it has stalled.

use std::ops::Range;
use throng_domain::{Duration, WorldTime, micros};

/// The socket is read this often. Waking for each datagram would cost more than handling it.
pub const TURN_INTERVAL: Duration = Duration::from_millis(10);
/// Between these numbers of clients, turns are this far apart. With fewer, the wake-ups cost too
/// little to matter. With more, a socket's usual buffer would overflow.
const SLOW_TURN_INTERVAL: Duration = Duration::from_millis(25);
const CLIENTS_FOR_SLOW_TURNS: Range<usize> = 100..600;
/// A handshake or a download takes many turns, so they stay fast for this long after each of its
/// datagrams.
const EXCHANGE_TIME: Duration = Duration::from_millis(100);
/// A gateway with no session is idle once no datagram has come for this long.
const IDLE_AFTER: Duration = Duration::from_secs(1);
/// An idle gateway takes a turn this often, and whenever something arrives.
const IDLE_TURN_INTERVAL: Duration = Duration::from_millis(250);
/// How long a zone host or a director may take to accept a stream.
pub const STREAM_OPEN_TIMEOUT: Duration = Duration::from_secs(3);
/// The pause before a broken stream is opened again.
pub const STREAM_REOPEN_DELAY: Duration = Duration::from_millis(250);
/// Every connection and every session is checked this often.
pub(crate) const UPKEEP_INTERVAL: Duration = Duration::from_millis(50);
const CLEANUP_INTERVAL: Duration = Duration::from_secs(1);
/// A gap this long between calls means that the gateway itself stood still.
const MIN_STALL: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Timers {
    called_at: Option<WorldTime>,
    upkeep_at: WorldTime,
    /// Upkeep may be brought forward as far as this.
    earliest_upkeep_at: WorldTime,
    idle_at: WorldTime,
    fast_until: WorldTime,
    /// The gateway is idle, so a long gap before the next call is no stall.
    is_asleep: bool,
    cleanup_at: WorldTime,
}

impl Timers {
    /// Returns the time since the last call, if that is long enough to be a stall.
    pub(crate) fn detect_stall(&mut self, now: WorldTime) -> Option<Duration> {
        let last_call = self.called_at.replace(now)?;
        if std::mem::take(&mut self.is_asleep) {
            self.upkeep_at = now;
            return None;
        }
        if now < last_call + MIN_STALL {
            return None;
        }
        // What clients and hosts sent meanwhile is still on its way in, so timeouts must wait.
        self.upkeep_at = now + 2 * UPKEEP_INTERVAL;
        self.earliest_upkeep_at = self.upkeep_at;
        Some(now - last_call)
    }

    /// Returns whether upkeep is due, and if so schedules the next. The best turn for it is the last
    /// before a tick, since what it sends then leaves at once.
    pub(crate) fn start_upkeep(&mut self, now: WorldTime, is_before_tick: bool) -> bool {
        let is_due = now >= self.upkeep_at || (is_before_tick && now >= self.earliest_upkeep_at);
        if is_due {
            self.upkeep_at = now + UPKEEP_INTERVAL;
            self.earliest_upkeep_at = now + TURN_INTERVAL / 2;
            if is_before_tick {
                // At a high tick rate, not every tick needs one.
                self.earliest_upkeep_at = now + UPKEEP_INTERVAL - TURN_INTERVAL;
            }
        }
        is_due
    }

    pub(crate) fn note_datagram(&mut self, now: WorldTime) {
        self.idle_at = now + IDLE_AFTER;
    }

    pub(crate) fn note_exchange(&mut self, now: WorldTime) {
        self.fast_until = now + EXCHANGE_TIME;
    }

    /// Turns are spaced so that one falls on `send_at`, when a batch must leave for a tick.
    pub(crate) fn next_turn_at(
        &mut self,
        now: WorldTime,
        send_at: Option<WorldTime>,
        has_sessions: bool,
        clients: usize,
    ) -> WorldTime {
        let interval = if CLIENTS_FOR_SLOW_TURNS.contains(&clients) && now >= self.fast_until {
            SLOW_TURN_INTERVAL
        } else {
            TURN_INTERVAL
        };
        match send_at {
            Some(send_at) => {
                let spare_us = micros(send_at - (now + TURN_INTERVAL / 2));
                send_at - interval * (spare_us / micros(interval)) as u32
            }
            None if has_sessions || now < self.idle_at => now + TURN_INTERVAL,
            None => {
                self.is_asleep = true;
                now.next_multiple_of(IDLE_TURN_INTERVAL)
            }
        }
    }

    pub(crate) fn is_asleep(&self) -> bool {
        self.is_asleep
    }

    /// Returns whether cleanup is due, and if so schedules the next.
    pub(crate) fn start_cleanup(&mut self, now: WorldTime) -> bool {
        let is_due = now >= self.cleanup_at;
        if is_due {
            self.cleanup_at = now + CLEANUP_INTERVAL;
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_of_200_ms_is_a_stall_and_puts_upkeep_off_by_100_ms() {
        let at = |ms| WorldTime::ZERO + Duration::from_millis(ms);
        let mut timers = Timers::default();
        assert_eq!(timers.detect_stall(at(1000)), None);
        assert_eq!(timers.detect_stall(at(1199)), None);
        let stall = timers.detect_stall(at(1399));
        assert_eq!(stall, Some(Duration::from_millis(200)));
        let started = [1498, 1499, 1548, 1549].map(|ms| timers.start_upkeep(at(ms), false));
        assert_eq!(started, [false, true, false, true]);
    }

    #[test]
    fn turns_come_every_10_ms_and_one_falls_on_the_moment_to_send() {
        let at = |ms| WorldTime::ZERO + Duration::from_millis(ms);
        let mut timers = Timers::default();
        let next =
            [997, 1007, 1013, 1044].map(|ms| timers.next_turn_at(at(ms), Some(at(1046)), true, 1));
        assert_eq!(next, [1006, 1016, 1026, 1046].map(at));
        assert_eq!(timers.next_turn_at(at(1000), None, false, 0), at(1250));
        let among_500 =
            |timers: &mut Timers| timers.next_turn_at(at(997), Some(at(1046)), true, 500);
        assert_eq!(among_500(&mut timers), at(1046 - 25));
        timers.note_exchange(at(997));
        assert_eq!(among_500(&mut timers), at(1006));
    }
}
