//! The swimming and flying modes move a character freely in three dimensions, against drag.

use crate::body::Body;
use crate::floor::HEIGHT_SLACK_M;
use crate::surroundings::Hit;
use crate::velocity::Drive;
use crate::{Mode, Vec3};
use throng_collision::scalar::{clamp, max, min};

/// A swimmer with no more of its height under water than this is at the surface.
const SURFACED: f64 = 0.75;
/// Keeps a surfaced swimmer's centre in the water in spite of rounding.
const SURFACE_GAP_M: f64 = 0.001;
/// A swimmer whose head is out of the water rises until at most this share of its height is under.
/// The value is below `SURFACED`, so that the swimmer can then jump.
const TREADING: f64 = 0.7;
/// Drag on a swimmer that sinks without diving. The depth of the plunge is the entry speed divided
/// by this.
const PLUNGE_DRAG_PER_S: f64 = 8.0;
/// A swimmer jumps for a bank only if it would reach the bank within this time.
const BANK_REACH_S: f64 = 0.5;
/// How far above the bank that jump takes the feet.
const BANK_CLEARANCE_M: f64 = 0.1;

impl Body<'_> {
    /// The share of the character's height that is under water, or none if its centre is not.
    /// Crouching makes no difference.
    fn immersion(&mut self) -> Option<f64> {
        let feet = self.state.feet;
        let half_height_m = self.tunables.half_height_m;
        let well_overhead_y = feet.y + 3.0 * half_height_m;
        let surface_y = self
            .surroundings
            .water_surface_y(feet + Vec3::Y * half_height_m, well_overhead_y)?;
        Some(clamp(
            (surface_y - feet.y) / (2.0 * half_height_m),
            0.0,
            1.0,
        ))
    }

    pub(crate) fn is_at_surface(&mut self) -> bool {
        self.state.mode == Mode::Swimming
            && self
                .immersion()
                .is_some_and(|immersion| immersion <= SURFACED)
    }

    /// Whether a swimmer at the surface has met a slope that would only lift it out of the water to
    /// fall back in.
    pub(crate) fn is_steep_bank(&mut self, hit: &Hit) -> bool {
        let feet = self.state.feet;
        self.is_at_surface()
            && self
                .obstacle_top(feet, hit, feet.y + self.tunables.step_height_m)
                .is_none()
    }

    /// The velocity with which a swimmer gets onto a bank that lies `towards`, up to a step's
    /// height over the water.
    pub(crate) fn jump_to_bank(&mut self, towards: Vec3) -> Option<Vec3> {
        let tunables = self.tunables;
        let way = towards.with_y(0.0).try_normalize()?;
        let start = self.state.feet;
        let surface_y = start.y + self.immersion()? * 2.0 * tunables.half_height_m;
        let highest_y = surface_y + tunables.step_height_m + HEIGHT_SLACK_M;
        let speed_m_s = tunables.swim_speed_m_s * self.speed_scale;

        let mut feet = start;
        let bank = self.sweep_from(
            &mut feet,
            way * (speed_m_s * BANK_REACH_S + self.capsule.radius_m),
        )?;
        let inland = (-bank.normal).with_y(0.0).try_normalize()?;
        self.sweep_from(
            &mut feet,
            Vec3::Y * (highest_y + BANK_CLEARANCE_M - start.y),
        );
        feet = self.slid_from(feet, inland * self.capsule.radius_m);
        let drop = Vec3::Y * (start.y - feet.y);
        let top = self.sweep_from(&mut feet, drop)?;
        let rise_m = self.obstacle_top(feet, &top, highest_y)?.y + BANK_CLEARANCE_M - start.y;
        let rise_m_s = (2.0 * tunables.gravity_m_s2 * max(rise_m, 0.0)).sqrt();
        (rise_m_s > tunables.jump_speed_m_s).then_some((way * speed_m_s).with_y(rise_m_s))
    }

    /// Starts swimming if the character is in water. A character that is rising at the surface, as
    /// after a jump, or rising faster than it can swim, keeps falling and so leaves the water.
    pub(crate) fn begin_swimming(&mut self) {
        if !matches!(self.state.mode, Mode::Walking | Mode::Falling) {
            return;
        }
        let Some(immersion) = self.immersion() else {
            return;
        };
        let is_leaping = self.state.mode == Mode::Falling && immersion <= SURFACED;
        let fastest_rise_m_s = if is_leaping {
            0.0
        } else {
            self.tunables.swim_speed_m_s
        };
        if self.state.velocity.y <= fastest_rise_m_s {
            self.enter(Mode::Swimming);
        }
    }

    fn fluid_drive(&self, wish: Vec3, speed_m_s: f64, share: f64, braking_m_s2: f64) -> Drive {
        let friction_per_s = 0.5 * self.tunables.fluid_friction_per_s * share;
        Drive {
            is_fluid: true,
            ..self.drive(wish, speed_m_s, friction_per_s, braking_m_s2)
        }
    }

    /// One sub-step in water. Returns the time left over for a fall.
    pub(crate) fn swim(&mut self, wish: Vec3, step_s: f64) -> f64 {
        let tunables = self.tunables;
        let Some(immersion) = self.immersion() else {
            self.enter(Mode::Falling);
            return step_s;
        };
        let drive = self.fluid_drive(
            wish,
            tunables.swim_speed_m_s,
            immersion,
            tunables.swim_braking_m_s2,
        );
        let mut velocity = self.steer(&drive, self.state.velocity, step_s);
        if self.root_motion.is_none() {
            let dives = self.request.map_or(wish.y, |request| request.velocity.y) < 0.0;
            let treads = tunables.buoyancy >= 1.0 && !dives;
            let mut lift = tunables.buoyancy * immersion;
            if treads && immersion < 1.0 {
                lift = max(lift, max(immersion / TREADING, 1.0));
            }
            let sinking_m_s2 = tunables.gravity_m_s2 * (1.0 - lift);
            // Braking stops anything slow, and at a high frame rate would keep a swimmer from ever
            // sinking.
            if velocity == Vec3::ZERO && sinking_m_s2 != 0.0 {
                velocity.y = self.state.velocity.y;
            }
            velocity.y = max(
                velocity.y - sinking_m_s2 * step_s,
                -tunables.terminal_speed_m_s,
            );
            if treads && velocity.y < 0.0 {
                velocity.y /= 1.0 + PLUNGE_DRAG_PER_S * step_s;
            }
            // Swimming upward stops at the surface, instead of bobbing in and out of the water.
            let room_m = (2.0 * immersion - 1.0) * tunables.half_height_m - SURFACE_GAP_M;
            if self.state.velocity.y <= drive.speed_limit_m_s + tunables.stop_speed_m_s {
                velocity.y = min(velocity.y, max(room_m, 0.0) / step_s);
            }
        }
        self.travel_at(velocity, step_s, false)
    }

    /// One sub-step of flight.
    pub(crate) fn fly(&mut self, wish: Vec3, step_s: f64) -> f64 {
        let drive = self.fluid_drive(
            wish,
            self.tunables.fly_speed_m_s,
            1.0,
            self.tunables.fly_braking_m_s2,
        );
        let velocity = self.steer(&drive, self.state.velocity, step_s);
        self.travel_at(velocity, step_s, false)
    }
}
