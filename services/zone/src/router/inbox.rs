//! The moves and ghosts that wait for one zone's next tick.
//!
//! Each kind has a limit of its own, and other messages do not wait here at all, so a flood of
//! moves never crowds out a login or a handoff.

use crate::state::messages::{Inputs, LeasedInput, Tick};
use crate::state::metrics::Metrics;
use crate::state::publication::Publication;
use std::sync::Arc;

/// Several ticks of input for the busiest zone that one core can serve.
pub(crate) const MAX_INPUTS_PER_TICK: usize = 32_768;
const MAX_PUBLICATIONS_PER_TICK: usize = 1024;

#[derive(Default)]
pub(super) struct Inbox {
    inputs: Vec<LeasedInput>,
    /// Includes those that have been sent ahead of the tick.
    inputs_since_tick: usize,
    ghosts: Vec<Arc<Publication>>,
}

impl Inbox {
    pub(super) fn push_input(&mut self, input: LeasedInput, metrics: &Metrics) {
        if self.inputs_since_tick < MAX_INPUTS_PER_TICK {
            self.inputs_since_tick += 1;
            self.inputs.push(input);
        } else {
            metrics.shed.add("input", 1);
        }
    }

    pub(super) fn push_ghosts(&mut self, publication: Arc<Publication>, metrics: &Metrics) {
        if self.ghosts.len() < MAX_PUBLICATIONS_PER_TICK {
            self.ghosts.push(publication);
        } else {
            metrics.shed.add("ghosts", 1);
        }
    }

    /// Takes the waiting inputs ahead of the tick, if there are any.
    pub(super) fn take_inputs(&mut self) -> Option<Inputs> {
        if self.inputs.is_empty() {
            return None;
        }
        // A copy of the exact size leaves the large buffer here for the rest of the tick.
        Some(Inputs(self.inputs.drain(..).collect()))
    }

    pub(super) fn take_tick(&mut self) -> Tick {
        let next_inputs = Vec::with_capacity(self.inputs_since_tick);
        self.inputs_since_tick = 0;
        Tick {
            inputs: Inputs(std::mem::replace(&mut self.inputs, next_inputs)),
            ghosts: std::mem::take(&mut self.ghosts),
        }
    }
}
