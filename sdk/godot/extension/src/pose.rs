//! The `ThrongPose` class tells a script where and how to draw one character or rigid body.

use crate::convert::{to_body_transform, to_godot, to_transform};
use godot::prelude::*;
use throng_client::{BodyShape, DrawnPose};

/// A character as it should be drawn now. It is an upright capsule, unless `is_body`.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub(crate) struct ThrongPose {
    #[var(no_set)]
    character: i64,
    /// Its origin is the capsule's lowest point, and it faces along its +Z, as imported models do.
    /// For a body, it is the centre and the orientation.
    #[var(no_set)]
    transform: Transform3D,
    /// Relative to its platform, if it has one.
    #[var(no_set)]
    velocity: Vector3,
    #[var(no_set)]
    radius: f64,
    #[var(no_set)]
    height: f64,
    /// "walking", "falling", "swimming", "flying", "climbing" or "none".
    #[var(no_set)]
    mode: StringName,
    #[var(no_set)]
    is_crouched: bool,
    /// The movement profile: 0 for none, and otherwise its place among the config file's profiles,
    /// in the order of their names.
    #[var(no_set)]
    profile: u8,
    /// How far up it looks, in radians.
    #[var(no_set)]
    pitch: f64,
    /// The number that the game's backend has set. The player's own character has none.
    #[var(no_set)]
    animation: u32,
    /// How many seconds into that animation it is. Zero if none has been set.
    #[var(no_set)]
    animation_time: f64,
    /// It is a rigid body. Its `radius` and `height` are then those of the sphere around it.
    #[var(no_set)]
    is_body: bool,
    /// "sphere" or "box". It is empty for a character.
    #[var(no_set)]
    body_shape: StringName,
    /// Along the body's own axes. For a sphere, each is the diameter. It is zero for a character.
    #[var(no_set)]
    body_size: Vector3,
    /// The character that it is a passenger of, or 0.
    #[var(no_set)]
    carrier: i64,
    /// The team that the game's backend has set. The player's own character has 0.
    #[var(no_set)]
    team: u32,
    /// It is beyond the nearest 256, and so is placed more coarsely and has no pitch.
    #[var(no_set)]
    is_far: bool,
}

impl ThrongPose {
    pub(crate) fn of(pose: DrawnPose) -> Gd<Self> {
        let shape = pose.body.map(|body| body.shape);
        let body_shape = match shape {
            Some(BodyShape::Sphere { .. }) => "sphere",
            Some(BodyShape::Box { .. }) => "box",
            None => "",
        };
        let transform = match pose.body {
            Some(body) => to_body_transform(body),
            None => to_transform(pose.feet, pose.yaw_rad),
        };
        Gd::from_object(Self {
            character: pose.character.cast_signed(),
            transform,
            velocity: to_godot(pose.velocity),
            radius: pose.radius_m,
            height: pose.height_m,
            mode: pose.mode.label().into(),
            is_crouched: pose.is_crouched,
            profile: pose.profile,
            pitch: pose.pitch_rad,
            animation: pose.animation,
            animation_time: pose.animation_time_s,
            is_body: shape.is_some(),
            body_shape: body_shape.into(),
            body_size: to_godot(shape.map(BodyShape::size).unwrap_or_default()),
            carrier: pose.carrier.unwrap_or(0).cast_signed(),
            team: pose.team,
            is_far: pose.is_far,
        })
    }
}
