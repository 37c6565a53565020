//! A proxy is another character as this client draws it: placed by snapshots, extrapolated or
//! interpolated between them, and smoothed.

use crate::body_motion::{BodyMotion, rotation_of};
use crate::frame::Frame;
use crate::playback::{Playback, seconds_between};
use crate::smoothing::Offset;
use crate::{DrawnBody, SmoothingMode};
use std::f64::consts::TAU;
use throng_movement::{Cache, Glider, Mode, OtherCapsule, State, Vec3, World};
use throng_protocol::{Animation, Attributes, BodyShape, MAX_EXTRAPOLATION_US, Pose, Seat, Status};

/// A shorter offset cannot show in a wall, and is not swept.
const MIN_SWEPT_M: f64 = 0.001;
/// A distant walking character is swept against the level only once it has gone straight on for
/// this long.
const COARSE_STEP_S: f64 = 0.12;

/// The state of a proxy that is simulated between snapshots. See `Options::simulate_proxies`.
struct Motion {
    /// The pose that last placed the capsule.
    applied: Pose,
    capsule: State,
    cache: Cache,
    offset: Offset,
    /// The part of `offset` that keeps the drawn character out of walls.
    shown_offset: Vec3,
    playback: Playback,
    /// The view time that the proxy has been extrapolated to.
    advanced_to_us: u64,
    /// The view time at which extrapolation stops.
    stops_at_us: u64,
    /// How long the proxy has been drawn ahead of its capsule, without a collision sweep.
    unswept_s: f64,
    displaced_from: Vec3,
    pitch_rad: f64,
}

/// What the game's backend has set.
#[derive(Default)]
struct Extras {
    attributes: Attributes,
    animation: Animation,
    shape: Option<BodyShape>,
    /// A body has this in place of a [`Motion`].
    body_motion: Option<Box<BodyMotion>>,
    seat: Option<Seat>,
    /// Where a passenger is drawn, while its carrier is in sight.
    seated_feet: Option<Vec3>,
}

/// Another character in sight.
pub struct Proxy {
    pose: Pose,
    /// Boxed, since most have none and a client holds hundreds.
    extras: Option<Box<Extras>>,
    motion: Option<Box<Motion>>,
}

/// The shortest signed turn between two yaws, which are in 65,536ths of a turn.
fn turn_rad(from: u16, to: u16) -> f64 {
    f64::from(to.wrapping_sub(from).cast_signed()) / 65_536.0 * TAU
}

impl Motion {
    fn new(pose: Pose, frame: &Frame) -> Box<Self> {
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
}

impl Proxy {
    pub(crate) fn new(pose: Pose) -> Self {
        Self {
            pose,
            extras: None,
            motion: None,
        }
    }

    /// Replaces the attributes, and returns whether they have changed.
    pub(crate) fn set_attributes(&mut self, attributes: Attributes) -> bool {
        let differ = attributes != *self.attributes();
        if differ {
            self.extras.get_or_insert_default().attributes = attributes;
        }
        differ
    }

    /// Returns whether the animation has changed.
    pub(crate) fn set_status(&mut self, status: Status) -> bool {
        let is_new_animation = status.animation != self.animation();
        if is_new_animation || status.body != self.shape() || status.seat != self.seat() {
            let extras = self.extras.get_or_insert_default();
            extras.animation = status.animation;
            extras.shape = status.body;
            extras.body_motion.take_if(|_| status.body.is_none());
            extras.seat = status.seat;
            extras.seated_feet.take_if(|_| status.seat.is_none());
        }
        is_new_animation
    }

    fn shape(&self) -> Option<BodyShape> {
        self.extras.as_ref()?.shape
    }

    /// How to draw it, if it is a rigid body and not a character.
    pub fn body(&self) -> Option<DrawnBody> {
        let extras = self.extras.as_ref()?;
        let motion = extras.body_motion.as_ref();
        Some(DrawnBody {
            shape: extras.shape?,
            centre: motion.map_or_else(|| self.pose.feet(), |motion| motion.centre),
            rotation: motion.map_or_else(|| rotation_of(&self.pose), |motion| motion.rotation),
        })
    }

    /// Whom it is a passenger of, and where on that carrier.
    pub fn seat(&self) -> Option<Seat> {
        self.extras.as_ref()?.seat
    }

    /// Where a passenger in one of its seats is drawn.
    pub(crate) fn feet_in(&self, seat: Seat) -> Vec3 {
        seat.feet(self.feet(), self.yaw_rad())
    }

    pub(crate) fn set_seated_feet(&mut self, feet: Option<Vec3>) {
        self.extras.get_or_insert_default().seated_feet = feet;
    }

    /// The capsule that the owner meets in a move that ends at `time_us`. None for a body or a
    /// passenger.
    pub(crate) fn capsule_for_contact(
        &self,
        character: u64,
        world: &World,
        view_time_us: u64,
        time_us: u64,
    ) -> Option<OtherCapsule> {
        if self.pose.orientation.is_some() || self.seat().is_some() {
            return None;
        }
        let pose = self.motion.as_ref().map_or(&self.pose, |it| &it.applied);
        let feet = match &self.motion {
            // The authority holds a client to the exact place of a character that stands still.
            Some(motion) if !pose.is_at_rest() => {
                let capsule = &motion.capsule;
                world.carried(capsule.platform, self.feet(), capsule.time_us..time_us)
            }
            _ => {
                let longest_s = MAX_EXTRAPOLATION_US as f64 / 1e6;
                pose.feet_after(pose.age_s(view_time_us).min(longest_s), world, time_us)
            }
        };
        Some(pose.capsule_of(character).at(feet))
    }

