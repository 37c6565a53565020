//! A character as watchers see it, and the short form in which it usually travels.

use crate::{Malformed, dequantise, put, quantise, take};
use serde::{Deserialize, Serialize};
use throng_movement::{Mode, Ride, State, Vec3, World};

/// Without news for this long, a character is drawn, and rewound, no farther along its way.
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

/// A place on a platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseOffset {
    pub platform: u16,
    feet_cm: [i16; 3],
}

impl BaseOffset {
    /// In the platform's own frame.
    pub fn feet(&self) -> Vec3 {
        dequantise(self.feet_cm.map(i32::from), 1e2)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pose {
    /// The view time at which watchers draw the character here, and at which a rewind finds it here.
    pub stamp: Stamp,
    pub feet_cm: [i32; 3],
    /// With a seat, relative to its platform.
    pub velocity_cm_s: [i32; 3],
    /// In 256ths of a turn.
    pub yaw: u8,
    pub mode: Mode,
    pub is_crouched: bool,
    pub profile: u8,
    /// Watchers draw the platform at another time than the stamp's, so they go by this and not by `feet_cm`.
    pub base: Option<BaseOffset>,
}

impl Pose {
    pub fn of(state: &State, world: &World) -> Self {
        let ride = state.ride(world);
        let base = |ride: Ride| BaseOffset {
            platform: ride.platform,
            feet_cm: quantise(ride.feet, 1e2).map(|cm| cm as i16),
        };
        Self {
            stamp: Stamp::at(state.time_us),
            feet_cm: quantise(state.feet, 1e2),
            velocity_cm_s: quantise(ride.map_or(state.velocity, |ride| ride.velocity), 1e2),
            yaw: (state.yaw.wrapping_add(128) >> 8) as u8,
            mode: state.mode,
            is_crouched: state.is_crouched,
            profile: state.profile,
            base: ride.map(base),
        }
    }

    /// The pose that shows `state` at `time_us`. The stamp is rounded down, so the feet are taken back by as long.
    /// The rounding would otherwise put a character that runs at 12 m/s up to 5 cm out.
    pub fn at(state: &State, world: &World, time_us: u64) -> Self {
        let mut pose = Self {
            stamp: Stamp::at(time_us),
            ..Self::of(state, world)
        };
        let rounding_s = (time_us - pose.stamp.time_us()) as f64 / 1e6;
        let feet = state.feet - pose.velocity() * rounding_s;
        pose.feet_cm = quantise(feet, 1e2);
        if let Some(base) = &mut pose.base
            && let Some(platform) = world.platform_pose(base.platform, state.time_us)
        {
            base.feet_cm = quantise(platform.to_local(feet), 1e2).map(|cm| cm as i16);
        }
        pose
    }

    /// The state to extrapolate from, with a rider put on its platform as that is at `platform_time_us`.
    pub fn to_state(&self, world: &World, platform_time_us: u64) -> State {
        let mut state = State::dropped_at(self.feet(), platform_time_us);
        state.velocity = self.velocity();
        state.mode = self.mode;
        state.yaw = u16::from(self.yaw) << 8;
        state.is_crouched = self.is_crouched;
        state.profile = self.profile;
        if let Some(base) = self.base
            && let Some(platform) = world.platform_pose(base.platform, platform_time_us)
        {
            state.feet = platform.to_world(base.feet());
            state.platform = Some(base.platform);
        }
        state
    }

    /// On a platform, relative to that.
    pub fn is_at_rest(&self) -> bool {
        self.velocity_cm_s == [0; 3] && self.mode != Mode::Falling
    }

    pub fn feet(&self) -> Vec3 {
        dequantise(self.feet_cm, 1e2)
    }

    pub fn velocity(&self) -> Vec3 {
        dequantise(self.velocity_cm_s, 1e2)
    }

    /// Appends the long form, which holds any pose.
    pub fn encode(&self, out: &mut Vec<u8>) {
        put(out, self);
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, Malformed> {
        take(&mut bytes)
    }
}

/// Bits kept of each axis of a position, in centimetres: ±163 m horizontally and ±81 m vertically.
const POSITION_BITS: [u32; 3] = [15, 14, 15];
const STAMP_BITS: u32 = 8;
/// Poses are mostly older than their snapshot, so the window of stamps is centred this far before it.
const STAMP_LAG: u64 = 96;
const VELOCITY_STEPS_CM_S: [i32; 3] = [10, 20, 10];
const ANCHOR_STEP_BITS: u32 = 10;

/// The viewer's rough place and time. A short pose keeps only low bits, and means the nearest match to this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub stamp: Stamp,
    /// In steps of 1,024 cm.
    place: [i16; 3],
}

/// The value nearest to `near` whose low `bits` are those of `low`.
fn nearest_match(low: u64, bits: u32, near: u64) -> u64 {
    let offset = (low.wrapping_sub(near) << (64 - bits)).cast_signed() >> (64 - bits);
    near.wrapping_add_signed(offset)
}

impl Anchor {
    pub fn new(now_us: u64, viewer: &Pose) -> Self {
        Self {
            stamp: Stamp::at(now_us),
            place: viewer.feet_cm.map(|axis| (axis >> ANCHOR_STEP_BITS) as i16),
        }
    }

    fn resolve_axis(&self, axis: usize, low: u64) -> i32 {
        nearest_match(
            low,
            POSITION_BITS[axis],
            (i64::from(self.place[axis]) << ANCHOR_STEP_BITS) as u64,
        ) as i32
    }

    fn resolve_stamp(&self, low: u64) -> Stamp {
        Stamp(nearest_match(
            low,
            STAMP_BITS,
            self.stamp.0.wrapping_sub(STAMP_LAG),
        ))
    }

    /// Whether the short form of `pose` would be read rightly.
    pub(crate) fn reaches(&self, pose: &Pose) -> bool {
        self.resolve_stamp(pose.stamp.0) == pose.stamp
            && (0..3).all(|axis| {
                self.resolve_axis(axis, pose.feet_cm[axis] as u64) == pose.feet_cm[axis]
            })
    }
}

// The low two bits of a short pose. The other two values start the other forms of a snapshot's entries.
const WALKING_TAG: u8 = 0;
const FALLING_TAG: u8 = 1;
const HAS_PROFILE_BIT: u8 = 0b1000;

/// A pose in 10 bytes, with one more in the air and one for a profile. It is the same for every viewer, so it is made
/// once and copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortPose([u8; 12]);

/// Fields packed from the lowest bit up.
#[derive(Default)]
struct Bits {
    value: u128,
    used: u32,
}

impl Bits {
    fn push(&mut self, field: u64, bits: u32) {
        self.value |= u128::from(field & ((1 << bits) - 1)) << self.used;
        self.used += bits;
    }

    fn pop(&mut self, bits: u32) -> u64 {
        self.used += bits;
        (self.value >> (self.used - bits)) as u64 & ((1 << bits) - 1)
    }
}

impl ShortPose {
    /// None for a pose that is too fast, on a platform, or in a mode that has no short form.
    pub fn of(pose: &Pose) -> Option<Self> {
        let tag = match pose.mode {
            _ if pose.base.is_some() => return None,
            Mode::Walking => WALKING_TAG,
            Mode::Falling => FALLING_TAG,
            _ => return None,
        };
        let steps = |axis: usize| {
            let (speed, step) = (pose.velocity_cm_s[axis], VELOCITY_STEPS_CM_S[axis]);
            i8::try_from(speed.saturating_add(speed.signum() * step / 2) / step)
                .ok()
                .map(|steps| steps as u64)
        };
        let mut bits = Bits::default();
        bits.push(tag.into(), 2);
        bits.push(pose.is_crouched.into(), 1);
        bits.push((pose.profile != 0).into(), 1);
        (0..3).for_each(|axis| bits.push(pose.feet_cm[axis] as u64, POSITION_BITS[axis]));
        bits.push(pose.stamp.0, STAMP_BITS);
        for byte in [pose.yaw.into(), steps(0)?, steps(2)?] {
            bits.push(byte, 8);
        }
        bits.push(steps(1)?, 8 * u32::from(tag == FALLING_TAG));
        bits.push(pose.profile.into(), 8);
        bits.value.to_le_bytes().first_chunk().copied().map(Self)
    }

    /// The length of the short pose that starts with `first_byte`, if one does.
    pub(crate) fn length(first_byte: u8) -> Option<usize> {
        (first_byte & 3 <= FALLING_TAG).then(|| 12 - Self::unused_bytes(first_byte))
    }

    fn unused_bytes(first_byte: u8) -> usize {
        usize::from(first_byte & 3 == WALKING_TAG) + usize::from(first_byte & HAS_PROFILE_BIT == 0)
    }

    pub(crate) fn append_to(&self, out: &mut Vec<u8>) {
        // Copying a fixed length and cutting it is faster than copying a variable one.
        out.extend_from_slice(&self.0);
        out.truncate(out.len() - Self::unused_bytes(self.0[0]));
    }

    pub(crate) fn resolve(bytes: &[u8], anchor: &Anchor) -> Pose {
        let mut padded = [0; 16];
        padded[..bytes.len()].copy_from_slice(bytes);
        let mut bits = Bits {
            value: u128::from_le_bytes(padded),
            used: 0,
        };
        let mode = if bits.pop(2) == u64::from(WALKING_TAG) {
            Mode::Walking
        } else {
            Mode::Falling
        };
        let is_crouched = bits.pop(2) & 1 == 1;
        let feet_cm =
            [0, 1, 2].map(|axis| anchor.resolve_axis(axis, bits.pop(POSITION_BITS[axis])));
        let (stamp, yaw) = (
            anchor.resolve_stamp(bits.pop(STAMP_BITS)),
            bits.pop(8) as u8,
        );
        let mut speed =
            |axis: usize, width| i32::from(bits.pop(width) as i8) * VELOCITY_STEPS_CM_S[axis];
        let (x, z, y) = (
            speed(0, 8),
            speed(2, 8),
            speed(1, 8 * u32::from(mode == Mode::Falling)),
        );
        let profile = bits.pop(8) as u8;
        Pose {
            stamp,
            feet_cm,
            velocity_cm_s: [x, y, z],
            yaw,
            mode,
            is_crouched,
            profile,
            base: None,
        }
    }
}
