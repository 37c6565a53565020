//! A [`CharacterCommand`] is something that the game does to a character. Gateways carry commands
//! as opaque bytes.

use crate::encoding::{decode, encode};
use crate::npc::Steering;
use crate::passenger::CarrierPose;
use serde::{Deserialize, Serialize};
use throng_domain::WorldId;
use throng_movement::{Effect, Names, Renumbering, Vec3};
use throng_protocol::{Animation, Attributes, Seat, Visibility, WorldRef};
use throng_stored::Unreadable;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CharacterCommand {
    /// Teleports within the character's world.
    Teleport(Placing),
    /// Schedules an effect, `lead_us` ahead on the move clock. With no lead the effect acts on the
    /// next move, and costs a correction. With a lead of the owner's round trip it costs none.
    Affect {
        effect: Effect,
        lead_us: u32,
    },
    /// Teleports to any world.
    Travel(WorldRef, Placing),
    Change(Change),
    /// Tells an NPC where to go. `None` stops it.
    Steer(Option<Steering>),
    /// Teleports to a spawn point of a world, even if no spawn point has room.
    Evacuate(WorldRef),
    /// Makes the character a passenger of a carrier in any world.
    Sit(Seat, WorldRef, CarrierPose),
    GetOff,
}

/// Where a teleport leaves a character, at rest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placing {
    /// It goes to the free spot nearest to this point.
    pub feet: Vec3,
    /// None keeps its facing.
    pub yaw: Option<u16>,
}

impl From<Vec3> for Placing {
    fn from(feet: Vec3) -> Self {
        Self { feet, yaw: None }
    }
}

/// A change of profile, abilities or appearance. What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub profile: Option<u8>,
    /// An empty value removes the attribute.
    pub attributes: Attributes,
    pub visibility: Option<Visibility>,
    pub team: Option<u32>,
    /// The input flags of those that it may use.
    pub abilities: Option<u8>,
    pub party: Option<u64>,
    pub view_range_m: Option<u16>,
    pub animation: Option<Animation>,
    /// The lead of a player's new profile and abilities, if it is not the usual one.
    pub lead_us: Option<u32>,
}

impl CharacterCommand {
    /// The world that the command sends its character to, if it names one.
    pub fn destination(&self) -> Option<WorldId> {
        match self {
            Self::Travel(to, _) | Self::Evacuate(to) | Self::Sit(_, to, _) => {
                Some(WorldId(to.world))
            }
            _ => None,
        }
    }

    /// The effects in it that may have the number of a name.
    fn effects(&self) -> Vec<Effect> {
        match self {
            Self::Affect { effect, .. } => vec![*effect],
            Self::Change(change) => change.effects(),
            _ => Vec::new(),
        }
    }

    /// `names` are what its numbers stand for. Those that it uses go along.
    pub fn encode(&self, names: &Names) -> Vec<u8> {
        encode(&(self, names.used_by(self.effects())))
    }

    /// Gives the command the numbers of `names`. None if it plays a clip that is not among them.
    pub fn decode(bytes: &[u8], names: &Names) -> Result<Option<Self>, Unreadable> {
        let (mut command, used): (Self, Names) = decode(bytes)?;
        let renumbering = Renumbering::new(&used, names);
        match &mut command {
            Self::Affect { effect, .. } => match renumbering.effect(*effect) {
                Some(renumbered) => *effect = renumbered,
                None => return Ok(None),
            },
            Self::Change(change) => {
                change.profile = change.profile.map(|profile| renumbering.profile(profile));
                change.abilities = change.abilities.map(|flags| renumbering.abilities(flags));
            }
            _ => {}
        }
        Ok(Some(command))
    }
}

impl Change {
    pub(crate) fn effects(&self) -> Vec<Effect> {
        let profile = self.profile.map(Effect::SetProfile);
        let abilities = self.abilities.map(Effect::SetAbilities);
        profile.into_iter().chain(abilities).collect()
    }
}
