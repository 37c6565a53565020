//! What the server does to a character. Gateways carry these as opaque bytes.

use crate::compact::{decode, encode};
use crate::{Course, Unreadable};
use serde::{Deserialize, Serialize};
use throng_movement::{Effect, Vec3};
use throng_protocol::{Appearance, Attributes, Visibility, WorldRef};

/// Where a login puts a character.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub world: u32,
    /// Where a new character starts; by default, one of the level's spawn points.
    pub feet: Option<Vec3>,
    /// Treats a returning character as new, instead of putting it back where it left.
    pub relocate: bool,
    /// An index from [`throng_movement::Rules::profile_index`].
    pub profile: u8,
    pub appearance: Appearance,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub profile: Option<u8>,
    /// An empty value removes one.
    pub attributes: Attributes,
    pub visibility: Option<Visibility>,
    pub team: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Order {
    /// Puts the feet at the free spot nearest to here, at rest.
    Teleport(Vec3),
    /// With no lead it acts on the next move, and costs a correction. With the owner's round trip it costs none.
    Affect {
        effect: Effect,
        lead_us: u32,
    },
    /// Makes the next check fail.
    Correct,
    /// While set, every move is acknowledged unchecked.
    IgnoreErrors(bool),
    /// Teleports to any world.
    Travel(WorldRef, Vec3),
    Change(Change),
    /// For an NPC. None stops it.
    Steer(Option<Course>),
    /// Teleports to a spawn point of a world, even if none has room.
    Evacuate(WorldRef),
}

impl Arrival {
    /// For a ticket, which is small and holds only under the settings that it was issued with.
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        decode(bytes)
    }
}

impl Order {
    /// The world that it names.
    pub fn destination(&self) -> Option<u32> {
        match self {
            Self::Travel(world_ref, _) | Self::Evacuate(world_ref) => Some(world_ref.world),
            _ => None,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        decode(bytes)
    }
}
