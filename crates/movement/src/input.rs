//! `Input` is what a player asks for in one move: a direction, flags and a view.

use crate::Vec3;
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

const FULL_AXIS: f64 = i16::MAX as f64;
const ANGLE_STEPS: f64 = 65_536.0;

/// What a player wants during one move, already rounded as it is sent, so that both sides simulate
/// the same values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    /// The wanted direction in world axes; 32,767 is full strength.
    pub direction: [i16; 3],
    pub flags: u8,
    /// In 65,536ths of a turn about +Y. Zero faces +Z.
    pub yaw: u16,
    /// In the same units, upward from the horizon.
    pub pitch: u16,
    /// In 256ths of a turn.
    pub roll: u8,
}

/// Converts radians to 65,536ths of a turn.
pub fn angle_steps(radians: f64) -> u16 {
    libm::round(radians / TAU * ANGLE_STEPS) as i64 as u16
}

/// The radians of a yaw or a pitch, from 0 to a full turn.
pub fn angle_rad(steps: u16) -> f64 {
    f64::from(steps) / ANGLE_STEPS * TAU
}

impl Input {
    /// Jump, if the character can.
    pub const JUMP: u8 = 1;
    /// Crouch for as long as this flag is set.
    pub const CROUCH: u8 = 2;

    /// One of the six flags, from 0 to 5, that are left for abilities and custom modes.
    pub const fn spare(index: u8) -> u8 {
        4u8.unbounded_shl(index as u32)
    }

    /// Moves along `direction`, whose length up to 1 is the strength.
    pub fn towards(direction: Vec3) -> Self {
        let axes = direction.clamp_length_max(1.0).to_array();
        Self {
            direction: axes.map(|axis| libm::round(axis * FULL_AXIS) as i16),
            ..Self::default()
        }
    }

    pub fn looking(self, yaw_rad: f64, pitch_rad: f64) -> Self {
        Self {
            yaw: angle_steps(yaw_rad),
            pitch: angle_steps(pitch_rad),
            ..self
        }
    }

    /// Sets `flag` if `is_set`, and clears it otherwise.
    pub fn with(self, flag: u8, is_set: bool) -> Self {
        Self {
            flags: if is_set {
                self.flags | flag
            } else {
                self.flags & !flag
            },
            ..self
        }
    }

    pub fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The wanted direction, no longer than 1 whatever a client sent.
    pub fn wish(self) -> Vec3 {
        (Vec3::from(self.direction.map(f64::from)) / FULL_AXIS).clamp_length_max(1.0)
    }
}
