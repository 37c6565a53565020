//! Another player's character: placed by snapshots, carried on between them, and drawn smoothly.

use crate::smoothing::Offset;
use std::f64::consts::TAU;
use throng_movement::{Cache, Glider, Mode, State, Vec3, World};
use throng_protocol::Pose;

/// Without news for this long, a proxy stops where it is instead of running off.
const MAX_EXTRAPOLATION_S: f64 = 1.0;
const RADIANS_PER_YAW_STEP: f64 = TAU / 256.0;

/// What only a simulated proxy needs.
struct Motion {
    capsule: State,
    cache: Cache,
    offset: Offset,
    extrapolated_s: f64,
}

pub struct Proxy {
    pose: Pose,
    motion: Option<Box<Motion>>,
}

fn capsule_at(pose: &Pose) -> State {
    let mut state = State::dropped_at(pose.feet(), pose.stamp.time_us());
    (state.velocity, state.mode) = (pose.velocity(), pose.mode);
    state
}

impl Proxy {
    pub(crate) fn new(pose: Pose, is_simulated: bool) -> Self {
        let motion = || Motion {
            capsule: capsule_at(&pose),
            cache: Cache::default(),
            offset: Offset::default(),
            extrapolated_s: 0.0,
        };
        Self { pose, motion: is_simulated.then(|| Box::new(motion())) }
    }

    pub(crate) fn receive(&mut self, pose: Pose) {
        // Around a handoff a zone repeats a pose, or has an older one than the zone before it showed.
        if pose.stamp < self.pose.stamp || pose == self.pose {
            return;
        }
        if let Some(motion) = &mut self.motion {
            let turn_rad = f64::from(pose.yaw.wrapping_sub(self.pose.yaw).cast_signed()) * RADIANS_PER_YAW_STEP;
            motion.offset.absorb(pose.feet() - motion.capsule.feet, turn_rad);
            (motion.capsule, motion.extrapolated_s) = (capsule_at(&pose), 0.0);
        }
        self.pose = pose;
    }

    pub(crate) fn advance(&mut self, world: &World, step_s: f64) {
        let Some(motion) = &mut self.motion else { return };
        let glide_s = step_s.min(MAX_EXTRAPOLATION_S - motion.extrapolated_s);
        if glide_s > 0.0 {
            let mut glider = Glider::new(world, &mut motion.cache, &mut motion.capsule);
            if motion.extrapolated_s == 0.0 {
                glider.settle();
            }
            glider.glide(glide_s);
            motion.extrapolated_s += glide_s;
        }
        motion.offset.decay(step_s, motion.capsule.velocity == Vec3::ZERO);
    }

    /// Where to draw its feet.
    pub fn feet(&self) -> Vec3 {
        self.motion.as_ref().map_or_else(|| self.pose.feet(), |motion| motion.capsule.feet + motion.offset.position)
    }

    /// Which way to draw it facing, about +Y. Zero faces +Z.
    pub fn yaw_rad(&self) -> f64 {
        let offset_rad = self.motion.as_ref().map_or(0.0, |motion| motion.offset.yaw_rad);
        f64::from(self.pose.yaw) * RADIANS_PER_YAW_STEP + offset_rad
    }

    pub fn velocity(&self) -> Vec3 {
        self.motion.as_ref().map_or_else(|| self.pose.velocity(), |motion| motion.capsule.velocity)
    }

    pub fn mode(&self) -> Mode {
        self.motion.as_ref().map_or(self.pose.mode, |motion| motion.capsule.mode)
    }

    /// Where the last snapshot put its feet.
    pub fn received_feet(&self) -> Vec3 {
        self.pose.feet()
    }
}
