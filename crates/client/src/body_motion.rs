//! Draws a rigid body between its snapshots: in a straight line and at a steady spin, up to
//! whatever is in its way.

use crate::SmoothingMode;
use crate::frame::Frame;
use crate::playback::{Playback, seconds_between};
use crate::smoothing::Offset;
use throng_movement::{Cache, Capsule, Quat, Vec3, cast_nearby};
use throng_protocol::{BodyShape, Pose};

/// An awake body is sent at least five times a second, and cannot be guessed for much longer.
const MAX_GUESS_S: f64 = 0.3;
/// The sphere that is swept ahead is this much smaller than the body, so that it clears the floor
/// on which the body rolls.
const SWEPT_SHARE: f64 = 0.8;

pub(crate) fn rotation_of(pose: &Pose) -> Quat {
    pose.orientation.map_or(Quat::IDENTITY, |it| it.rotation())
}

pub(crate) struct BodyMotion {
    pub(crate) playback: Playback,
    applied: Pose,
    /// In radians a second about each axis, as the last two poses show it.
    angular_velocity: Vec3,
    cache: Cache,
    offset: Offset,
    pub(crate) centre: Vec3,
    pub(crate) rotation: Quat,
}

impl BodyMotion {
    pub(crate) fn new(pose: Pose) -> Box<Self> {
        Box::new(Self {
            playback: Playback::new(pose),
            applied: pose,
            angular_velocity: Vec3::ZERO,
            cache: Cache::default(),
            offset: Offset::default(),
            centre: pose.feet(),
            rotation: rotation_of(&pose),
        })
    }

    pub(crate) fn advance(&mut self, shape: BodyShape, frame: &Frame) {
        let smoothing = frame.smoothing;
        let due = self.playback.seek(frame.view_time_us);
        let mut guess = self.guess(&self.applied.clone(), shape, frame);
        if due != self.applied {
            let gap_s = seconds_between(&self.applied, &due);
            let old_guess = std::mem::replace(&mut guess, self.guess(&due, shape, frame));
            self.offset.absorb(smoothing, guess - old_guess, 0.0, gap_s);
            self.angular_velocity = self.spin_towards(&due, gap_s);
            self.applied = due;
        }
        self.offset.decay(smoothing, frame.step_s, due.is_at_rest());
        self.centre = guess + self.offset.position;

        let age_s = due.age_s(frame.view_time_us);
        if age_s > MAX_GUESS_S {
            self.angular_velocity = Vec3::ZERO;
        }
        let turn = |span_s: f64| Quat::from_scaled_axis(self.angular_velocity * span_s);
        let wanted = turn(age_s.max(0.0)) * rotation_of(&due);
        let share = match smoothing.mode {
            SmoothingMode::Off => 1.0,
            _ => (frame.step_s / smoothing.position_time_s).min(1.0),
        };
        let turned = turn(frame.step_s) * self.rotation;
        self.rotation = turned.slerp(wanted, share).normalize();
    }

    fn spin_towards(&self, next: &Pose, gap_s: f64) -> Vec3 {
        if gap_s == 0.0 || gap_s > MAX_GUESS_S || next.is_at_rest() {
            return Vec3::ZERO;
        }
        let turn = rotation_of(next) * rotation_of(&self.applied).inverse();
        let shorter_way = if turn.w < 0.0 { -turn } else { turn };
        shorter_way.to_scaled_axis() / gap_s
    }

    /// Where `pose` puts the centre at the view time.
    fn guess(&mut self, pose: &Pose, shape: BodyShape, frame: &Frame) -> Vec3 {
        let start = pose.feet_after(0.0, frame.world, frame.time_us);
        let way = pose.velocity() * pose.age_s(frame.view_time_us).clamp(0.0, MAX_GUESS_S);
        let radius_m = shape.inner_radius_m() * SWEPT_SHARE;
        let is_detailed = start.distance(frame.eye) <= frame.smoothing.detail_distance_m;
        if way == Vec3::ZERO || !is_detailed {
            return start + way;
        }
        let sphere = Capsule {
            radius_m,
            half_height_m: radius_m,
        };
        let bottom = start - Vec3::Y * radius_m;
        let cache = &mut self.cache;
        let wall = cast_nearby(frame.world, cache, frame.time_us, sphere, bottom, way);
        start + wall.map_or(way, |wall| way.clamp_length_max(wall.distance_m))
    }
}
