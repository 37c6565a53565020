//! The order of work within one move.

use crate::body::Body;
use crate::{Cache, Input, Mode, State, World, seconds};
use throng_collision::scalar::{max, min};

/// Shorter spans are not simulated.
pub(crate) const MIN_STEP_S: f64 = 1e-6;

/// What happened during a move, for sounds and animation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepEvents {
    pub jumped: bool,
    pub landed: bool,
    /// The capsule overlaps the level and could not be pushed out.
    pub stuck: bool,
}

/// The next slice of a span. Halving the last two avoids a sliver at the end.
pub(crate) fn sub_step_s(remaining_s: f64, longest_s: f64) -> f64 {
    if remaining_s > longest_s { min(longest_s, remaining_s / 2.0) } else { remaining_s }
}

/// Runs one move of `duration_us` that ends at the world time `time_us`.
pub fn step(
    world: &World,
    cache: &mut Cache,
    state: &mut State,
    input: Input,
    duration_us: u32,
    time_us: u64,
) -> StepEvents {
    state.time_us = state.time_us.max(time_us);
    state.yaw = input.yaw;
    let mut body = Body::new(world, cache, state);
    let tunables = body.tunables;
    body.push_out(tunables.max_push_out_m);
    if input.has(Input::JUMP) && body.state.mode == Mode::Walking {
        body.state.velocity.y = max(body.state.velocity.y, tunables.jump_speed_m_s);
        body.start_falling();
        body.events.jumped = true;
    }

    let wish = input.wish().with_y(0.0);
    let mut remaining_s = seconds(duration_us);
    for steps_left in (0..tunables.max_sub_steps).rev() {
        if remaining_s < MIN_STEP_S {
            break;
        }
        let step_s = if steps_left == 0 { remaining_s } else { sub_step_s(remaining_s, tunables.max_sub_step_s) };
        let unused_s = match body.state.mode {
            Mode::Walking => body.walk(wish, step_s),
            Mode::Falling => body.fall(wish, step_s),
        };
        remaining_s = remaining_s - step_s + unused_s;
    }
    body.events
}
