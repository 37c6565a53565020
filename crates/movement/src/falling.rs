//! Moving through the air, and landing.

use crate::Vec3;
use crate::body::Body;
use crate::slide::{Contacts, MAX_CONTACTS};
use crate::velocity::{Drive, analog_limit_m_s};
use throng_collision::Hit;
use throng_collision::scalar::{max, min};

impl Body<'_> {
    /// One sub-step in the air. Returns the time left over after landing.
    pub(crate) fn fall(&mut self, wish: Vec3, step_s: f64) -> f64 {
        let tunables = self.tunables;
        let level_velocity = self.state.velocity.with_y(0.0);
        let is_slow = level_velocity.length() < tunables.air_control_boost_below_m_s;
        let control = min(tunables.air_control * if is_slow { tunables.air_control_boost } else { 1.0 }, 1.0);
        let drive = Drive {
            acceleration: wish * (tunables.acceleration_m_s2 * control),
            speed_limit_m_s: analog_limit_m_s(tunables, tunables.walk_speed_m_s, wish),
            friction_per_s: tunables.air_friction_per_s,
            braking_m_s2: tunables.air_braking_m_s2,
        };
        self.drop_with(drive.apply(tunables, level_velocity, step_s), step_s)
    }

    /// Applies gravity and moves, ending at `level_velocity` horizontally. Returns the time left over after landing.
    pub(crate) fn drop_with(&mut self, level_velocity: Vec3, step_s: f64) -> f64 {
        let (tunables, old) = (self.tunables, self.state.velocity);
        let new = level_velocity.with_y(max(old.y - tunables.gravity_m_s2 * step_s, -tunables.terminal_speed_m_s));
        let wanted = (old + new) * (step_s / 2.0);
        let (mut contacts, mut share_left) = (Contacts::default(), 1.0);
        self.state.velocity = new;
        for _ in 0..MAX_CONTACTS {
            let delta = contacts.slide_without_climbing(wanted * share_left);
            let Some(hit) = self.advance(delta) else { break };
            share_left *= 1.0 - hit.fraction;
            if self.may_land(&hit, delta)
                && let Some(floor) = self.find_floor()
            {
                self.stand_on(floor);
                self.events.landed = true;
                return step_s * share_left;
            }
            contacts.push(hit.normal);
            self.state.velocity = contacts.slide_without_climbing(new);
        }
        0.0
    }

    /// On the way up only real ground ends a jump, and not the edge or the steep face that it started beside.
    fn may_land(&self, hit: &Hit, delta: Vec3) -> bool {
        if delta.y > 0.0 { self.is_walkable(hit.normal) } else { hit.normal.y > 0.0 && !self.is_on_rim(hit) }
    }
}
