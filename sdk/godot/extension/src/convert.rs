//! Converts vectors and placements between Throng's types and Godot's. Axes and units are the same.

use godot::prelude::*;
use throng_client::{DrawnBody, Vec3};

pub(crate) fn to_godot(vector: Vec3) -> Vector3 {
    Vector3::from_array(vector.as_vec3().to_array())
}

pub(crate) fn from_godot(vector: Vector3) -> Vec3 {
    Vec3::from(vector.to_array().map(f64::from))
}

pub(crate) fn to_transform(origin: Vec3, yaw_rad: f64) -> Transform3D {
    Transform3D::new(
        Basis::from_axis_angle(Vector3::UP, yaw_rad as f32),
        to_godot(origin),
    )
}

pub(crate) fn to_body_transform(body: DrawnBody) -> Transform3D {
    let [x, y, z, w] = body.rotation.as_quat().to_array();
    Transform3D::new(
        Basis::from_quaternion(Quaternion::new(x, y, z, w)),
        to_godot(body.centre),
    )
}
