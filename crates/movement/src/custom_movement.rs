//! The step starts and runs a game's [`crate::CustomMode`]s here.

use crate::body::Body;
use crate::{Input, Mode, Probe};

impl Body<'_> {
    pub(crate) fn begin_custom_mode(&mut self, input: Input) {
        let modes = self.surroundings.world.custom_modes.iter();
        let probe = &mut Probe(&mut self.surroundings);
        if !matches!(self.state.mode, Mode::Custom(_))
            && let Some((index, _)) = (0..=u8::MAX)
                .zip(modes)
                .find(|(_, mode)| mode.begins_with_probe(self.state, input, probe))
        {
            self.enter(Mode::Custom(index));
        }
    }

    /// One sub-step in a custom mode. Returns the time left over for another mode.
    pub(crate) fn move_in_custom_mode(&mut self, index: u8, input: Input, step_s: f64) -> f64 {
        let mode = self.surroundings.world.custom_mode(index);
        let mut memory = self.state.custom_memory;
        let probe = &mut Probe(&mut self.surroundings);
        let velocity = mode.and_then(|mode| {
            mode.velocity_with_probe(self.state, input, self.tunables, step_s, &mut memory, probe)
        });
        self.state.custom_memory = memory;
        let Some(velocity) = velocity.filter(|velocity| velocity.is_finite()) else {
            self.enter(Mode::Falling);
            return step_s;
        };
        let velocity = velocity.clamp_length_max(self.tunables.custom_speed_m_s * self.speed_scale);
        let velocity = self.root_motion.unwrap_or(velocity);
        self.travel_at(
            velocity,
            step_s,
            velocity.y < 0.0 || self.head_start_m_s.y > velocity.y,
        )
    }
}
