//! `Pose` places the vertices of one instance of a glTF mesh in the world.

use glam::{DAffine3, DMat4};
use throng_collision::Vec3;

/// Joints in their bind pose cancel out, but for the rounding of their `f32` matrices.
const BIND_POSE_TOLERANCE_M: f64 = 0.001;

pub(super) struct Pose<'a> {
    /// The node's transform in the world.
    pub(super) node: DAffine3,
    /// The instance's transform within the node.
    pub(super) instance: DAffine3,
    /// Empty unless the node has a skin.
    pub(super) joint_matrices: &'a [DMat4],
}

impl Pose<'_> {
    pub(super) fn rigid(&self) -> DAffine3 {
        self.node * self.instance
    }

    /// The world position of a vertex that `joints` move, and whether they mirror it. glTF ignores
    /// a skinned node's own transform, but where the two agree the node's is used, since it is
    /// exact.
    pub(super) fn place(&self, position: Vec3, joints: Option<DAffine3>) -> (Vec3, bool) {
        let rigid = self.rigid();
        let transform = joints.map_or(rigid, |joints| joints * self.instance);
        let exact = rigid.transform_point3(position);
        let moved = transform.transform_point3(position);
        let place = if moved.distance(exact) <= BIND_POSE_TOLERANCE_M {
            exact
        } else {
            moved
        };
        (place, transform.matrix3.determinant() < 0.0)
    }
}
