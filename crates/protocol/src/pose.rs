//! `Pose` is a character's position and motion as other clients see it.

use crate::Orientation;
use crate::codec::{Malformed, dequantise, put, quantise, take};
use serde::{Deserialize, Serialize};
use std::f64::consts::FRAC_PI_2;
use throng_movement::{Mode, OtherCapsule, Ride, State, Vec3, World};

/// The pitch of a character that looks straight up.
const ZENITH: f64 = i8::MAX as f64;

/// A character is extrapolated at most this long past its last pose, both for drawing and for
/// rewind.
pub const MAX_EXTRAPOLATION_US: u64 = 1_000_000;

/// World time in units of 4,096 µs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub u64);

impl Stamp {
    pub fn at(time_us: u64) -> Self {
        Self(time_us >> 12)
    }

    pub fn time_us(self) -> u64 {
        self.0 << 12
    }
}

/// A character's position relative to its movement base, the platform that it rides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseOffset {
    pub platform: u32,
    feet_cm: [i16; 3],
}

impl BaseOffset {
    /// The feet, in the platform's own frame.
    pub fn feet(&self) -> Vec3 {
        dequantise(self.feet_cm.map(i32::from), 1e2)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pose {
    /// The view time at which viewers draw the character here, and at which a rewind finds it here.
    pub stamp: Stamp,
    pub feet_cm: [i32; 3],
    /// Relative to the platform if `base` is set.
    pub velocity_cm_s: [i32; 3],
    /// In 256ths of a turn.
    pub yaw: u8,
    pub mode: Mode,
    pub is_crouched: bool,
    pub profile: u8,
    /// Viewers draw the platform at another time than the stamp's, so they place a rider by this
    /// and not by `feet_cm`.
    pub base: Option<BaseOffset>,
    /// Set for a rigid body, whose `feet_cm` are its centre.
    pub orientation: Option<Orientation>,
    /// In 127ths of a quarter turn, upward. A snapshot has it apart from the pose, so that it costs
    /// nothing while it stays the same.
    #[serde(skip)]
    pub pitch: i8,
}

impl Pose {
    pub fn of(state: &State, world: &World) -> Self {
        let ride = state.ride(world);
        let base = |ride: Ride| BaseOffset {
            platform: ride.platform,
            feet_cm: quantise(ride.feet, 1e2).map(|cm| cm as i16),
        };
        let quarter_turns = f64::from(state.pitch.cast_signed()) / 16_384.0;
        let pitch = quarter_turns.clamp(-1.0, 1.0) * ZENITH;
        Self {
            stamp: Stamp::at(state.time_us),
            feet_cm: quantise(state.feet, 1e2),
            velocity_cm_s: quantise(ride.map_or(state.velocity, |ride| ride.velocity), 1e2),
            yaw: (state.yaw.wrapping_add(128) >> 8) as u8,
            mode: state.mode,
            is_crouched: state.is_crouched,
            profile: state.profile,
            base: ride.map(base),
            orientation: None,
            pitch: (pitch + 0.5f64.copysign(pitch)) as i8,
        }
    }

    /// The pose that shows `state` at `time_us`. The stamp is rounded down, so the feet are moved
    /// back by the same time. The rounding would otherwise put a character that runs at 12 m/s up
    /// to 5 cm out.
    pub fn at(state: &State, world: &World, time_us: u64) -> Self {
        let mut pose = Self {
            stamp: Stamp::at(time_us),
            ..Self::of(state, world)
        };
        let rounding_s = (time_us - pose.stamp.time_us()) as f64 / 1e6;
        let feet = state.feet - pose.velocity() * rounding_s;
        pose.feet_cm = quantise(feet, 1e2);
        if let Some(base) = &mut pose.base
            && let Some(platform) = world.base_pose(base.platform, state.time_us)
        {
            base.feet_cm = quantise(platform.to_local(feet), 1e2).map(|cm| cm as i16);
        }
        pose
    }

    /// The state to extrapolate from. A rider is placed where its platform is at
    /// `platform_time_us`.
    pub fn to_state(&self, world: &World, platform_time_us: u64) -> State {
        let mut state = State::dropped_at(self.feet(), platform_time_us);
        state.velocity = self.velocity();
        state.mode = self.mode;
        state.yaw = u16::from(self.yaw) << 8;
        state.is_crouched = self.is_crouched;
        state.profile = self.profile;
        if let Some(base) = self.base
            && let Some(platform) = world.base_pose(base.platform, platform_time_us)
        {
            state.feet = platform.to_world(base.feet());
            state.platform = Some(base.platform);
        }
        state
    }

    /// Where it is after `elapsed_s` in a straight line, with its platform at `platform_time_us`.
    pub fn feet_after(&self, elapsed_s: f64, world: &World, platform_time_us: u64) -> Vec3 {
        let on_base = self.base.and_then(|base| {
            let platform = world.base_pose(base.platform, platform_time_us)?;
            Some(platform.to_world(base.feet()))
        });
        on_base.unwrap_or_else(|| self.feet()) + self.velocity() * elapsed_s
    }

    /// From its stamp until `time_us`. It is negative for an earlier time.
    pub fn age_s(&self, time_us: u64) -> f64 {
        time_us.wrapping_sub(self.stamp.time_us()).cast_signed() as f64 / 1e6
    }

    pub fn capsule_of(&self, character: u64) -> OtherCapsule {
        OtherCapsule {
            character,
            feet_cm: self.feet_cm,
            profile: self.profile,
            is_crouched: self.is_crouched,
        }
    }

    /// Whether the character stands still, relative to its platform if it has one.
    pub fn is_at_rest(&self) -> bool {
        self.velocity_cm_s == [0; 3] && self.mode != Mode::Falling
    }

    pub fn feet(&self) -> Vec3 {
        dequantise(self.feet_cm, 1e2)
    }

    pub fn velocity(&self) -> Vec3 {
        dequantise(self.velocity_cm_s, 1e2)
    }

    pub fn pitch_rad(&self) -> f64 {
        f64::from(self.pitch) / ZENITH * FRAC_PI_2
    }

    /// Appends the long form, which holds any pose, and then the pitch.
    pub fn encode(&self, out: &mut Vec<u8>) {
        put(out, &(self, self.pitch));
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, Malformed> {
        let (pose, pitch) = take(&mut bytes)?;
        Ok(Self { pitch, ..pose })
    }
}
