//! A body's fixed settings and its motion, and the rapier body that they make.

use crate::frame::{Frame, narrow, widen};
use crate::hits::Target;
use crate::shape::{Placed, Shape};
use rapier3d::prelude::{
    ActiveHooks, CoefficientCombineRule, ColliderBuilder, ColliderHandle, LockedAxes, PhysicsWorld,
    RigidBodyBuilder, RigidBodyHandle,
};
use throng_movement::{Bounds, Quat, Vec3};
use throng_protocol::BodyShape;

pub const MAX_BODY_SPEED_M_S: f64 = 200.0;
/// It stands in for rolling resistance, without which a ball would never come to rest.
const SPHERE_DAMPING_PER_S: f32 = 1.0;
/// A body that is slower than this has lost too little to a shortened step to matter.
const MIN_CORRECTED_M_S: f64 = 0.5;
/// A larger change of velocity, besides gravity's, comes from a contact.
const FREE_FLIGHT_M_S: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodySettings {
    pub shape: BodyShape,
    pub mass_kg: f64,
    pub friction: f64,
    pub restitution: f64,
    pub gravity_scale: f64,
    /// The body passes through this character. Zero is none.
    pub ignored_character: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Motion {
    pub centre: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    /// In radians a second about each axis.
    pub angular_velocity: Vec3,
    pub is_asleep: bool,
}

pub(crate) struct Body {
    pub(crate) handle: RigidBodyHandle,
    pub(crate) collider: ColliderHandle,
    pub(crate) settings: BodySettings,
    /// As of the last step.
    pub(crate) motion: Motion,
    /// It counts as asleep, even while it is awake in rapier.
    pub(crate) is_held: bool,
}

impl Body {
    /// A sleeping body is held still, until [`Self::release`]. It falls asleep in rapier by itself,
    /// since one that is inserted asleep later sinks into its neighbours.
    pub(crate) fn insert(
        rapier: &mut PhysicsWorld,
        frame: Frame,
        id: u64,
        settings: BodySettings,
        motion: Motion,
    ) -> Self {
        let damping_per_s = match settings.shape {
            BodyShape::Sphere { .. } => SPHERE_DAMPING_PER_S,
            BodyShape::Box { .. } => 0.0,
        };
        let mut locked = LockedAxes::empty();
        locked.set(LockedAxes::all(), motion.is_asleep);
        let body = RigidBodyBuilder::dynamic()
            .locked_axes(locked)
            .pose(frame.pose(motion.centre, motion.rotation))
            .linvel(narrow(motion.velocity))
            .angvel(narrow(motion.angular_velocity))
            .angular_damping(damping_per_s)
            .gravity_scale(settings.gravity_scale as f32)
            .user_data(settings.ignored_character.into());
        let mut hooks = ActiveHooks::empty();
        hooks.set(
            ActiveHooks::FILTER_CONTACT_PAIRS,
            settings.ignored_character != 0,
        );
        let collider = ColliderBuilder::new(Shape::from(settings.shape).shared())
            .mass(settings.mass_kg as f32)
            .friction(settings.friction as f32)
            .friction_combine_rule(CoefficientCombineRule::Min)
            .restitution(settings.restitution as f32)
            .restitution_combine_rule(CoefficientCombineRule::Max)
            .active_hooks(hooks)
            .user_data(Target::Character(id).encode());
        let (handle, collider) = rapier.insert(body, collider);
        Self {
            handle,
            collider,
            settings,
            motion,
            is_held: motion.is_asleep,
        }
    }

    pub(crate) fn release(&mut self, rapier: &mut PhysicsWorld) {
        if std::mem::take(&mut self.is_held) {
            rapier.bodies[self.handle].set_locked_axes(LockedAxes::empty(), false);
        }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let placed = Placed {
            shape: self.settings.shape.into(),
            centre: self.motion.centre,
            rotation: self.motion.rotation,
        };
        placed.bounds()
    }

    /// All that it can reach within `span_s`, whichever way it bounces.
    pub(crate) fn reach(&self, span_s: f64) -> Bounds {
        let way_m = self.motion.velocity.length() * span_s;
        self.bounds().grown(Vec3::splat(way_m))
    }

    /// rapier sweeps a *bullet* against everything but other bullets, and any other body only
    /// against the level. So a body is one only while it is fast.
    pub(crate) fn prepare_step(&self, rapier: &mut PhysicsWorld, step_s: f64) {
        let is_fast = self.motion.velocity.length() * step_s > self.settings.shape.inner_radius_m();
        if is_fast != rapier.bodies[self.handle].is_ccd_enabled() {
            rapier.bodies[self.handle].enable_ccd(is_fast);
        }
    }

    /// Takes the motion that a step of `step_s` has left the body with.
    pub(crate) fn follow_step(
        &mut self,
        rapier: &mut PhysicsWorld,
        frame: Frame,
        gravity: Vec3,
        step_s: f64,
    ) {
        let body = &rapier.bodies[self.handle];
        let (centre, rotation) = frame.centre_and_rotation(body.position());
        let mut velocity = widen(body.linvel());
        let gained = gravity * (self.settings.gravity_scale * step_s);
        let is_free = velocity.distance(self.motion.velocity + gained) < FREE_FLIGHT_M_S;
        let mean_m_s = (self.motion.velocity + gained / 2.0).length();
        // A sweep stops a body at an impact, but leaves it the gravity of the whole step. Its
        // bounce would then be too high.
        let share = centre.distance(self.motion.centre) / (mean_m_s * step_s);
        let is_cut_short = is_free && mean_m_s > MIN_CORRECTED_M_S && share < 0.9;
        if is_cut_short {
            velocity -= gained * (1.0 - share);
        }
        self.motion = Motion {
            centre,
            rotation,
            velocity,
            angular_velocity: widen(body.angvel()),
            is_asleep: body.is_sleeping(),
        };
        if is_cut_short {
            rapier.bodies[self.handle].set_linvel(narrow(velocity), false);
        }
    }
}
