//! Gives an engine all that is in sight as one array, for instanced drawing.

use crate::{BodyShape, Client, DrawnPose, Mode, Vec3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstanceShape {
    Capsule,
    Sphere,
    Box,
}

/// A proxy in the form that a GPU takes: scale a model of one metre each way, rotate it, and add the
/// position.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instance {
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
    pub shape: InstanceShape,
    pub mode: Mode,
    pub is_far: bool,
}

impl Instance {
    fn of(pose: DrawnPose, origin: Vec3) -> Self {
        let (shape, rotation, scale) = match pose.body {
            Some(body) => {
                let shape = match body.shape {
                    BodyShape::Sphere { .. } => InstanceShape::Sphere,
                    BodyShape::Box { .. } => InstanceShape::Box,
                };
                (shape, body.rotation.as_quat().to_array(), body.shape.size())
            }
            None => {
                let (sin, cos) = (pose.yaw_rad as f32 / 2.0).sin_cos();
                let scale = Vec3::splat(2.0 * pose.radius_m).with_y(pose.height_m);
                (InstanceShape::Capsule, [0.0, sin, 0.0, cos], scale)
            }
        };
        Self {
            character: pose.character,
            position: (pose.feet - origin).as_vec3().to_array(),
            rotation,
            scale: scale.as_vec3().to_array(),
            speed_m_s: pose.velocity.with_y(0.0).length() as f32,
            pitch_rad: pose.pitch_rad as f32,
            animation_time_s: pose.animation_time_s as f32,
            animation: pose.animation,
            team: pose.team,
            profile: pose.profile,
            shape,
            mode: pose.mode,
            is_far: pose.is_far,
        }
    }
}

impl Client {
    /// Every other character and every rigid body in sight, the near ones first. Positions are
    /// relative to `origin`, such as the camera, so that they stay exact as 32-bit floats.
    pub fn instances(&self, origin: Vec3) -> impl ExactSizeIterator<Item = Instance> {
        self.proxy_poses()
            .map(move |pose| Instance::of(pose, origin))
    }
}