    /// The number that the game's backend has set, and when. [`crate::DrawnPose`] has how far into
    /// it the character is.
    pub fn animation(&self) -> Animation {
        let extras = self.extras.as_ref();
        extras.map_or(Animation::default(), |extras| extras.animation)
    }

    /// What the game's backend has set, such as a name.
    pub fn attributes(&self) -> &Attributes {
        const NONE: &Attributes = &Attributes::new();
        self.extras.as_ref().map_or(NONE, |it| &it.attributes)
    }

    /// Reads both ends of what [`Self::receive`] needs, which may lie in two cache lines.
    pub(crate) fn prefetch(&self) {
        std::hint::black_box((self.pose.stamp, self.pose.profile, self.motion.is_some()));
    }

    /// Without a `pitch`, the character keeps its last.
    pub(crate) fn receive(&mut self, mut pose: Pose, pitch: Option<i8>) {
        // Around a handoff a zone may repeat a pose, or send an older one than the previous zone
        // did.
        if pose.stamp < self.pose.stamp {
            pose = self.pose;
        }
        pose.pitch = pitch.unwrap_or(self.pose.pitch);
        if pose == self.pose {
            return;
        }
        self.pose = pose;
        if let Some(motion) = &mut self.motion {
            motion.playback.push(pose);
        } else if pose.orientation.is_some()
            && let Some(motion) = self.extras.as_mut().and_then(|it| it.body_motion.as_mut())
        {
            motion.playback.push(pose);
        }
    }

    /// See [`Playback::wait_s`].
    pub(crate) fn wait_s(&self) -> f64 {
        self.motion
            .as_ref()
            .map_or(0.0, |motion| motion.playback.wait_s())
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        let is_too_far =
            self.pose.feet().distance_squared(frame.eye) > frame.simulation_distance_m.powi(2);
        if is_too_far || self.pose.orientation.is_some() {
            self.motion = None;
            return self.advance_body(is_too_far, frame);
        }
        let motion = self
            .motion
            .get_or_insert_with(|| Motion::new(self.pose, frame));
        let is_distant =
            motion.capsule.feet.distance(frame.eye) > frame.smoothing.detail_distance_m;
        match frame.smoothing.mode {
            SmoothingMode::Buffered => motion.interpolate(frame),
            _ => motion.extrapolate(is_distant, frame),
        }
        let feet = motion.capsule.feet;
        let offset = motion.offset.position + motion.lead();
        motion.shown_offset = if is_distant || offset.length() < MIN_SWEPT_M {
            offset
        } else {
            motion.glider(frame.world).unblocked_offset(feet, offset)
        };
    }

    fn advance_body(&mut self, is_too_far: bool, frame: &Frame) {
        let Some(extras) = &mut self.extras else {
            return;
        };
        match extras.shape.filter(|_| !is_too_far) {
            Some(shape) => extras
                .body_motion
                .get_or_insert_with(|| BodyMotion::new(self.pose))
                .advance(shape, frame),
            None => extras.body_motion = None,
        }
    }

    /// Where to draw the character's feet, or a body's centre.
    pub fn feet(&self) -> Vec3 {
        if let Some(extras) = &self.extras {
            let centre = extras.body_motion.as_ref().map(|motion| motion.centre);
            if let Some(feet) = extras.seated_feet.or(centre) {
                return feet;
            }
        }
        self.motion.as_ref().map_or_else(
            || self.pose.feet(),
            |motion| motion.capsule.feet + motion.shown_offset,
        )
    }

    /// Which way to draw the character facing, about +Y. Zero faces +Z.
    pub fn yaw_rad(&self) -> f64 {
        let drawn = |motion: &Motion| turn_rad(0, motion.capsule.yaw) + motion.offset.yaw_rad;
        self.motion
            .as_deref()
            .map_or_else(|| turn_rad(0, u16::from(self.pose.yaw) << 8), drawn)
    }

    /// How far up the character looks, from minus to plus a quarter turn.
    pub fn pitch_rad(&self) -> f64 {
        self.motion
            .as_ref()
            .map_or_else(|| self.pose.pitch_rad(), |motion| motion.pitch_rad)
    }

    /// The velocity, relative to the character's platform if it has one.
    pub fn velocity(&self) -> Vec3 {
        self.motion
            .as_ref()
            .map_or_else(|| self.pose.velocity(), |motion| motion.capsule.velocity)
    }

    pub fn mode(&self) -> Mode {
        self.motion
            .as_ref()
            .map_or(self.pose.mode, |motion| motion.capsule.mode)
    }

    pub fn is_crouched(&self) -> bool {
        self.motion
            .as_ref()
            .map_or(self.pose.is_crouched, |motion| motion.capsule.is_crouched)
    }

    /// The movement profile. Pass it to [`World::tunables`] for the character's size.
    pub fn profile(&self) -> u8 {
        self.pose.profile
    }

    /// The world time of the last snapshot's pose, in steps of 4 ms. It is drawn when the view time
    /// reaches that.
    pub fn received_time_us(&self) -> u64 {
        self.pose.stamp.time_us()
    }

    /// For debugging: where the last snapshot put its feet.
    pub fn received_feet(&self) -> Vec3 {
        self.pose.feet()
    }

    /// For debugging: where its feet were thought to be when the last snapshot came.
    pub fn displaced_feet(&self) -> Vec3 {
        self.motion
            .as_ref()
            .map_or_else(|| self.pose.feet(), |motion| motion.displaced_from)
    }
}
