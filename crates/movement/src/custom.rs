//! Movement modes that a game adds.

use crate::body::Body;
use crate::{Input, Mode, State, Tunables, Vec3};
use std::sync::Arc;

/// A way of moving, such as a glide or a ladder, that owner and authority both run.
///
/// Both must get the same bits, so it may read only its arguments and constants, and compute only with the four basic
/// operations, `sqrt` and `libm`.
pub trait CustomMode: Send + Sync {
    /// Part of the world's hash. Change it with the behaviour, so that mismatched builds refuse each other.
    fn name(&self) -> &str;

    /// Whether a character that is walking, falling, swimming or flying enters this mode with this move.
    fn begins(&self, state: &State, input: Input) -> bool;

    /// The velocity for the next `step_s`, or none to end the mode with a fall. The step limits it to
    /// `custom_speed_m_s`, slides it along walls, and lands a character that comes down on walkable ground.
    ///
    /// `memory` is [`State::custom_memory`], which is saved and corrected with the rest.
    fn velocity(
        &self,
        state: &State,
        input: Input,
        tunables: &Tunables,
        step_s: f64,
        memory: &mut u64,
    ) -> Option<Vec3>;
}

/// A game's modes. [`Mode::Custom`] holds an index into the list that the level was baked with.
pub type CustomModes = Vec<Arc<dyn CustomMode>>;

impl Body<'_> {
    pub(crate) fn begin_custom_mode(&mut self, input: Input) {
        let modes = self.around.world.custom_modes.iter();
        if !matches!(self.state.mode, Mode::Custom(_))
            && let Some((index, _)) = (0..=u8::MAX)
                .zip(modes)
                .find(|(_, mode)| mode.begins(self.state, input))
        {
            self.enter(Mode::Custom(index));
        }
    }

    /// One sub-step in a custom mode. Returns the time left over for another mode.
    pub(crate) fn move_in_custom_mode(&mut self, index: u8, input: Input, step_s: f64) -> f64 {
        let (mode, mut memory) = (
            self.around.world.custom_mode(index),
            self.state.custom_memory,
        );
        let velocity = mode
            .and_then(|mode| mode.velocity(self.state, input, self.tunables, step_s, &mut memory));
        self.state.custom_memory = memory;
        let Some(velocity) = velocity.filter(|velocity| velocity.is_finite()) else {
            self.enter(Mode::Falling);
            return step_s;
        };
        let velocity = velocity.clamp_length_max(self.tunables.custom_speed_m_s * self.speed_scale);
        let velocity = self.replaced.unwrap_or(velocity);
        self.travel_at(
            velocity,
            step_s,
            velocity.y < 0.0 || self.head_start_m_s.y > velocity.y,
        )
    }
}
