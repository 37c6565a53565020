//! A [`CharacterCommand`] is something that the game does to a character. Gateways carry commands
//! as opaque bytes.

use crate::encoding::{decode, encode};
use crate::steering::Steering;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use throng_domain::WorldId;
use throng_movement::{Effect, Vec3};
use throng_protocol::{Attributes, Visibility, WorldRef};
use throng_stored::Unreadable;

// The number that each kind of command is encoded with. 2 and 3 are reserved.
const TELEPORT: u32 = 0;
const AFFECT: u32 = 1;
const TRAVEL: u32 = 4;
const CHANGE: u32 = 5;
const STEER: u32 = 6;
const EVACUATE: u32 = 7;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum CharacterCommand {
    /// Puts the feet at the free spot nearest to this point, at rest.
    Teleport(Vec3),
    /// Schedules an effect, `lead_us` ahead on the move clock. With no lead the effect acts on the
    /// next move, and costs a correction. With a lead of the owner's round trip it costs none.
    Affect {
        effect: Effect,
        lead_us: u32,
    },
    /// Teleports to any world.
    Travel(WorldRef, Vec3),
    Change(Change),
    /// Tells an NPC where to go. `None` stops it.
    Steer(Option<Steering>),
    /// Teleports to a spawn point of a world, even if no spawn point has room.
    Evacuate(WorldRef),
}

/// A change of profile or appearance. What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub profile: Option<u8>,
    /// An empty value removes the attribute.
    pub attributes: Attributes,
    pub visibility: Option<Visibility>,
    pub team: Option<u32>,
}

impl CharacterCommand {
    /// The world that the command sends its character to, if it names one.
    pub fn destination(&self) -> Option<WorldId> {
        match self {
            Self::Travel(to, _) | Self::Evacuate(to) => Some(WorldId(to.world)),
            _ => None,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Teleport(feet) => encode(&(TELEPORT, feet)),
            Self::Affect { effect, lead_us } => encode(&(AFFECT, effect, lead_us)),
            Self::Travel(to, feet) => encode(&(TRAVEL, to, feet)),
            Self::Change(change) => encode(&(CHANGE, change)),
            Self::Steer(steering) => encode(&(STEER, steering)),
            Self::Evacuate(to) => encode(&(EVACUATE, to)),
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        match decode(bytes)? {
            TELEPORT => fields(bytes).map(Self::Teleport),
            AFFECT => fields(bytes).map(|(effect, lead_us)| Self::Affect { effect, lead_us }),
            TRAVEL => fields(bytes).map(|(to, feet)| Self::Travel(to, feet)),
            CHANGE => fields(bytes).map(Self::Change),
            STEER => fields(bytes).map(Self::Steer),
            EVACUATE => fields(bytes).map(Self::Evacuate),
            _ => Err(Unreadable::Corrupt),
        }
    }
}

/// Decodes what follows a command's kind.
fn fields<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    let (_kind, fields): (u32, T) = decode(bytes)?;
    Ok(fields)
}
