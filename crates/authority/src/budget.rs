//! The time that a client may still simulate: filled by the server's clock, spent by the client's moves.

use throng_movement::Network;
use throng_protocol::MIN_MOVE_US;
use throng_rpc::stored;

/// More than an owner keeps of unanswered moves.
const MAX_CREDIT_US: u64 = 5_000_000;
/// Credit is for the moves that were held up, and cannot be saved for later.
const CREDIT_LIFE_US: u64 = 2_000_000;
/// Time between connections is excused up to this much, and earned again at one part in so many of play.
/// Otherwise a client could hang in the air by resuming again and again.
const MAX_ABSENCE_US: u64 = 12_000_000;
const PLAY_PER_ABSENCE: u64 = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Budget {
    balance_us: u32,
    /// The session time up to which it has been filled: that of the last move, or the last forced update.
    filled_to_us: u64,
    /// Time for which the cluster itself held the character, and the session time at which that lapses.
    credit_us: u32,
    credit_until_us: u64,
    /// Excused time between connections that play has not yet made up for.
    absent_us: u64,
}

impl Budget {
    pub(crate) fn full(network: &Network) -> Self {
        Self {
            balance_us: network.budget_burst_us,
            filled_to_us: 0,
            credit_us: 0,
            credit_until_us: 0,
            absent_us: 0,
        }
    }

    pub(crate) fn store(&self) -> stored::Budget {
        let Self {
            balance_us,
            filled_to_us,
            credit_us,
            credit_until_us,
            absent_us,
        } = *self;
        stored::Budget {
            balance_us,
            filled_to_us,
            credit_us,
            credit_until_us,
            absent_us,
        }
    }

    pub(crate) fn load(budget: stored::Budget) -> Self {
        let stored::Budget {
            balance_us,
            filled_to_us,
            credit_us,
            credit_until_us,
            absent_us,
        } = budget;
        Self {
            balance_us,
            filled_to_us,
            credit_us,
            credit_until_us,
            absent_us,
        }
    }

    /// Makes good the `held_us` before `at_us`, in which the cluster could take no moves.
    pub(crate) fn credit(&mut self, at_us: u64, held_us: u64) {
        self.credit_us = (u64::from(self.credit_us) + held_us).min(MAX_CREDIT_US) as u32;
        self.credit_until_us = at_us + CREDIT_LIFE_US;
        self.filled_to_us += held_us.min(self.idle_us(at_us));
    }

    pub(crate) fn filled_to_us(&self) -> u64 {
        self.filled_to_us
    }

    /// Starts the session time again at zero, `absent_us` after the last input. Returns how much of that is not excused.
    pub(crate) fn restart(&mut self, absent_us: u64) -> u64 {
        let excused_us = absent_us.min(MAX_ABSENCE_US.saturating_sub(self.absent_us));
        (self.filled_to_us, self.absent_us) = (0, self.absent_us + excused_us);
        self.credit(0, excused_us);
        absent_us - excused_us
    }

    pub(crate) fn idle_us(&self, at_us: u64) -> u64 {
        at_us.saturating_sub(self.filled_to_us)
    }

    /// Fills it up to `at_us`, less `spent_us` that the authority simulated by itself meanwhile.
    /// Returns what did not fit.
    pub(crate) fn fill(&mut self, network: &Network, at_us: u64, spent_us: u64) -> u64 {
        if at_us > self.credit_until_us {
            self.credit_us = 0;
        }
        self.absent_us = self
            .absent_us
            .saturating_sub(self.idle_us(at_us) / PLAY_PER_ABSENCE);
        let earned_us = (self.idle_us(at_us) as f64 * (1.0 + network.budget_drift)) as u64;
        let balance_us = u64::from(self.balance_us)
            .saturating_add(earned_us)
            .saturating_sub(spent_us);
        self.balance_us = balance_us.min(network.budget_burst_us.into()) as u32;
        self.filled_to_us = self.filled_to_us.max(at_us);
        balance_us - u64::from(self.balance_us)
    }

    /// Returns how much of `wanted_us` may be simulated. The least charge bounds the moves per second.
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
}
