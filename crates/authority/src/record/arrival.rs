//! The stored form of an NPC's arrival.

use super::loader::Loader;
use super::parts::{load_appearance, store_appearance};
use crate::{Arrival, Unreadable, compact};
use throng_movement::World;
use throng_rpc::stored::{self, Vector, required, vector};

impl Arrival {
    /// For an NPC's birth, which outlasts the settings of `world`.
    pub fn store(&self, world: &World) -> Vec<u8> {
        let Self {
            world: id,
            feet,
            relocate,
            profile,
            ref appearance,
        } = *self;
        stored::encode(&stored::Arrival {
            world: id,
            feet: feet.map(vector),
            relocate,
            profile: world.names().profiles.name(profile),
            appearance: Some(store_appearance(appearance)),
            attributes: appearance.attributes.clone(),
        })
    }

    /// Changes a stored arrival into one at a spawn point of another world.
    pub fn move_stored(bytes: &[u8], world: u32) -> Result<Vec<u8>, Unreadable> {
        Ok(stored::encode(&stored::Arrival {
            world,
            feet: None,
            ..stored::decode(bytes)?
        }))
    }

    /// Reads that of a ticket or of a birth. Also returns its profile's name, if the settings no longer have that.
    pub(crate) fn restore(
        bytes: &[u8],
        world: &World,
        character: u64,
    ) -> Result<(Self, Option<String>), Unreadable> {
        if bytes.first() == Some(&compact::FORMAT_VERSION) {
            return Ok((Self::decode(bytes)?, None));
        }
        let stored::Arrival {
            world: id,
            feet,
            relocate,
            profile,
            appearance,
            attributes,
        } = stored::decode(bytes)?;
        let appearance = load_appearance(required(appearance)?, attributes)?;
        let mut loader = Loader::new(world);
        let (profile, missing_profile) = loader.own_profile(&profile, false);
        loader.log_missing(character);
        Ok((
            Self {
                world: id,
                feet: feet.map(Vector::load),
                relocate,
                profile,
                appearance,
            },
            missing_profile,
        ))
    }
}
