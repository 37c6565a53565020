//! A [`Budget`] is the time that a client may still simulate. Session time fills it and the
//! client's moves spend it, so a fast clock gains nothing.

use crate::time::{from_us, to_us};
use throng_domain::{Duration, micros};
use throng_movement::Network;
use throng_protocol::MIN_MOVE_US;

/// This is more than an owner keeps of unanswered moves.
const MAX_CREDIT: Duration = Duration::from_secs(5);
/// Credit is for the moves that were held up, and cannot be saved for later.
const CREDIT_LIFE: Duration = Duration::from_secs(2);
/// Time between connections is excused up to this much. Without a limit, a client could hang in the
/// air by resuming again and again.
const MAX_ABSENCE: Duration = Duration::from_secs(12);
/// So many seconds of play earn back one second of excused absence.
const PLAY_PER_ABSENCE: u64 = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Budget {
    /// How far the move clock may still advance, apart from credit.
    pub(crate) balance_us: u32,
    /// The session time of the last move or forced update, up to which the budget has been filled.
    pub(crate) filled_to: Duration,
    /// Extra time on the move clock, for a stall that was the cluster's fault.
    pub(crate) credit_us: u32,
    /// The session time at which the credit lapses.
    pub(crate) credit_until: Duration,
    /// Excused time between connections that play has not yet earned back.
    pub(crate) absence: Duration,
}

impl Budget {
    pub(crate) fn full(network: &Network) -> Self {
        Self {
            balance_us: network.budget_burst_us,
            filled_to: Duration::ZERO,
            credit_us: 0,
            credit_until: Duration::ZERO,
            absence: Duration::ZERO,
        }
    }

    /// The time since the last move or forced update.
    pub(crate) fn idle_time(&self, session_time: Duration) -> Duration {
        session_time.saturating_sub(self.filled_to)
    }

    /// Fills the budget up to `session_time`, less the time that forced updates have `spent`
    /// meanwhile. Returns the time that did not fit.
    pub(crate) fn fill(
        &mut self,
        network: &Network,
        session_time: Duration,
        spent: Duration,
    ) -> Duration {
        if session_time > self.credit_until {
            self.credit_us = 0;
        }
        let idle_us = micros(self.idle_time(session_time));
        let earned_back = Duration::from_micros(idle_us / PLAY_PER_ABSENCE);
        self.absence = self.absence.saturating_sub(earned_back);
        let earned_us = (idle_us as f64 * (1.0 + network.budget_drift)) as u64;
        let uncapped_us = u64::from(self.balance_us)
            .saturating_add(earned_us)
            .saturating_sub(micros(spent));
        self.balance_us = uncapped_us.min(network.budget_burst_us.into()) as u32;
        self.filled_to = self.filled_to.max(session_time);
        Duration::from_micros(uncapped_us - u64::from(self.balance_us))
    }

    /// Returns how much of `wanted_us` may be simulated. Every move costs at least `MIN_MOVE_US`,
    /// which bounds the moves per second.
    pub(crate) fn spend(&mut self, wanted_us: u32) -> u32 {
        let available_us = self.balance_us + self.credit_us;
        if available_us < MIN_MOVE_US {
            return 0;
        }
        let granted_us = wanted_us.min(available_us);
        let charge_us = granted_us.max(MIN_MOVE_US);
        self.balance_us -= charge_us.saturating_sub(self.credit_us);
        self.credit_us = self.credit_us.saturating_sub(charge_us);
        granted_us
    }

    /// Makes good a `stall` that ended at `session_time`, in which the cluster could take no moves.
    pub(crate) fn credit(&mut self, session_time: Duration, stall: Duration) {
        self.credit_us = to_us((from_us(self.credit_us) + stall).min(MAX_CREDIT));
        self.credit_until = session_time + CREDIT_LIFE;
        self.filled_to += stall.min(self.idle_time(session_time));
    }

    /// Starts session time again at zero, after an `absence` since the last input. Returns how much
    /// of the absence is not excused.
    pub(crate) fn restart(&mut self, absence: Duration) -> Duration {
        let excused = absence.min(MAX_ABSENCE.saturating_sub(self.absence));
        self.filled_to = Duration::ZERO;
        self.absence += excused;
        self.credit(Duration::ZERO, excused);
        absence - excused
    }
}
