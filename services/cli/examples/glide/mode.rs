//! Defines a glide mode: hold spare flag 5 on the way down to sink slowly and steer.

use throng_movement::{CustomMode, Input, Mode, State, Tunables, Vec3};

pub(crate) const GLIDE: u8 = Input::spare(5);
const SINK_M_S: f64 = 1.5;
const CRUISE_M_S: f64 = 5.0;

pub(crate) struct Glide;

impl CustomMode for Glide {
    fn name(&self) -> &str {
        "glide 1"
    }

    fn begins(&self, state: &State, input: Input) -> bool {
        input.has(GLIDE) && state.mode == Mode::Falling && state.velocity.y < 0.0
    }

    fn velocity(
        &self,
        state: &State,
        input: Input,
        tunables: &Tunables,
        step_s: f64,
        _: &mut u64,
    ) -> Option<Vec3> {
        let wanted = (input.wish() * CRUISE_M_S).with_y(-SINK_M_S);
        let change =
            (wanted - state.velocity).clamp_length_max(tunables.acceleration_m_s2 * step_s);
        input.has(GLIDE).then_some(state.velocity + change)
    }
}
