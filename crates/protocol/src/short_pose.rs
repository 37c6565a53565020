//! Packs a pose into the 10 to 12 bytes in which it usually travels, relative to a snapshot's
//! anchor.

use crate::pose::{Pose, Stamp};
use serde::{Deserialize, Serialize};
use throng_movement::Mode;

/// Bits kept of each axis of a position, in centimetres: ±163 m horizontally and ±81 m vertically.
const POSITION_BITS: [u32; 3] = [15, 14, 15];
const STAMP_BITS: u32 = 8;
/// Poses are mostly older than their snapshot, so the window of stamps is centred this far before
/// it.
const STAMP_LAG: u64 = 96;
const VELOCITY_STEPS_CM_S: [i32; 3] = [10, 20, 10];
const ANCHOR_STEP_BITS: u32 = 10;

/// The viewer's rough place and time. A short pose keeps only the low bits of its position and
/// stamp, and stands for the match that is nearest to the anchor.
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

    /// Whether `pose` is near enough to the anchor for its short form to decode correctly.
    pub(crate) fn reaches(&self, pose: &Pose) -> bool {
        self.resolve_stamp(pose.stamp.0) == pose.stamp
            && (0..3).all(|axis| {
                self.resolve_axis(axis, pose.feet_cm[axis] as u64) == pose.feet_cm[axis]
            })
    }
}

// The low two bits of a short pose. The other two values start the other forms of a snapshot's
// entries.
const WALKING_TAG: u8 = 0;
const FALLING_TAG: u8 = 1;
const HAS_PROFILE_BIT: u8 = 0b1000;

/// A pose in 10 bytes, with one more in the air and one for a profile. It is the same for every
/// viewer, so it is made once and copied.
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
            let speed = pose.velocity_cm_s[axis];
            let step = VELOCITY_STEPS_CM_S[axis];
            i8::try_from(speed.saturating_add(speed.signum() * step / 2) / step)
                .ok()
                .map(|steps| steps as u64)
        };
        let mut bits = Bits::default();
        bits.push(tag.into(), 2);
        bits.push(pose.is_crouched.into(), 1);
        bits.push((pose.profile != 0).into(), 1);
        for (cm, width) in pose.feet_cm.into_iter().zip(POSITION_BITS) {
            bits.push(cm as u64, width);
        }
        bits.push(pose.stamp.0, STAMP_BITS);
        for byte in [pose.yaw.into(), steps(0)?, steps(2)?] {
            bits.push(byte, 8);
        }
        bits.push(steps(1)?, 8 * u32::from(tag == FALLING_TAG));
        bits.push(pose.profile.into(), 8);
        bits.value.to_le_bytes().first_chunk().copied().map(Self)
    }

    /// The length of the short pose that starts with `first_byte`, if one does.
    #[inline]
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

    /// Reads a short pose from the front of `input`, if one is there, and advances past it.
    #[inline]
    pub(crate) fn take(input: &mut &[u8], anchor: &Anchor) -> Option<Pose> {
        let length = Self::length(*input.first()?)?;
        // Reading a fixed length and masking it is faster than copying a variable one.
        let window = input.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 16];
            padded[..input.len()].copy_from_slice(input);
            padded
        });
        *input = input.get(length..)?;
        let value = u128::from_le_bytes(window) & ((1 << (8 * length)) - 1);
        Some(Self::resolve(Bits { value, used: 0 }, anchor))
    }

    #[inline]
    fn resolve(mut bits: Bits, anchor: &Anchor) -> Pose {
        let mode = if bits.pop(2) == u64::from(WALKING_TAG) {
            Mode::Walking
        } else {
            Mode::Falling
        };
        let is_crouched = bits.pop(2) & 1 == 1;
        let feet_cm =
            [0, 1, 2].map(|axis| anchor.resolve_axis(axis, bits.pop(POSITION_BITS[axis])));
        let stamp = anchor.resolve_stamp(bits.pop(STAMP_BITS));
        let yaw = bits.pop(8) as u8;
        let mut speed =
            |axis: usize, width| i32::from(bits.pop(width) as i8) * VELOCITY_STEPS_CM_S[axis];
        let x = speed(0, 8);
        let z = speed(2, 8);
        let y = speed(1, 8 * u32::from(mode == Mode::Falling));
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
            orientation: None,
            pitch: 0,
        }
    }
}
