//! Another player's character: placed by snapshots, carried on between them, and drawn smoothly.

use crate::playback::{Playback, seconds_between};
use crate::smoothing::Offset;
use crate::{Smoothing, SmoothingMode};
use std::f64::consts::TAU;
use throng_movement::{Cache, Glider, Mode, State, Vec3, World};
use throng_protocol::{Attributes, Pose};

/// Without news for this long, a proxy stops where it is instead of running off.
const MAX_EXTRAPOLATION_S: f64 = 1.0;
/// A shorter offset cannot show in a wall, and is not swept.
const MIN_SWEPT_M: f64 = 0.001;
/// A distant walker is swept only once it has gone straight on for this long.
const COARSE_STEP_S: f64 = 0.12;

/// One frame, as every proxy needs it.
pub(crate) struct Frame<'a> {
    pub(crate) world: &'a World,
    pub(crate) smoothing: &'a Smoothing,
    /// The world time at which platforms are drawn.
    pub(crate) time_us: u64,
    pub(crate) step_s: f64,
    /// The owner's feet.
    pub(crate) eye: Vec3,
}

/// What only a simulated proxy needs.
struct Motion {
    /// The pose that last placed the capsule.
    applied: Pose,
    capsule: State,
    cache: Cache,
    offset: Offset,
    /// As much of the offset as keeps out of walls.
    shown_offset: Vec3,
    playback: Playback,
    /// How much longer it may be carried on.
    glide_s: f64,
    /// For how long it has been drawn ahead of its capsule.
    unswept_s: f64,
    displaced_from: Vec3,
}

pub struct Proxy {
    pose: Pose,
    /// Boxed, since most have none and a client holds hundreds.
    attributes: Option<Box<Attributes>>,
    motion: Option<Box<Motion>>,
}

fn capsule_at(pose: &Pose, frame: &Frame) -> State {
    let seat = pose.seat.and_then(|seat| Some((seat, frame.world.platform_pose(seat.platform, frame.time_us)?)));
    let mut state = State::dropped_at(seat.map_or(pose.feet(), |(seat, at)| at.to_world(seat.feet())), frame.time_us);
    (state.velocity, state.mode, state.yaw) = (pose.velocity(), pose.mode, u16::from(pose.yaw) << 8);
    (state.is_crouched, state.profile) = (pose.is_crouched, pose.profile);
    state.platform = seat.map(|(seat, _)| seat.platform);
    state
}

fn turn_rad(from: u16, to: u16) -> f64 {
    f64::from(to.wrapping_sub(from).cast_signed()) / 65_536.0 * TAU
}

impl Motion {
    fn new(pose: Pose, frame: &Frame) -> Box<Self> {
        let (capsule, (cache, offset, shown_offset, playback)) = (capsule_at(&pose, frame), Default::default());
        let displaced_from = capsule.feet;
        let mut motion = Box::new(Self {
            applied: pose,
            capsule,
            cache,
            offset,
            shown_offset,
            playback,
            glide_s: 0.0,
            unswept_s: 0.0,
            displaced_from,
        });
        motion.place(&pose, frame);
        motion.playback.push(pose, frame.smoothing.buffer_s);
        motion
    }

    fn glider<'a>(&'a mut self, world: &'a World) -> Glider<'a> {
        Glider::new(world, &mut self.cache, &mut self.capsule)
    }

    /// Along its floor.
    fn lead(&self) -> Vec3 {
        let (stride, slope) = (self.capsule.velocity.with_y(0.0) * self.unswept_s, self.capsule.footing.normal);
        if self.unswept_s > 0.0 { stride.with_y(-stride.dot(slope) / slope.y.max(0.5)) } else { Vec3::ZERO }
    }

    fn place(&mut self, pose: &Pose, frame: &Frame) {
        (self.applied, self.displaced_from, self.unswept_s) = (*pose, self.capsule.feet + self.lead(), 0.0);
        self.capsule = capsule_at(pose, frame);
        let was_inside = self.glider(frame.world).settle();
        // Rounding may leave a resting character in the floor or just off its ledge. It must not fall for that.
        let is_held = pose.velocity() == Vec3::ZERO && (was_inside || pose.mode == Mode::Walking);
        self.glide_s = if is_held { 0.0 } else { MAX_EXTRAPOLATION_S };
        if is_held {
            self.capsule.mode = pose.mode;
        }
    }

    fn extrapolate(&mut self, newest: &Pose, is_distant: bool, frame: &Frame) {
        let turn = self.glider(frame.world).ride_to(frame.time_us);
        self.capsule.yaw = self.capsule.yaw.wrapping_add_signed(turn);
        let is_news = *newest != self.applied;
        if is_news {
            let (old_yaw, gap_s) = (self.capsule.yaw, seconds_between(&self.applied, newest));
            self.place(newest, frame);
            let jump = self.capsule.feet - self.displaced_from;
            self.offset.absorb(frame.smoothing, jump, turn_rad(old_yaw, self.capsule.yaw), gap_s);
        }
        let step_s = frame.step_s.min(self.glide_s);
        if step_s > 0.0 && !(is_news && frame.smoothing.skip_prediction_on_update) {
            (self.unswept_s, self.glide_s) = (self.unswept_s + step_s, self.glide_s - step_s);
            if !is_distant || self.capsule.mode != Mode::Walking || self.unswept_s >= COARSE_STEP_S {
                let step_s = std::mem::take(&mut self.unswept_s);
                self.glider(frame.world).glide(step_s);
            }
        }
        self.offset.decay(frame.smoothing, frame.step_s, self.capsule.velocity == Vec3::ZERO || self.glide_s == 0.0);
    }

