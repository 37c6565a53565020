//! Defines `ThrongInstance`, the form in which all proxies are read for instanced drawing.

use crate::values::ThrongMode;
use throng_client::{Instance, InstanceShape};

/// In `ThrongInstance.shape`: a character.
pub const THRONG_INSTANCE_CAPSULE: u8 = 0;
/// In `ThrongInstance.shape`: a rigid body.
pub const THRONG_INSTANCE_SPHERE: u8 = 1;
/// In `ThrongInstance.shape`: a rigid body.
pub const THRONG_INSTANCE_BOX: u8 = 2;

/// A proxy in the form that a GPU takes: scale a model of one metre each way, rotate it, and add the
/// position. An array of these can be uploaded as it is.
#[repr(C)]
pub struct ThrongInstance {
    pub character: u64,
    /// A character's feet or a body's centre, less the origin that was given.
    pub position: [f32; 3],
    /// A quaternion, as x, y, z and w.
    pub rotation: [f32; 4],
    /// Its width, height and depth.
    pub scale: [f32; 3],
    /// Along the ground.
    pub speed_m_s: f32,
    pub pitch_rad: f32,
    pub animation_time_s: f32,
    pub animation: u32,
    pub team: u32,
    pub profile: u8,
    /// A `THRONG_INSTANCE_` value.
    pub shape: u8,
    /// A `ThrongMode`.
    pub mode: u8,
    /// It is beyond the nearest 256, and so is placed more coarsely and has no pitch.
    pub is_far: bool,
}

impl From<Instance> for ThrongInstance {
    fn from(instance: Instance) -> Self {
        Self {
            character: instance.character,
            position: instance.position,
            rotation: instance.rotation,
            scale: instance.scale,
            speed_m_s: instance.speed_m_s,
            pitch_rad: instance.pitch_rad,
            animation_time_s: instance.animation_time_s,
            animation: instance.animation,
            team: instance.team,
            profile: instance.profile,
            shape: match instance.shape {
                InstanceShape::Sphere => THRONG_INSTANCE_SPHERE,
                InstanceShape::Box => THRONG_INSTANCE_BOX,
                _ => THRONG_INSTANCE_CAPSULE,
            },
            mode: ThrongMode::from(instance.mode) as u8,
            is_far: instance.is_far,
        }
    }
}
