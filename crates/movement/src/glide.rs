//! `Glider` extrapolates a proxy, which is another player's character, between snapshots.

use crate::body::Body;
use crate::{Cache, Mode, State, Vec3, World};
use throng_collision::Capsule;
use throng_collision::scalar::{max, min};

/// The simplified motion of one proxy, within one frame.
pub struct Glider<'a>(Body<'a>);

impl<'a> Glider<'a> {
    /// `state.velocity` is relative to `state.platform`, in any mode.
    pub fn new(world: &'a World, cache: &'a mut Cache, state: &'a mut State) -> Self {
        let mut body = Body::new(world, cache, state);
        body.is_proxy = true;
        // Snapshots carry no footing, and a proxy that is stuck finds no floor to take it from.
        body.state.footing.normal = body.state.footing.normal.normalize_or(Vec3::Y);
        Self(body)
    }

    /// Pushes the proxy out of the level. Returns whether it was inside.
    pub fn push_out(&mut self) -> bool {
        let placed = self.0.state.feet;
        self.0.push_out(self.0.tunables.max_proxy_push_out_m);
        self.0.events.stuck || self.0.state.feet != placed
    }

    /// Finds the floor of a proxy that a snapshot has placed. Returns whether the snapshot put it
    /// inside the level.
    pub fn settle(&mut self) -> bool {
        let was_inside = self.push_out();
        let body = &mut self.0;
        if body.state.mode == Mode::Walking && !body.events.stuck {
            // The authority may be standing the character on any contact of its lower cap.
            body.state.footing.contact_rise_m = body.capsule.radius_m;
            body.keep_to_floor();
        }
        was_inside
    }

    /// Moves on to the world time `time_us` with its platform. Returns the turn, in 65,536ths.
    pub fn ride_to(&mut self, time_us: u64) -> i16 {
        let from_us = std::mem::replace(&mut self.0.state.time_us, time_us);
        self.0.surroundings.time_us = time_us;
        self.0.follow_platform(from_us).cast_signed()
    }

    /// Carries on at its velocity, with collision and gravity but no input or friction.
    pub fn glide(&mut self, step_s: f64) {
        let velocity = self.0.state.velocity;
        let body = &mut self.0;
        match body.state.mode {
            Mode::Falling => {
                body.fall_with(velocity.with_y(0.0), step_s);
            }
            _ if velocity == Vec3::ZERO => {}
            Mode::Walking => body.stride_and_settle(velocity.with_y(0.0) * step_s),
            _ => {
                body.travel(velocity * step_s, velocity, false);
            }
        }
    }

    /// Moves by `offset`, along whatever is in the way.
    pub fn slide(&mut self, offset: Vec3) {
        let velocity = self.0.state.velocity;
        self.0.travel(offset, velocity, false);
        self.0.state.velocity = velocity;
    }

    /// As much of `offset` as the character could be moved from `feet` without entering a wall.
    pub fn unblocked_offset(&mut self, feet: Vec3, offset: Vec3) -> Vec3 {
        // Only the body above step height is swept, since stairs and slopes are meant to be cut
        // across.
        let Capsule {
            radius_m,
            half_height_m,
        } = self.0.capsule;
        let lift_m = min(
            self.0.tunables.step_height_m,
            max(2.0 * (half_height_m - radius_m), 0.0),
        );
        let torso = Capsule {
            radius_m,
            half_height_m: half_height_m - lift_m / 2.0,
        };
        offset
            * self
                .0
                .sweep_shape(torso, feet + Vec3::Y * lift_m, offset)
                .map_or(1.0, |hit| hit.fraction)
    }
}
