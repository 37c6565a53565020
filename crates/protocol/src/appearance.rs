//! A character's appearance is what the game's backend sets on it: the attributes that viewers
//! receive, and who may see it.

use crate::codec::{Malformed, put, take};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const MAX_ATTRIBUTES: usize = 8;
/// The limit on all of a character's attribute names and values together. This many still fit a
/// ticket.
pub const MAX_ATTRIBUTE_BYTES: usize = 128;

pub type Attributes = BTreeMap<String, String>;

pub fn attributes_fit(attributes: &Attributes) -> bool {
    let bytes: usize = attributes
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    attributes.len() <= MAX_ATTRIBUTES && bytes <= MAX_ATTRIBUTE_BYTES
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    #[default]
    Everyone,
    Team,
    Nobody,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Appearance {
    pub attributes: Attributes,
    pub visibility: Visibility,
    pub team: u32,
    pub is_npc: bool,
}

impl Visibility {
    /// Whether a character on `own_team` is visible to a viewer on `viewers_team`.
    pub fn admits(self, own_team: u32, viewers_team: u32) -> bool {
        self == Self::Everyone || (self == Self::Team && own_team == viewers_team)
    }
}

impl Appearance {
    /// The default appearance takes no bytes. Otherwise the attributes come last, encoded as in an
    /// announcement.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        if *self != Self::default() {
            put(
                &mut out,
                &(self.visibility, self.team, self.is_npc, &self.attributes),
            );
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let AppearanceRef {
            visibility,
            team,
            is_npc,
            mut attributes,
        } = AppearanceRef::decode(bytes)?;
        let attributes = if attributes.is_empty() {
            Attributes::new()
        } else {
            take(&mut attributes)?
        };
        Ok(Self {
            attributes,
            visibility,
            team,
            is_npc,
        })
    }
}

/// A view of an encoded [`Appearance`], decoded only as far as a zone needs.
#[derive(Clone, Copy, Default)]
pub struct AppearanceRef<'a> {
    pub visibility: Visibility,
    pub team: u32,
    pub is_npc: bool,
    /// The attributes, still encoded, or empty if there are none.
    pub attributes: &'a [u8],
}

impl<'a> AppearanceRef<'a> {
    #[inline]
    pub fn decode(mut bytes: &'a [u8]) -> Result<Self, Malformed> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        let (visibility, team, is_npc) = take(&mut bytes)?;
        Ok(Self {
            visibility,
            team,
            is_npc,
            attributes: if bytes == [0] { &[] } else { bytes },
        })
    }
}
