//! What a pager keeps of a character between two editions: its newest packed pose.

use crate::packed_pose::PackedPose;
use std::sync::Arc;
use throng_domain::{Duration, WorldTime};
use throng_movement::{Mode, Vec3};
use throng_protocol::{MAX_EXTRAPOLATION_US, Pose, Status};

/// Velocity is measured over at least this long, since positions are whole centimetres.
const MIN_MEASURED_S: f64 = 0.2;
/// A character that rises or falls more slowly is taken to be in a jump, and extrapolated level.
const MAX_JUMP_M_S: f64 = 8.0;
/// A character's last zone drops it from its page within this time.
const SETTLING: Duration = Duration::from_secs(1);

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
    /// By then no other zone has it in a page, whose pose a client may have taken for the newer.
    pub(super) settled_at: WorldTime,
    /// An earlier pose, and the velocity that its positions showed up to that.
    measured: (Pose, Vec3),
}

fn public_status(packed: &PackedPose) -> Option<Status> {
    let (appearance, _) = packed.appearance_ref().split().ok()?;
    appearance.is_public().then(|| Status::of(&appearance))
}

impl Published {
    pub(super) fn new(now: WorldTime, packed: &PackedPose) -> Self {
        Self {
            pose: packed.pose,
            appearance: packed.appearance.clone(),
            public_status: public_status(packed),
            is_gone: false,
            tick: 0,
            is_fresh: false,
            is_in_a_page: false,
            settled_at: now + SETTLING,
            measured: (packed.pose, packed.pose.velocity()),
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
        let (earlier, velocity) = &mut self.measured;
        let elapsed_s = earlier.age_s(self.pose.stamp.time_us());
        if elapsed_s >= MIN_MEASURED_S {
            *velocity = (self.pose.feet() - earlier.feet()) / elapsed_s;
            *earlier = self.pose;
        }
    }

    /// The velocity at which to extrapolate it. A pose leaves out its platform's, and its slope's.
    fn velocity(&self) -> Vec3 {
        let own = self.pose.velocity();
        let (_, measured) = self.measured;
        match self.pose.mode {
            _ if self.pose.base.is_some() => measured,
            Mode::Falling if own.y.abs() < MAX_JUMP_M_S => own.with_y(0.0),
            Mode::Walking => {
                let along = measured.with_y(0.0);
                let slope = along * measured.y / along.length_squared().max(1.0);
                own.with_y(own.dot(slope.clamp_length_max(1.0)))
            }
            _ => own,
        }
    }

    /// None if the character must not be in a page.
    pub(super) fn status(&self) -> Option<Status> {
        self.public_status.filter(|_| !self.is_gone)
    }

    /// Its feet at `now`, and the velocity at which to extrapolate it from there.
    pub(super) fn motion(&self, now: WorldTime) -> (Vec3, Vec3) {
        let velocity = self.velocity();
        let longest_s = MAX_EXTRAPOLATION_US as f64 / 1e6;
        let age_s = self.pose.age_s(now.as_micros());
        let feet = self.pose.feet() + velocity * age_s.clamp(-longest_s, longest_s);
        (feet, velocity)
    }
}
