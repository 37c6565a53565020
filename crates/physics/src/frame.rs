//! rapier works in `f32`, so its coordinates count from a point near the bodies.

use rapier3d::prelude::{Pose, Rotation, Vector};
use throng_movement::{Quat, Vec3};

pub(crate) fn narrow(vector: Vec3) -> Vector {
    Vector::from_array(vector.as_vec3().to_array())
}

pub(crate) fn widen(vector: Vector) -> Vec3 {
    Vec3::from(vector.to_array().map(f64::from))
}

#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub(crate) origin: Vec3,
}

impl Frame {
    pub(crate) fn pose(self, centre: Vec3, rotation: Quat) -> Pose {
        let rotation = Rotation::from_array(rotation.as_quat().to_array());
        Pose::from_parts(narrow(centre - self.origin), rotation.normalize())
    }

    pub(crate) fn centre_and_rotation(self, pose: &Pose) -> (Vec3, Quat) {
        let rotation = Quat::from_array(pose.rotation.to_array().map(f64::from));
        (self.origin + widen(pose.translation), rotation)
    }
}
