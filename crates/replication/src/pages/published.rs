//! What a pager keeps of a character between two editions: its newest packed pose.

use crate::packed_pose::PackedPose;
use std::sync::Arc;
use throng_domain::WorldTime;
use throng_movement::{Mode, Vec3};
use throng_protocol::{MAX_EXTRAPOLATION_US, Pose, Status};

/// A rider's velocity is measured over at least this long, since positions are whole centimetres.
const MIN_MEASURED_S: f64 = 0.2;
/// A character that rises or falls more slowly is taken to be in a jump, and extrapolated level.
const MAX_JUMP_M_S: f64 = 8.0;

pub(super) struct Published {
    pub(super) pose: Pose,
    appearance: Option<Arc<[u8]>>,
    /// None unless every team sees the character.
    public_status: Option<Status>,
    is_gone: bool,
    pub(super) tick: u64,
    /// It has been published since the last edition.
    pub(super) is_fresh: bool,
    pub(super) is_in_a_page: bool,
    /// For a rider: an earlier pose, and its velocity in world space up to that.
    ride: Option<(Pose, Vec3)>,
}

fn public_status(packed: &PackedPose) -> Option<Status> {
    let (appearance, _) = packed.appearance_ref().split().ok()?;
    appearance.is_public().then(|| Status::of(&appearance))
}

impl Published {
    pub(super) fn new(packed: &PackedPose) -> Self {
        Self {
            pose: packed.pose,
            appearance: packed.appearance.clone(),
            public_status: public_status(packed),
            is_gone: false,
            tick: 0,
            is_fresh: false,
            is_in_a_page: false,
            ride: None,
        }
    }

    pub(super) fn update(&mut self, tick: u64, packed: &PackedPose) {
        let address = |appearance: &Option<Arc<[u8]>>| appearance.as_deref().map(<[u8]>::as_ptr);
        if address(&self.appearance) != address(&packed.appearance) {
            self.appearance.clone_from(&packed.appearance);
            self.public_status = public_status(packed);
        }
        self.pose = packed.pose;
        self.is_gone = packed.is_gone;
        self.tick = tick;
        self.is_fresh = true;
        self.measure_ride();
    }

    /// A rider's pose has only its velocity on the platform.
    fn measure_ride(&mut self) {
        let pose = self.pose;
        if pose.base.is_none() {
            self.ride = None;
            return;
        }
        let (earlier, velocity) = self.ride.get_or_insert((pose, pose.velocity()));
        let elapsed_s = earlier.age_s(pose.stamp.time_us());
        if elapsed_s >= MIN_MEASURED_S {
            *velocity = (pose.feet() - earlier.feet()) / elapsed_s;
            *earlier = pose;
        }
    }

    /// None if the character must not be in a page.
    pub(super) fn status(&self) -> Option<Status> {
        self.public_status.filter(|_| !self.is_gone)
    }

    /// Its feet at `now`, and the velocity at which to extrapolate it from there.
    pub(super) fn motion(&self, now: WorldTime) -> (Vec3, Vec3) {
        let mut velocity = self.ride.map_or(self.pose.velocity(), |(_, world)| world);
        if self.pose.mode == Mode::Falling && velocity.y.abs() < MAX_JUMP_M_S {
            velocity.y = 0.0;
        }
        let longest_s = MAX_EXTRAPOLATION_US as f64 / 1e6;
        let age_s = self.pose.age_s(now.as_micros());
        let feet = self.pose.feet() + velocity * age_s.clamp(-longest_s, longest_s);
        (feet, velocity)
    }
}
