//! The time that a client may still simulate: filled by the server's clock, spent by the client's moves.

use serde::{Deserialize, Serialize};
use throng_movement::Network;
use throng_protocol::MIN_MOVE_US;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    balance_us: u32,
    /// The session time up to which it has been filled: that of the last move, or the last forced update.
    filled_to_us: u64,
}

impl Budget {
    pub(crate) fn full(network: &Network) -> Self {
        Self { balance_us: network.budget_burst_us, filled_to_us: 0 }
    }

    pub(crate) fn idle_us(&self, at_us: u64) -> u64 {
        at_us.saturating_sub(self.filled_to_us)
    }

    /// Fills it up to `at_us`, less `spent_us` that the authority simulated by itself meanwhile.
    /// Returns what did not fit.
    pub(crate) fn fill(&mut self, network: &Network, at_us: u64, spent_us: u64) -> u64 {
        let earned_us = (self.idle_us(at_us) as f64 * (1.0 + network.budget_drift)) as u64;
        let balance_us = u64::from(self.balance_us).saturating_add(earned_us).saturating_sub(spent_us);
        self.balance_us = balance_us.min(network.budget_burst_us.into()) as u32;
        self.filled_to_us = self.filled_to_us.max(at_us);
        balance_us - u64::from(self.balance_us)
    }

    /// Returns how much of `wanted_us` may be simulated. The least charge bounds the moves per second.
    pub(crate) fn spend(&mut self, wanted_us: u32) -> u32 {
        if self.balance_us < MIN_MOVE_US {
            return 0;
        }
        let granted_us = wanted_us.min(self.balance_us);
        self.balance_us -= granted_us.max(MIN_MOVE_US);
        granted_us
    }
}