    fn interpolate(&mut self, frame: &Frame) {
        let Some((from, to, along)) = self.playback.advance(frame.step_s) else { return };
        let (start, end) = (capsule_at(&from, frame), capsule_at(&to, frame));
        let reach_m = frame.smoothing.snap_distance_m + start.velocity.length() * seconds_between(&from, &to);
        let left = if start.feet.distance(end.feet) > reach_m { 0.0 } else { 1.0 - along.max(0.0) };
        self.offset.yaw_rad = turn_rad(end.yaw, start.yaw) * left;
        let (drawn, wanted) = (self.capsule.feet, end.feet.lerp(start.feet, left));
        (self.displaced_from, self.capsule) = (start.feet, end);
        self.capsule.feet = wanted;
        // The straight line between two snapshots may cut a corner. It then slides round from where it was drawn.
        let way = wanted - start.feet;
        if left > 0.0 && self.glider(frame.world).free_part(start.feet, way) != way {
            self.capsule.feet = drawn;
            self.glider(frame.world).slide(wanted - drawn);
        } else if left > 0.0 {
            self.glider(frame.world).push_out();
        }
    }
}

impl Proxy {
    pub(crate) fn new(pose: Pose) -> Self {
        Self { pose, attributes: None, motion: None }
    }

    /// Returns whether they differ from those that it had.
    pub(crate) fn set_attributes(&mut self, attributes: Attributes) -> bool {
        let differ = attributes != *self.attributes();
        self.attributes = (!attributes.is_empty()).then(|| Box::new(attributes));
        differ
    }

    /// What the game's backend has set, such as a name.
    pub fn attributes(&self) -> &Attributes {
        const NONE: &Attributes = &Attributes::new();
        self.attributes.as_deref().unwrap_or(NONE)
    }

    pub(crate) fn receive(&mut self, pose: Pose, smoothing: &Smoothing) {
        // Around a handoff a zone repeats a pose, or has an older one than the zone before it showed.
        if pose.stamp < self.pose.stamp || pose == self.pose {
            return;
        }
        self.pose = pose;
        if let Some(motion) = self.motion.as_mut().filter(|_| smoothing.mode == SmoothingMode::Buffered) {
            motion.playback.push(pose, smoothing.buffer_s);
        }
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        let motion = self.motion.get_or_insert_with(|| Motion::new(self.pose, frame));
        let is_distant = motion.capsule.feet.distance(frame.eye) > frame.smoothing.detail_distance_m;
        match frame.smoothing.mode {
            SmoothingMode::Buffered => motion.interpolate(frame),
            _ => motion.extrapolate(&self.pose, is_distant, frame),
        }
        let (feet, offset) = (motion.capsule.feet, motion.offset.position + motion.lead());
        motion.shown_offset = if is_distant || offset.length() < MIN_SWEPT_M {
            offset
        } else {
            motion.glider(frame.world).free_part(feet, offset)
        };
    }

    /// Where to draw its feet.
    pub fn feet(&self) -> Vec3 {
        self.motion.as_ref().map_or_else(|| self.pose.feet(), |motion| motion.capsule.feet + motion.shown_offset)
    }

    /// Which way to draw it facing, about +Y. Zero faces +Z.
    pub fn yaw_rad(&self) -> f64 {
        let drawn = |motion: &Motion| turn_rad(0, motion.capsule.yaw) + motion.offset.yaw_rad;
        self.motion.as_deref().map_or_else(|| turn_rad(0, u16::from(self.pose.yaw) << 8), drawn)
    }

    /// Relative to its platform, if it has one.
    pub fn velocity(&self) -> Vec3 {
        self.motion.as_ref().map_or_else(|| self.pose.velocity(), |motion| motion.capsule.velocity)
    }

    pub fn mode(&self) -> Mode {
        self.motion.as_ref().map_or(self.pose.mode, |motion| motion.capsule.mode)
    }

    pub fn is_crouched(&self) -> bool {
        self.motion.as_ref().map_or(self.pose.is_crouched, |motion| motion.capsule.is_crouched)
    }

    /// For [`World::tunables`], which gives its size.
    pub fn profile(&self) -> u8 {
        self.pose.profile
    }

    /// The world time of the last snapshot's pose, rounded down to 4 ms.
    pub fn received_time_us(&self) -> u64 {
        self.pose.stamp.time_us()
    }

    /// For debugging: where the last snapshot put its feet.
    pub fn received_feet(&self) -> Vec3 {
        self.pose.feet()
    }

    /// For debugging: where its feet were thought to be when the last snapshot came.
    pub fn displaced_feet(&self) -> Vec3 {
        self.motion.as_ref().map_or_else(|| self.pose.feet(), |motion| motion.displaced_from)
    }
}
