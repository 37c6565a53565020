//! Defines the structs that describe a rigid body to C. Their layout never changes.

use crate::values::ThrongVec3;
use throng_client::{BodyShape, DrawnBody};

/// Later releases may add shapes.
#[repr(i32)]
pub enum ThrongBodyShape {
    Sphere = 0,
    Box = 1,
}

/// A rotation, as a quaternion of length 1.
#[repr(C)]
pub struct ThrongQuat {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub w: f64,
}

/// A rigid body as it should be drawn now: turn its shape by the orientation, then add the centre.
#[repr(C)]
pub struct ThrongBody {
    pub centre: ThrongVec3,
    /// Along the body's own axes. For a sphere, each is the diameter.
    pub size: ThrongVec3,
    pub orientation: ThrongQuat,
    pub shape: ThrongBodyShape,
}

impl From<DrawnBody> for ThrongBody {
    fn from(body: DrawnBody) -> Self {
        let [x, y, z, w] = body.rotation.to_array();
        Self {
            centre: body.centre.into(),
            size: body.shape.size().into(),
            orientation: ThrongQuat { x, y, z, w },
            shape: match body.shape {
                BodyShape::Sphere { .. } => ThrongBodyShape::Sphere,
                BodyShape::Box { .. } => ThrongBodyShape::Box,
            },
        }
    }
}
