//! `CustomMode` lets a game add movement modes of its own.

use crate::{Input, Probe, State, Tunables, Vec3};
use std::sync::Arc;

/// A way of moving, such as a glide or a wall run, that owner and authority both run. A mode
/// implements `begins` and `velocity`, or their forms with a probe if it must feel the level.
///
/// Both sides must get the same bits, so a mode may read only its arguments and constants, and
/// compute only with the four basic operations, `sqrt` and `libm`.
pub trait CustomMode: Send + Sync {
    /// The name is part of the world's hash. Change it whenever the behaviour changes, so that
    /// mismatched builds refuse each other.
    fn name(&self) -> &str;

    /// Whether a character that is walking, falling, swimming or flying enters this mode with this
    /// move. By default only an effect starts the mode.
    fn begins(&self, _state: &State, _input: Input) -> bool {
        false
    }

    fn begins_with_probe(&self, state: &State, input: Input, _probe: &mut Probe) -> bool {
        self.begins(state, input)
    }

    /// The velocity for the next `step_s`, or none to end the mode with a fall. The step limits it
    /// to `custom_speed_m_s`, slides it along walls, and lands a character that comes down on
    /// walkable ground.
    ///
    /// `memory` is [`State::custom_memory`], which is saved and corrected with the rest of the
    /// state.
    fn velocity(
        &self,
        _state: &State,
        _input: Input,
        _tunables: &Tunables,
        _step_s: f64,
        _memory: &mut u64,
    ) -> Option<Vec3> {
        None
    }

    fn velocity_with_probe(
        &self,
        state: &State,
        input: Input,
        tunables: &Tunables,
        step_s: f64,
        memory: &mut u64,
        _probe: &mut Probe,
    ) -> Option<Vec3> {
        self.velocity(state, input, tunables, step_s, memory)
    }
}

/// A game's modes. [`Mode::Custom`] holds an index into the list that the level was baked with.
pub type CustomModes = Vec<Arc<dyn CustomMode>>;

impl std::fmt::Debug for dyn CustomMode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}
