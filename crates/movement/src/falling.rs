//! The falling mode moves a character through the air, and lands it. Swimming, flying and custom
//! modes share its `travel` methods.

use crate::body::Body;
use crate::slide::{Contacts, MAX_CONTACTS};
use crate::surroundings::Hit;
use crate::{Mode, Vec3};
use throng_collision::scalar::{max, min};

impl Body<'_> {
    /// One sub-step in the air. Returns the time left over after landing.
    pub(crate) fn fall(&mut self, wish: Vec3, step_s: f64) -> f64 {
        if let Some(velocity) = self.root_motion.filter(|velocity| velocity.y != 0.0) {
            return self.travel_through_air(velocity, velocity, step_s);
        }
        let tunables = self.tunables;
        let horizontal_velocity = self.state.velocity.with_y(0.0);
        let is_slow = horizontal_velocity.length() < tunables.air_control_boost_below_m_s;
        let mut drive = self.drive(
            wish,
            tunables.walk_speed_m_s,
            tunables.air_friction_per_s,
            tunables.air_braking_m_s2,
        );
        drive.control = min(
            tunables.air_control
                * if is_slow {
                    tunables.air_control_boost
                } else {
                    1.0
                },
            1.0,
        );
        self.fall_with(self.steer(&drive, horizontal_velocity, step_s), step_s)
    }

    /// Applies gravity and moves, ending with `horizontal_velocity`. Returns the time left over
    /// after landing.
    pub(crate) fn fall_with(&mut self, horizontal_velocity: Vec3, step_s: f64) -> f64 {
        let tunables = self.tunables;
        // Root motion sets the velocity at once.
        let old = self.root_motion.map_or(self.state.velocity, |velocity| {
            velocity.with_y(self.state.velocity.y)
        });
        let new = horizontal_velocity.with_y(max(
            old.y - tunables.gravity_m_s2 * step_s,
            -tunables.terminal_speed_m_s,
        ));
        self.travel_through_air((old + new) / 2.0, new, step_s)
    }

    /// Moves at `mean_velocity`, and ends at `velocity`. Returns the time left over after landing
    /// or entering water.
    fn travel_through_air(&mut self, mean_velocity: Vec3, velocity: Vec3, step_s: f64) -> f64 {
        let centre = self.state.feet + Vec3::Y * self.tunables.half_height_m;
        let delta = (mean_velocity - self.head_start_m_s) * step_s;
        let may_swim = !self.is_proxy && velocity.y <= self.tunables.swim_speed_m_s;
        let entry = if may_swim {
            self.surroundings.water_entry(centre, delta)
        } else {
            None
        };
        let Some(share) = entry else {
            return step_s * self.travel(delta, velocity, true);
        };
        let old = self.state.velocity;
        let share_left = self.travel(delta * share, old + (velocity - old) * share, true);
        step_s * (1.0 - share * (1.0 - share_left))
    }

    /// Moves at `velocity` off the ground. Returns the time left over after landing.
    pub(crate) fn travel_at(&mut self, velocity: Vec3, step_s: f64, may_land: bool) -> f64 {
        step_s
            * self.travel(
                (velocity - self.head_start_m_s) * step_s,
                velocity,
                may_land,
            )
    }

    /// Moves by `wanted` off the ground, sliding along any surface in the way, and keeps the
    /// unblocked part of `velocity`. Returns the share of the move that was left on landing.
    pub(crate) fn travel(&mut self, wanted: Vec3, velocity: Vec3, may_land: bool) -> f64 {
        let is_falling = self.state.mode == Mode::Falling;
        let mut slide = if is_falling {
            Contacts::slide_without_climbing
        } else {
            Contacts::slide
        };
        let mut contacts = Contacts::default();
        let mut share_left = 1.0;
        self.state.velocity = velocity;
        for _ in 0..MAX_CONTACTS {
            let delta = slide(&contacts, wanted * share_left);
            let Some(hit) = self.advance(delta) else {
                break;
            };
            share_left *= 1.0 - hit.fraction;
            if may_land
                && self.is_landing(&hit, delta)
                && let Some(floor) = self.find_floor()
            {
                self.stand_on(floor);
                self.events.landed = true;
                return share_left;
            }
            if self.is_steep_bank(&hit) {
                slide = Contacts::slide_without_climbing;
            }
            contacts.push(hit.normal);
            // The walls and ceiling of the platform that the character jumped from are moving too,
            // so slide in the platform's frame.
            let frame = if hit.platform == self.state.platform {
                self.platform_velocity()
            } else {
                Vec3::ZERO
            };
            self.state.velocity = frame + slide(&contacts, velocity - frame);
        }
        0.0
    }

    /// On the way up, only walkable ground ends a jump, not the edge or steep face that the jump
    /// started beside.
    fn is_landing(&self, hit: &Hit, delta: Vec3) -> bool {
        if delta.y > 0.0 {
            self.is_walkable(hit.normal)
        } else {
            hit.normal.y > 0.0 && !self.is_on_rim(hit)
        }
    }
}
