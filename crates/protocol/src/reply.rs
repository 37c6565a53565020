//! Defines what the authority tells an owner about its own character: acknowledgements, corrections
//! and scheduled effects.

use crate::{Seat, is_newer_u32};
use serde::{Deserialize, Serialize};
use throng_movement::{Effect, State};

/// The most effects in one snapshot. With the largest correction too, the header still leaves room
/// for entries.
pub const MAX_SENT_EFFECTS: usize = 4;

/// Why the authority replaced an owner's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// The first state of a session.
    Spawn,
    Teleport,
    /// The character fell out of the world.
    Respawn,
    /// Every copy of some move was lost.
    Loss,
    /// The client fell silent, and the authority moved the character without it.
    ForcedUpdate,
    /// The client's clock ran ahead of the time budget.
    Budget,
    /// With no known cause, the reported position differed.
    Position,
    Velocity,
    Mode,
    /// The owner learnt of an effect too late to predict it.
    Effect,
    /// The test setting `failed_check_share` asked for a correction. It is no forced update.
    Forced,
    /// A new version of the level had no room for the character where it was.
    Level,
}

impl Reason {
    /// Whether the character was put somewhere on purpose, rather than predicted wrongly.
    pub fn is_relocation(self) -> bool {
        matches!(
            self,
            Self::Spawn | Self::Teleport | Self::Respawn | Self::Level
        )
    }

    /// The reason as a metric's label.
    pub fn label(self) -> &'static str {
        match self {
            Self::Spawn => "spawn",
            Self::Teleport => "teleport",
            Self::Respawn => "respawn",
            Self::Loss => "loss",
            Self::ForcedUpdate => "forced_update",
            Self::Budget => "budget",
            Self::Position => "position",
            Self::Velocity => "velocity",
            Self::Mode => "mode",
            Self::Effect => "effect",
            Self::Forced => "forced",
            Self::Level => "level",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Correction {
    /// The correction is repeated under this id, with the newest state, until the owner echoes the
    /// id.
    pub id: u8,
    pub reason: Reason,
    /// The last move that `state` includes; none before the session's first.
    pub after_move: Option<u32>,
    pub state: State,
    pub world_ref: WorldRef,
    /// For a relocation: the authority's `World::nearby_objects_checksum`. An owner whose own
    /// differs has yet to get the doors and platforms there.
    pub nearby_objects_checksum: u32,
    /// The facing that the game gave with a spawn or a teleport.
    pub given_yaw: Option<u16>,
    /// While it is set, the owner is drawn on its carrier, and its position is not checked.
    pub seat: Option<Seat>,
}

/// A world, and the level that it is an instance of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorldRef {
    pub world: u32,
    #[serde(with = "postcard::fixint::le")]
    pub level_hash: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    None,
    /// Answers every move up to this number.
    Ack(u32),
    Correction(Box<Correction>),
}

/// An effect that the authority has yet to apply.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduledEffect {
    /// When the effect is due, on the owner's clock. Move numbers would not do: how many there are
    /// in a second is up to the owner.
    pub at_us: u32,
    pub effect: Effect,
}

impl ScheduledEffect {
    /// The effects at the start of `list` that act on a move which ends at `end_us`.
    pub fn due(list: &[Self], end_us: u32) -> &[Self] {
        let count = list
            .iter()
            .take_while(|scheduled| is_newer_u32(end_us, scheduled.at_us))
            .count();
        &list[..count]
    }
}
