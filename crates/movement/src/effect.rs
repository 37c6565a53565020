//! What the server, or a predicted ability, does to a character besides its input.

use crate::{Mode, Vec3, WORLD_EXTENT_M, World};
use serde::{Deserialize, Serialize};

/// No effect leaves a character faster than this, which bounds the work of a sweep.
pub(crate) const MAX_SPEED_M_S: f64 = 500.0;
const MAX_FORCE_N: f64 = 1e9;
const MAX_SPEED_SCALE: f64 = 16.0;

/// Applies once, at the start of a move.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Effect {
    /// In newton-seconds.
    Impulse(Vec3),
    /// In newtons, for this move.
    Force(Vec3),
    /// Adds to the velocity, or replaces a part of it, and starts a fall.
    Launch {
        velocity: Vec3,
        replaces_horizontal: bool,
        replaces_vertical: bool,
    },
    /// Path following: steers towards a velocity for this move, in place of the input.
    RequestVelocity {
        velocity: Vec3,
        is_immediate: bool,
    },
    SetMode(Mode),
    /// An index from [`crate::Rules::profile_index`].
    SetProfile(u8),
    /// Replaces any with the same key. Past [`crate::MAX_INFLUENCES`], the one nearest its end makes room.
    Begin(Influence),
    /// Ends the influence with this key.
    Cancel(u32),
}

/// Acts on every move until its time is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Influence {
    /// Abilities use the six highest.
    pub key: u32,
    pub duration_us: u32,
    pub kind: InfluenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum InfluenceKind {
    /// Multiplies the speed limit. Zero roots the character: it cannot jump or dash either.
    SpeedScale(f64),
    /// In newtons.
    Force(Vec3),
    /// Path following: steers towards this velocity in place of the input.
    Follow(Vec3),
    /// Root motion that replaces the velocity, unless a clip or one of higher priority does. Of equals, the later wins.
    Override { source: Source, priority: u8 },
    /// Root motion on top of the velocity, which it leaves as it was.
    Add(Source),
    /// An animation's root motion, by its index from [`crate::Rules::clip_index`]. It outranks all other.
    Clip(u8),
}

/// Root motion. Where it has no vertical part, gravity acts as usual.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Source {
    /// A velocity.
    Constant(Vec3),
    /// Away from `centre` while within `radius_m`, or towards it at a negative speed.
    Radial {
        centre: Vec3,
        radius_m: f64,
        speed_m_s: f64,
    },
    /// Arrives at this place as its time ends, and stops.
    MoveTo(Vec3),
    /// A parabola that ends `offset` away, and is `height_m` over the straight line at its middle.
    JumpArc { offset: Vec3, height_m: f64 },
}

fn is_within(vector: Vec3, limit: f64) -> bool {
    vector.abs().cmple(Vec3::splat(limit)).all()
}

impl Source {
    fn is_valid(&self) -> bool {
        match *self {
            Self::Constant(velocity) => is_within(velocity, MAX_SPEED_M_S),
            Self::Radial {
                centre,
                radius_m,
                speed_m_s,
            } => {
                is_within(centre, WORLD_EXTENT_M)
                    && radius_m >= 0.0
                    && speed_m_s.abs() <= MAX_SPEED_M_S
            }
            Self::MoveTo(target) => is_within(target, WORLD_EXTENT_M),
            Self::JumpArc { offset, height_m } => {
                is_within(offset, WORLD_EXTENT_M) && height_m.abs() <= WORLD_EXTENT_M
            }
        }
    }
}

impl Effect {
    /// Whether its numbers are finite and within limits, and what it names exists. The step ignores it otherwise.
    pub fn is_valid(&self, world: &World) -> bool {
        match *self {
            Self::Impulse(push) | Self::Force(push) => is_within(push, MAX_FORCE_N),
            Self::Launch { velocity, .. } | Self::RequestVelocity { velocity, .. } => {
                is_within(velocity, MAX_SPEED_M_S)
            }
            Self::SetMode(Mode::Custom(index)) => world.custom_mode(index).is_some(),
            Self::SetProfile(index) => usize::from(index) <= world.rules().profiles.len(),
            Self::SetMode(_) | Self::Cancel(_) => true,
            Self::Begin(Influence { duration_us: 0, .. }) => false,
            Self::Begin(Influence { kind, .. }) => match kind {
                InfluenceKind::SpeedScale(scale) => (0.0..=MAX_SPEED_SCALE).contains(&scale),
                InfluenceKind::Force(force) => is_within(force, MAX_FORCE_N),
                InfluenceKind::Follow(velocity) => is_within(velocity, MAX_SPEED_M_S),
                InfluenceKind::Override { source, .. } | InfluenceKind::Add(source) => {
                    source.is_valid()
                }
                InfluenceKind::Clip(index) => usize::from(index) < world.rules().clips.len(),
            },
        }
    }
}
