//! Moves a near character between its snapshots: extrapolated against the level or interpolated,
//! and smoothed.

use crate::SmoothingMode;
use crate::frame::Frame;
use crate::playback::{Playback, seconds_between};
use crate::smoothing::Offset;
use std::f64::consts::TAU;
use throng_movement::{Cache, Glider, Mode, State, Vec3, World};
use throng_protocol::{MAX_EXTRAPOLATION_US, Pose};

/// A shorter offset cannot show in a wall, and is not swept.
const MIN_SWEPT_M: f64 = 0.001;
/// A distant walking character is swept against the level only once it has gone straight on for
/// this long.
const COARSE_STEP_S: f64 = 0.12;

/// The state of a proxy that is simulated between snapshots. See `Options::simulate_proxies`.
pub(crate) struct Motion {
    /// The pose that last placed the capsule.
    pub(crate) applied: Pose,
    pub(crate) capsule: State,
    cache: Cache,
    offset: Offset,
    /// The part of `offset` that keeps the drawn character out of walls.
    shown_offset: Vec3,
    pub(crate) playback: Playback,
    /// The view time that the proxy has been extrapolated to.
    advanced_to_us: u64,
    /// The view time at which extrapolation stops.
    stops_at_us: u64,
    /// How long the proxy has been drawn ahead of its capsule, without a collision sweep.
    unswept_s: f64,
    pub(crate) displaced_from: Vec3,
    pub(crate) pitch_rad: f64,
}

/// The shortest signed turn between two yaws, which are in 65,536ths of a turn.
pub(crate) fn turn_rad(from: u16, to: u16) -> f64 {
    f64::from(to.wrapping_sub(from).cast_signed()) / 65_536.0 * TAU
}

impl Motion {
    pub(crate) fn new(pose: Pose, frame: &Frame) -> Box<Self> {
        let capsule = pose.to_state(frame.world, frame.time_us);
        let displaced_from = capsule.feet;
        let mut motion = Box::new(Self {
            applied: pose,
            capsule,
            cache: Cache::default(),
            offset: Offset::default(),
            shown_offset: Vec3::ZERO,
            playback: Playback::new(pose),
            advanced_to_us: 0,
            stops_at_us: 0,
            unswept_s: 0.0,
            displaced_from,
            pitch_rad: pose.pitch_rad(),
        });
        motion.place(&pose, frame);
        motion
    }

    fn glider<'a>(&'a mut self, world: &'a World) -> Glider<'a> {
        Glider::new(world, &mut self.cache, &mut self.capsule)
    }

    /// How far the proxy is drawn ahead of its capsule. A walking character's lead follows its
    /// floor.
    fn lead(&self) -> Vec3 {
        if self.capsule.mode != Mode::Walking {
            return self.capsule.velocity * self.unswept_s;
        }
        let stride = self.capsule.velocity.with_y(0.0) * self.unswept_s;
        let slope = self.capsule.footing.normal;
        if self.unswept_s > 0.0 {
            stride.with_y(-stride.dot(slope) / slope.y.max(0.5))
        } else {
            Vec3::ZERO
        }
    }

    fn place(&mut self, pose: &Pose, frame: &Frame) {
        self.applied = *pose;
        self.displaced_from = self.capsule.feet + self.lead();
        self.unswept_s = 0.0;
        self.capsule = pose.to_state(frame.world, frame.time_us);
        let was_inside = self.glider(frame.world).settle();
        // Rounding may leave a resting character in the floor or just off its ledge. It must not
        // fall for that.
        let is_held = pose.velocity() == Vec3::ZERO && (was_inside || pose.mode == Mode::Walking);
        self.advanced_to_us = pose.stamp.time_us();
        self.stops_at_us =
            self.advanced_to_us
                .saturating_add(if is_held { 0 } else { MAX_EXTRAPOLATION_US });
        if is_held {
            self.capsule.mode = pose.mode;
        }
    }

