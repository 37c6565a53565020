//! [`SpawnOptions`] say where and as what a login or a new NPC starts.

use crate::body::Body;
use crate::encoding::{self, decode_with_rest, encode};
use serde::{Deserialize, Serialize};
use throng_domain::WorldId;
use throng_movement::{Effect, Mode, Names, Renumbering, Vec3};
use throng_protocol::{Appearance, EncodedAttributes};
use throng_stored::Unreadable;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpawnOptions {
    #[serde(with = "encoding::world_id")]
    pub world: WorldId,
    /// Where a new character starts; by default, one of the level's spawn points.
    pub feet: Option<Vec3>,
    /// Treats a returning character as new, instead of putting it back where it left.
    pub relocate: bool,
    /// An index from [`throng_movement::Rules::profile_index`].
    pub profile: u8,
    pub appearance: Appearance,
    pub yaw: Option<u16>,
    /// By default it falls until it finds a floor.
    pub mode: Option<Mode>,
    /// A ticket is never for a body, and has neither this nor the next.
    #[serde(skip)]
    pub body: Option<Box<Body>>,
    /// Of a body.
    #[serde(skip)]
    pub velocity: Vec3,
}

impl SpawnOptions {
    /// Encodes the options for a ticket, which is small. An NPC's options use [`Self::store`].
    ///
    /// The second part has what may not fit: those of `names` that the options use, and the
    /// attributes. It follows the first, and a resume does without it.
    pub fn encode(&self, names: &Names) -> [Vec<u8>; 2] {
        let effects = [
            Some(Effect::SetProfile(self.profile)),
            self.appearance.abilities.map(Effect::SetAbilities),
            self.mode.map(Effect::SetMode),
        ];
        let mut rest = encode(&names.used_by(effects.into_iter().flatten()));
        EncodedAttributes::append(&self.appearance.attributes, &mut rest);
        [encode(self), rest]
    }

    /// Gives the options the numbers of `names`.
    pub fn decode(bytes: &[u8], names: &Names) -> Result<Self, Unreadable> {
        let (mut options, rest): (Self, _) = decode_with_rest(bytes)?;
        if rest.is_empty() {
            return Ok(options);
        }
        let (used, rest): (Names, _) = decode_with_rest(rest)?;
        let renumbering = Renumbering::new(&used, names);
        options.profile = renumbering.profile(options.profile);
        options.mode = options.mode.map(|mode| renumbering.mode(mode));
        let appearance = &mut options.appearance;
        appearance.abilities = appearance.abilities.map(|it| renumbering.abilities(it));
        let attributes = EncodedAttributes(rest).decode();
        appearance.attributes = attributes.or(Err(Unreadable::Corrupt))?;
        Ok(options)
    }
}
