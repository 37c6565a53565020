//! The simplified motion of other players' characters between snapshots.

use crate::body::Body;
use crate::{Cache, Mode, State, Vec3, World};

/// Carries `state` on at its velocity for `step_s`, with collision and gravity but no input or friction.
/// `was_placed` says that it has been moved from outside since the last call, and has yet to find its floor.
pub fn glide(world: &World, cache: &mut Cache, state: &mut State, step_s: f64, was_placed: bool) {
    let mut body = Body::new(world, cache, state);
    if was_placed {
        body.push_out(body.tunables.max_proxy_push_out_m);
        if body.state.mode == Mode::Walking {
            // Any contact of the lower cap may be what the authority stands it on.
            body.state.footing.contact_rise_m = body.capsule.radius_m;
            body.keep_to_floor();
        }
    }
    let velocity = body.state.velocity;
    match body.state.mode {
        Mode::Walking if velocity == Vec3::ZERO => {}
        Mode::Walking => match body.stride(velocity.with_y(0.0) * step_s).landing {
            Some(floor) => body.stand_on(floor),
            None => body.keep_to_floor(),
        },
        Mode::Falling => _ = body.drop_with(velocity.with_y(0.0), step_s),
    }
}

impl Body<'_> {
    fn keep_to_floor(&mut self) {
        match self.find_floor() {
            Some(floor) => self.stand_on(floor),
            None => self.start_falling(),
        }
    }
}
