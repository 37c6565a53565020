//! The classes `ThrongClient`, `ThrongLevel` and `ThrongPose`. Godot has the same axes and units as Throng.

mod client;
mod level;
mod pose;

use godot::prelude::*;
use throng_client::Vec3;

struct Throng;

#[gdextension]
unsafe impl ExtensionLibrary for Throng {}

fn to_godot(vector: Vec3) -> Vector3 {
    Vector3::from_array(vector.as_vec3().to_array())
}

fn from_godot(vector: Vector3) -> Vec3 {
    Vec3::from(vector.to_array().map(f64::from))
}

fn placed(origin: Vec3, yaw_rad: f64) -> Transform3D {
    Transform3D::new(
        Basis::from_axis_angle(Vector3::UP, yaw_rad as f32),
        to_godot(origin),
    )
}
