//! A proxy is another character as this client draws it: placed by snapshots if it is near, and by
//! pages if it is far.

use crate::DrawnBody;
use crate::blend::Blend;
use crate::body_motion::{BodyMotion, rotation_of};
use crate::frame::Frame;
use crate::motion::{Motion, turn_rad};
use throng_movement::{Capsule, Mode, OtherCapsule, Vec3, World, cast};
use throng_protocol::{
    Animation, Attributes, BodyShape, MAX_EXTRAPOLATION_US, MAX_FAR_EXTRAPOLATION_S, Pose, Seat,
    Stamp, Status,
};

/// A far character is carried back this long at most, when the view time is before its pose.
const MAX_FAR_REWIND_S: f64 = 1.0;
/// A far character that falls gets new poses more often than this.
const FALL_LOOKAHEAD_S: f64 = 1.0;
const FALL_PROBE: Capsule = Capsule {
    radius_m: 0.05,
    half_height_m: 0.05,
};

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
    /// Boxed, since most have none and a client holds thousands.
    extras: Option<Box<Extras>>,
    motion: Option<Box<Motion>>,
    team: u32,
    /// How far past its pose a far proxy is drawn, in a straight line.
    far_age_s: f32,
    /// The most that it will be, which is less for one that falls towards the ground.
    max_far_age_s: f32,
    blend: Blend,
    is_far: bool,
    /// A far proxy that stands on a platform, and has that one's velocity.
    is_carried: bool,
    /// The last frame has simulated it, so it must go on from where it was drawn.
    is_simulated: bool,
    /// It has a new pose or has changed between near and far, and the next frame must blend that in.
    has_jumped: bool,
}

/// Pages round an animation's start to a stamp.
fn identity(animation: Animation) -> (Stamp, u32) {
    (Stamp::at(animation.started_at_us), animation.number)
}

impl Proxy {
    pub(crate) fn new(pose: Pose) -> Self {
        Self {
            pose,
            extras: None,
            motion: None,
            team: 0,
            far_age_s: 0.0,
            max_far_age_s: 0.0,
            blend: Blend::default(),
            is_far: false,
            is_carried: false,
            is_simulated: false,
            has_jumped: false,
        }
    }

    /// One that has yet to get its pose.
    pub(crate) fn far() -> Self {
        Self {
            is_far: true,
            ..Self::new(Pose::default())
        }
    }

    /// Takes a pose from a page.
    pub(crate) fn receive_far(&mut self, pose: Pose, is_carried: bool) {
        let drawn = self.drawn();
        self.pose = Pose {
            profile: self.pose.profile,
            ..pose
        };
        self.far_age_s = 0.0;
        self.max_far_age_s = MAX_FAR_EXTRAPOLATION_S as f32;
        self.is_carried = is_carried;
        self.stay_at(drawn);
    }

    /// Carries on from the proxy of the other kind that has shown this character until now.
    pub(crate) fn take_over_from(&mut self, earlier: &mut Self) {
        self.is_simulated = earlier.is_simulated;
        self.stay_at(earlier.drawn());
        let attributes = earlier.extras.as_mut().map(|it| &mut it.attributes);
        self.set_attributes(attributes.map(std::mem::take).unwrap_or_default());
        self.set_later_animation(earlier.animation());
    }

    /// Forgets how it was drawn, and what only snapshots keep up to date.
    pub(crate) fn hide(&mut self) {
        self.is_simulated = false;
        self.stay_at(self.drawn());
        self.set_attributes(Attributes::new());
    }

    /// Its feet and yaw.
    fn drawn(&self) -> (Vec3, f64) {
        (self.unseated_feet(), self.yaw_rad())
    }

    fn stay_at(&mut self, drawn: (Vec3, f64)) {
        self.blend = Blend::default();
        self.has_jumped = self.is_simulated;
        if self.is_simulated {
            self.blend = Blend::between(drawn, self.drawn());
        } else {
            self.far_age_s = 0.0;
        }
    }

    pub(crate) fn set_profile(&mut self, profile: u8) {
        self.pose.profile = profile;
    }

