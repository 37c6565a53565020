//! The jump and crouch flags of an input take effect here.

use crate::body::Body;
use crate::{Input, Mode, Vec3};
use throng_collision::scalar::max;

impl Body<'_> {
    pub(crate) fn try_jump(&mut self, input: Input, duration_us: u32) {
        let tunables = self.tunables;
        let hold_us = std::mem::take(&mut self.state.jump_hold_us);
        if !input.has(Input::JUMP) {
            return;
        }
        // A fall that began without a jump counts as having used the first jump.
        let is_pushing_off = self.state.mode == Mode::Walking;
        let is_falling = self.state.mode == Mode::Falling;
        let jumps_used = if is_falling {
            self.state.jumps.max(1)
        } else {
            0
        };
        let is_new_press = self.state.held_flags & Input::JUMP == 0;
        let is_climbing = self.state.mode == Mode::Climbing;
        let has_footing =
            is_pushing_off || ((is_falling || is_climbing) && is_new_press) || self.is_at_surface();
        let starts_jump = has_footing
            && jumps_used < tunables.jump_count
            && !self.state.is_crouched
            && self.speed_scale > 0.0;
        if starts_jump || (is_falling && hold_us > 0) {
            // A held jump keeps up its speed relative to the lift that it began on.
            let lift_m_s = if starts_jump {
                0.0
            } else {
                self.platform_velocity().y
            };
            self.state.velocity.y = max(self.state.velocity.y, lift_m_s + tunables.jump_speed_m_s);
            let hold_us = if starts_jump {
                tunables.jump_hold_us
            } else {
                hold_us
            };
            self.state.jump_hold_us = hold_us.saturating_sub(duration_us);
        }
        if starts_jump {
            if self.state.mode == Mode::Swimming
                && let Some(velocity) = self.jump_to_bank(input.wish())
            {
                self.state.velocity = velocity;
            }
            if is_climbing {
                self.push_off_ladder();
            }
            self.enter(Mode::Falling);
            self.state.jumps = jumps_used + 1;
            self.events.jumped = true;
        }
    }

    /// Crouches, or stands up if there is room. The feet stay put, even in the air: tucking them up
    /// would let a character climb steep slopes by crouching.
    pub(crate) fn crouch(&mut self, input: Input) {
        let wants_crouch =
            input.has(Input::CROUCH) && matches!(self.state.mode, Mode::Walking | Mode::Falling);
        if wants_crouch == self.state.is_crouched {
            return;
        }
        let capsule = self.tunables.capsule(wants_crouch);
        let shrink_m = self.capsule.half_height_m - capsule.half_height_m;
        let rises_m = if self.state.mode == Mode::Walking {
            &[0.0][..]
        } else {
            &[0.0, 2.0 * shrink_m]
        };
        let mut places = rises_m
            .iter()
            .map(|rise_m| self.state.feet + Vec3::Y * *rise_m);
        if let Some(feet) =
            places.find(|&feet| wants_crouch || self.surroundings.overlap(capsule, feet).is_none())
        {
            self.state.feet = feet;
            self.state.is_crouched = wants_crouch;
            self.capsule = capsule;
        }
    }
}
