//! A character's appearance is what the game's backend sets on it: what viewers receive besides its
//! pose, and who may see it.

use crate::codec::{Malformed, dequantise, put, quantise, take};
use crate::{Attributes, BodyShape, EncodedAttributes, Seat, WorldRef};
use serde::{Deserialize, Serialize};
use throng_movement::Vec3;

pub const MAX_VIEW_RANGE_M: u16 = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    #[default]
    Everyone,
    Team,
    Nobody,
}

/// A number that means something to the game, and the world time since which it has held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Animation {
    pub number: u32,
    /// Zero if the game has never set one.
    pub started_at_us: u64,
}

/// A place in another world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    pub world_ref: WorldRef,
    feet_cm: [i32; 3],
}

impl Destination {
    pub fn new(world_ref: WorldRef, feet: Vec3) -> Self {
        Self {
            world_ref,
            feet_cm: quantise(feet, 1e2),
        }
    }

    pub fn feet(self) -> Vec3 {
        dequantise(self.feet_cm, 1e2)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Appearance {
    // These three come first, so that deciding who sees the character reads nothing else.
    pub is_spectator: bool,
    pub visibility: Visibility,
    pub team: u32,
    pub is_npc: bool,
    /// Zero is none.
    pub party: u64,
    pub view_range_m: u16,
    /// The input flags of the abilities that it was last granted. None is all of them.
    pub abilities: Option<u8>,
    pub animation: Animation,
    /// Set for a rigid body, which also counts as an NPC.
    pub body: Option<BodyShape>,
    pub seat: Option<Seat>,
    /// Set only on a character's last pose in a world that it has left, for its passengers.
    pub left_for: Option<Destination>,
    /// They are encoded after the rest.
    #[serde(skip)]
    pub attributes: Attributes,
}

impl Appearance {
    pub fn is_visible_to(&self, viewers_team: u32) -> bool {
        let is_admitted = match self.visibility {
            Visibility::Everyone => true,
            Visibility::Team => self.team == viewers_team,
            Visibility::Nobody => false,
        };
        is_admitted && !self.is_spectator
    }

    /// Whether every team sees the character.
    pub fn is_public(&self) -> bool {
        self.visibility == Visibility::Everyone && !self.is_spectator
    }

    /// The default appearance takes no bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        if *self != Self::default() {
            put(&mut out, self);
            EncodedAttributes::append(&self.attributes, &mut out);
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let (appearance, attributes) = AppearanceRef(bytes).split()?;
        Ok(Self {
            attributes: attributes.decode()?,
            ..appearance
        })
    }
}

/// An encoded [`Appearance`], which a zone decodes only as far as it needs.
#[derive(Clone, Copy, Default)]
pub struct AppearanceRef<'a>(pub &'a [u8]);

impl<'a> AppearanceRef<'a> {
    /// One that cannot be decoded hides its character.
    #[inline]
    pub fn is_visible_to(self, viewers_team: u32) -> bool {
        let mut bytes = self.0;
        bytes.is_empty()
            || take(&mut bytes).is_ok_and(|(is_spectator, visibility, team)| {
                let start = Appearance {
                    is_spectator,
                    visibility,
                    team,
                    ..Appearance::default()
                };
                start.is_visible_to(viewers_team)
            })
    }

    /// The appearance without its attributes, and those.
    pub fn split(self) -> Result<(Appearance, EncodedAttributes<'a>), Malformed> {
        let mut bytes = self.0;
        if bytes.is_empty() {
            return Ok(Default::default());
        }
        let appearance = take(&mut bytes)?;
        Ok((appearance, EncodedAttributes(bytes)))
    }

    pub fn attributes(self) -> EncodedAttributes<'a> {
        self.split().unwrap_or_default().1
    }
}
