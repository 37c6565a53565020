//! Effects are what the server, or a predicted ability, does to a character besides its input. An
//! influence is an effect that lasts.

use crate::{Mode, Vec3};
use serde::{Deserialize, Serialize};

/// No effect leaves a character faster than this, which bounds the work of a sweep.
pub(crate) const MAX_SPEED_M_S: f64 = 500.0;

/// A change to a character that applies once, at the start of a move.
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
    /// Changes to the profile with this index from [`crate::Rules::profile_index`].
    SetProfile(u8),
    /// Starts an influence, replacing any with the same key. Beyond [`crate::MAX_INFLUENCES`], the
    /// influence nearest its end is dropped.
    Begin(Influence),
    /// Ends the influence with this key.
    Cancel(u32),
    /// From now on, only the abilities with these input flags may be used.
    SetAbilities(u8),
}

impl Effect {
    /// The velocity that a launch makes of `old`. None for any other effect.
    #[doc(hidden)]
    pub fn launched(self, old: Vec3) -> Option<Vec3> {
        let Self::Launch {
            velocity,
            replaces_horizontal,
            replaces_vertical,
        } = self
        else {
            return None;
        };
        let kept = if replaces_horizontal { Vec3::ZERO } else { old };
        let kept = kept.with_y(if replaces_vertical { 0.0 } else { old.y });
        Some((kept + velocity).clamp_length_max(MAX_SPEED_M_S))
    }
}

/// An effect that acts on every move until its duration is used up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Influence {
    /// Identifies the influence, to replace or cancel it. Abilities use the six highest keys.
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
    /// Root motion that replaces the velocity, unless a clip or an override of higher priority
    /// does. At equal priority, the later one wins.
    Override { source: Source, priority: u8 },
    /// Root motion that is added to the character's motion, and leaves its velocity unchanged.
    Add(Source),
    /// An animation's root motion, by its index from [`crate::Rules::clip_index`]. A clip outranks
    /// all other root motion.
    Clip(u8),
}

/// The path of root motion. Where the path has no vertical part, gravity acts as usual.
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
    /// Arrives at this position as the influence ends, and stops.
    MoveTo(Vec3),
    /// A parabola that ends `offset` away, and is `height_m` over the straight line at its middle.
    JumpArc { offset: Vec3, height_m: f64 },
}

/// An influence that a character is under, and how much of its duration is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveInfluence {
    pub influence: Influence,
    pub elapsed_us: u32,
}

/// A velocity that path following asks for.
#[derive(Clone, Copy)]
pub(crate) struct VelocityRequest {
    pub(crate) velocity: Vec3,
    pub(crate) is_immediate: bool,
}
