//! The climbing mode moves a character on a ladder. Pushing towards the wall climbs, and pulling
//! away from it descends, so a game needs no further controls.

use crate::body::Body;
use crate::{Input, Ladder, Mode, Vec3};
use throng_collision::scalar::{clamp, max, min};

/// The input must be within 60 degrees of straight up or down the ladder to grab it. With less, a
/// character that walks along the wall would be caught.
const GRAB_COS: f64 = 0.5;

/// How hard the input pushes up the ladder, from -1 to 1.
fn climb_share(ladder: &Ladder, wish: Vec3) -> f64 {
    clamp(wish.dot(ladder.facing()) + wish.y, -1.0, 1.0)
}

impl Body<'_> {
    fn ladder(&mut self) -> Option<Ladder> {
        self.surroundings.ladder_at(self.capsule, self.state.feet)
    }

    /// Starts to climb, if the character is at a ladder and the input asks for that.
    pub(crate) fn grab_ladder(&mut self, input: Input) {
        let is_free = matches!(
            self.state.mode,
            Mode::Walking | Mode::Falling | Mode::Swimming
        );
        if !is_free
            || self.state.is_crouched
            || input.has(Input::CROUCH)
            || self.root_motion.is_some()
        {
            return;
        }
        let Some(ladder) = self.ladder() else {
            return;
        };
        let wish = input.wish().normalize_or_zero();
        let share = climb_share(&ladder, wish);
        let velocity = self.state.velocity;
        let grabs = if self.state.mode != Mode::Falling {
            share > GRAB_COS
        } else if velocity.y > 0.0 {
            // It must not catch a character that has just jumped off, or has been launched.
            let is_leaving = velocity.dot(ladder.facing()) < 0.0;
            share > GRAB_COS && !is_leaving && velocity.y <= self.tunables.jump_speed_m_s
        } else {
            share.abs() > GRAB_COS
        };
        if grabs {
            self.enter(Mode::Climbing);
            self.state.jumps = 0;
        }
    }

    /// Gives a climber that jumps its speed away from the wall.
    pub(crate) fn push_off_ladder(&mut self) {
        if let Some(ladder) = self.ladder() {
            let rise_m_s = self.state.velocity.y;
            self.state.velocity = (-ladder.facing() * ladder.speed_m_s).with_y(rise_m_s);
        }
    }

    /// One sub-step on a ladder. Returns the time left over for another mode.
    pub(crate) fn climb(&mut self, input: Input, step_s: f64) -> f64 {
        let holds_on = !input.has(Input::CROUCH) && self.root_motion.is_none();
        let Some(ladder) = self.ladder().filter(|_| holds_on) else {
            // A climber that comes over the top steps onto it, and does not hop.
            self.state.velocity.y = min(self.state.velocity.y, 0.0);
            self.enter(Mode::Falling);
            return step_s;
        };
        let wish = input.wish();
        let facing = ladder.facing();
        let feet = self.state.feet;
        let speed_m_s = ladder.speed_m_s * self.speed_scale;
        let push = wish.dot(facing);
        let room_m = max(ladder.bounds.max.y - feet.y, 0.0);
        let rise_m_s = min(climb_share(&ladder, wish) * speed_m_s, room_m / step_s);
        // Below the top, a ladder without a wall would otherwise be walked through.
        let is_at_top = room_m <= self.capsule.radius_m + self.tunables.step_height_m;
        let mut forward_m_s = max(push, 0.0) * speed_m_s;
        if !is_at_top {
            let centre = ladder.bounds.min.midpoint(ladder.bounds.max);
            forward_m_s = min(forward_m_s, max((centre - feet).dot(facing), 0.0) / step_s);
        }
        let sideways = (wish.with_y(0.0) - facing * push) * speed_m_s;
        let velocity = (sideways + facing * forward_m_s).with_y(rise_m_s);
        self.travel_at(velocity, step_s, rise_m_s < 0.0)
    }
}