    /// Extrapolates to the view time. When the sweep is skipped, for a distant walking character or
    /// without `may_sweep`, the capsule stays and only the lead grows.
    fn advance_to_view_time(&mut self, is_distant: bool, may_sweep: bool, frame: &Frame) {
        let step_us = frame
            .view_time_us
            .min(self.stops_at_us)
            .saturating_sub(self.advanced_to_us);
        self.advanced_to_us += step_us;
        self.unswept_s += step_us as f64 / 1e6;
        let may_wait =
            is_distant && self.capsule.mode == Mode::Walking && self.unswept_s < COARSE_STEP_S;
        if may_sweep && !may_wait && self.unswept_s > 0.0 {
            let step_s = std::mem::take(&mut self.unswept_s);
            self.glider(frame.world).glide(step_s);
        }
    }

    fn extrapolate(&mut self, is_distant: bool, frame: &Frame) {
        let turn = self.glider(frame.world).ride_to(frame.time_us);
        self.capsule.yaw = self.capsule.yaw.wrapping_add_signed(turn);
        let due = self.playback.seek(frame.view_time_us);
        let is_new_pose = due != self.applied;
        let may_sweep = !(is_new_pose && frame.smoothing.skip_prediction_on_update);
        self.advance_to_view_time(is_distant, may_sweep, frame);
        if is_new_pose {
            // The old guess and the new one are compared at the same time, so steady motion leaves
            // nothing to smooth.
            let old_yaw = self.capsule.yaw;
            let gap_s = seconds_between(&self.applied, &due);
            self.place(&due, frame);
            self.advance_to_view_time(is_distant, may_sweep, frame);
            let jump = self.capsule.feet + self.lead() - self.displaced_from;
            self.offset.absorb(
                frame.smoothing,
                jump,
                turn_rad(old_yaw, self.capsule.yaw),
                gap_s,
            );
        }
        let is_at_rest =
            self.capsule.velocity == Vec3::ZERO || self.advanced_to_us >= self.stops_at_us;
        self.offset.decay(frame.smoothing, frame.step_s, is_at_rest);
        let share = match frame.smoothing.mode {
            SmoothingMode::Off => 1.0,
            _ => (frame.step_s / frame.smoothing.rotation_time_s).min(1.0),
        };
        self.pitch_rad += (due.pitch_rad() - self.pitch_rad) * share;
    }

    fn interpolate(&mut self, frame: &Frame) {
        let (from, to, along) = self.playback.advance(frame);
        let start = from.to_state(frame.world, frame.time_us);
        let end = to.to_state(frame.world, frame.time_us);
        let reach_m =
            frame.smoothing.snap_distance_m + start.velocity.length() * seconds_between(&from, &to);
        let left = if start.feet.distance(end.feet) > reach_m {
            0.0
        } else {
            1.0 - along.max(0.0)
        };
        self.offset.yaw_rad = turn_rad(end.yaw, start.yaw) * left;
        self.pitch_rad = to.pitch_rad() + (from.pitch_rad() - to.pitch_rad()) * left;
        let drawn = self.capsule.feet;
        let wanted = end.feet.lerp(start.feet, left);
        self.displaced_from = start.feet;
        self.capsule = end;
        self.capsule.feet = wanted;
        // The straight line between two snapshots may cut a corner. The capsule then slides round
        // the corner from where it was last drawn.
        let way = wanted - start.feet;
        if left > 0.0 && self.glider(frame.world).unblocked_offset(start.feet, way) != way {
            self.capsule.feet = drawn;
            self.glider(frame.world).slide(wanted - drawn);
        } else if left > 0.0 {
            self.glider(frame.world).push_out();
        }
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        let is_distant = self.capsule.feet.distance(frame.eye) > frame.smoothing.detail_distance_m;
        match frame.smoothing.mode {
            SmoothingMode::Buffered => self.interpolate(frame),
            _ => self.extrapolate(is_distant, frame),
        }
        let feet = self.capsule.feet;
        let offset = self.offset.position + self.lead();
        self.shown_offset = if is_distant || offset.length() < MIN_SWEPT_M {
            offset
        } else {
            self.glider(frame.world).unblocked_offset(feet, offset)
        };
    }

    pub(crate) fn feet(&self) -> Vec3 {
        self.capsule.feet + self.shown_offset
    }

    pub(crate) fn yaw_rad(&self) -> f64 {
        turn_rad(0, self.capsule.yaw) + self.offset.yaw_rad
    }
}