    /// Keeps its animation if that began later. Returns whether it has changed.
    pub(crate) fn set_later_animation(&mut self, animation: Animation) -> bool {
        let (start, _) = identity(animation);
        let held @ (held_start, _) = identity(self.animation());
        let is_new = start >= held_start && identity(animation) != held;
        if is_new {
            self.extras.get_or_insert_default().animation = animation;
        }
        is_new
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
        let is_new_animation = identity(status.animation) != identity(self.animation());
        self.team = status.team;
        if (status.animation, status.body, status.seat)
            != (self.animation(), self.shape(), self.seat())
        {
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
            centre: self.unseated_feet(),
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

    /// What the game's backend has set, such as a name. A far proxy has those that it had when it
    /// was last near, if it has stayed in sight since.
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
        let drawn = std::mem::take(&mut self.has_jumped).then(|| self.drawn());
        self.is_simulated = !is_too_far;
        if self.is_far {
            if drawn.is_some() && self.pose.mode == Mode::Falling {
                self.stop_at_landing(frame);
            }
            self.far_age_s = self.far_age_s_at(frame.view_time_us) as f32;
        } else if is_too_far || self.pose.orientation.is_some() {
            self.motion = None;
            self.advance_body(is_too_far, frame);
        } else {
            self.motion
                .get_or_insert_with(|| Motion::new(self.pose, frame))
                .advance(frame);
        }
        if let Some((feet, yaw_rad)) = drawn {
            self.stay_at((feet + self.pose.velocity() * frame.step_s, yaw_rad));
            self.blend.drop_if_teleported();
            self.has_jumped = false;
        } else if is_too_far {
            self.stay_at(self.drawn());
        }
        self.blend
            .fade(frame.smoothing.mode, frame.step_s, self.is_far);
    }

    /// A fall is so fast that the next pose would come with the character metres under the ground.
    fn stop_at_landing(&mut self, frame: &Frame) {
        let velocity = self.pose.velocity();
        if velocity.y >= 0.0 {
            return;
        }
        let way = velocity * FALL_LOOKAHEAD_S;
        let ground = cast(
            frame.world,
            frame.time_us,
            FALL_PROBE,
            self.pose.feet(),
            way,
        );
        let share = ground.map_or(1.0, |contact| contact.distance_m / way.length());
        self.max_far_age_s = (share * FALL_LOOKAHEAD_S) as f32;
    }

    fn far_age_s_at(&self, view_time_us: u64) -> f64 {
        let age_s = self.pose.age_s(view_time_us);
        age_s.clamp(-MAX_FAR_REWIND_S, self.max_far_age_s.into())
    }

    /// Where a far proxy would be drawn, whether or not it is simulated.
    pub(crate) fn far_feet_at(&self, view_time_us: u64) -> Vec3 {
        self.pose.feet() + self.pose.velocity() * self.far_age_s_at(view_time_us)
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
        let seated_feet = self.extras.as_ref().and_then(|extras| extras.seated_feet);
        seated_feet.unwrap_or_else(|| self.unseated_feet())
    }

    fn unseated_feet(&self) -> Vec3 {
        let body_motion = self.extras.as_ref().and_then(|it| it.body_motion.as_ref());
        let feet = match (body_motion, &self.motion) {
            (Some(body_motion), _) => body_motion.centre,
            (None, Some(motion)) => motion.feet(),
            (None, None) => self.pose.feet() + self.pose.velocity() * f64::from(self.far_age_s),
        };
        feet + self.blend.offset()
    }

    /// Which way to draw the character facing, about +Y. Zero faces +Z.
    pub fn yaw_rad(&self) -> f64 {
        let received = || turn_rad(0, u16::from(self.pose.yaw) << 8);
        self.motion
            .as_deref()
            .map_or_else(received, Motion::yaw_rad)
            + self.blend.yaw_rad()
    }

    /// Whether it is beyond the nearest 256, and so is placed more coarsely and has no pitch.
    pub fn is_far(&self) -> bool {
        self.is_far
    }

    /// The team that the game's backend has set.
    pub fn team(&self) -> u32 {
        self.team
    }

    /// How far up the character looks, from minus to plus a quarter turn.
    pub fn pitch_rad(&self) -> f64 {
        self.motion
            .as_ref()
            .map_or_else(|| self.pose.pitch_rad(), |motion| motion.pitch_rad)
    }

    /// The velocity, relative to the character's platform if it has one.
    pub fn velocity(&self) -> Vec3 {
        if self.is_carried {
            return Vec3::ZERO;
        }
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

    /// The world time of the last pose, in steps of 4 ms. It is drawn when the view time
    /// reaches that.
    pub fn received_time_us(&self) -> u64 {
        self.pose.stamp.time_us()
    }

    /// For debugging: where the last pose put its feet.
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
