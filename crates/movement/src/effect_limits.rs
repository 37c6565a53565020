//! These checks decide which effects are valid. The step ignores the others.

use crate::effect::MAX_SPEED_M_S;
use crate::{Effect, Influence, InfluenceKind, Mode, Source, Vec3, WORLD_EXTENT_M, World};

const MAX_FORCE_N: f64 = 1e9;
const MAX_SPEED_SCALE: f64 = 16.0;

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
    /// Whether the effect's numbers are finite and within limits, and any mode, profile or clip
    /// that it names exists. The step ignores an invalid effect.
    pub fn is_valid(&self, world: &World) -> bool {
        match *self {
            Self::Impulse(push) | Self::Force(push) => is_within(push, MAX_FORCE_N),
            Self::Launch { velocity, .. } | Self::RequestVelocity { velocity, .. } => {
                is_within(velocity, MAX_SPEED_M_S)
            }
            Self::SetMode(Mode::Custom(index)) => world.custom_mode(index).is_some(),
            Self::SetProfile(index) => usize::from(index) <= world.rules().profiles.len(),
            Self::SetMode(_) | Self::Cancel(_) | Self::SetAbilities(_) => true,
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
