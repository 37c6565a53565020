//! The shapes of bodies and characters, and the tests between two of them.

use crate::frame::{Frame, narrow, widen};
use rapier3d::parry::query::{ShapeCastOptions, cast_shapes, intersection_test};
use rapier3d::prelude::{SharedShape, Vector};
use throng_movement::{Bounds, Capsule, Quat, Vec3, World};
use throng_protocol::{BodyShape, Pose};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Sphere { radius_m: f64 },
    Box { size: Vec3 },
    Capsule(Capsule),
}

impl From<BodyShape> for Shape {
    fn from(shape: BodyShape) -> Self {
        match shape {
            BodyShape::Sphere { .. } => Self::Sphere {
                radius_m: shape.inner_radius_m(),
            },
            BodyShape::Box { .. } => Self::Box { size: shape.size() },
        }
    }
}

impl Shape {
    pub(crate) fn shared(self) -> SharedShape {
        match self {
            Self::Sphere { radius_m } => SharedShape::ball(radius_m as f32),
            Self::Box { size } => {
                let half = narrow(size / 2.0);
                SharedShape::cuboid(half.x, half.y, half.z)
            }
            Self::Capsule(Capsule {
                radius_m,
                half_height_m,
            }) => SharedShape::capsule_y((half_height_m - radius_m) as f32, radius_m as f32),
        }
    }
}

/// A shape at some place in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placed {
    pub shape: Shape,
    pub centre: Vec3,
    pub rotation: Quat,
}

impl Placed {
    pub fn upright(shape: Shape, centre: Vec3) -> Self {
        Self {
            shape,
            centre,
            rotation: Quat::IDENTITY,
        }
    }

    /// A character in this `pose` with its feet at `position`, or a `body` with its centre there.
    pub fn of(world: &World, pose: &Pose, body: Option<BodyShape>, position: Vec3) -> Self {
        if let Some((shape, orientation)) = body.zip(pose.orientation) {
            return Self {
                shape: shape.into(),
                centre: position,
                rotation: orientation.rotation(),
            };
        }
        let capsule = world.tunables(pose.profile).capsule(pose.is_crouched);
        Self::upright(
            Shape::Capsule(capsule),
            position + Vec3::Y * capsule.half_height_m,
        )
    }

    pub fn bounds(&self) -> Bounds {
        let half_size = match self.shape {
            Shape::Sphere { radius_m } => Vec3::splat(radius_m),
            Shape::Capsule(capsule) => Vec3::splat(capsule.radius_m).with_y(capsule.half_height_m),
            Shape::Box { size } => {
                let edges = Vec3::AXES.map(|axis| (self.rotation * (axis * size)).abs());
                edges.into_iter().sum::<Vec3>() / 2.0
            }
        };
        Bounds::around([self.centre]).grown(half_size)
    }

    pub fn touches(&self, other: &Self) -> bool {
        let frame = Frame {
            origin: self.centre,
        };
        let [own_pose, other_pose] = [self, other].map(|it| frame.pose(it.centre, it.rotation));
        let [own, other] = [self, other].map(|it| it.shape.shared());
        intersection_test(&own_pose, &*own, &other_pose, &*other).is_ok_and(|it| it.intersecting)
    }

    /// Casts this shape along the unit vector `direction`. Returns the distance at which it touches
    /// `other`, and the normal of `other` there.
    pub fn meets(&self, direction: Vec3, other: &Self) -> Option<(f64, Vec3)> {
        // The cast starts close to `other`, where `f32` is precise.
        let span_m = |it: &Self| it.bounds().min.distance(it.bounds().max);
        let ahead_m = (other.centre - self.centre).dot(direction);
        let skipped_m = (ahead_m - span_m(self) - span_m(other)).max(0.0);
        let frame = Frame {
            origin: other.centre,
        };
        let hit = cast_shapes(
            &frame.pose(self.centre + direction * skipped_m, self.rotation),
            narrow(direction),
            &*self.shape.shared(),
            &frame.pose(other.centre, other.rotation),
            Vector::ZERO,
            &*other.shape.shared(),
            ShapeCastOptions::default(),
        );
        let hit = hit.ok()??;
        let normal = (other.rotation * widen(hit.normal2)).normalize_or(-direction);
        Some((skipped_m + f64::from(hit.time_of_impact), normal))
    }
}
