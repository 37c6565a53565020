//! These methods store and load an NPC's [`SpawnOptions`].

use super::effect::{load_mode, store_mode};
use super::names::NameResolver;
use super::parts::{load_appearance, store_appearance};
use crate::encoding;
use crate::spawn::SpawnOptions;
use throng_domain::{CharacterId, WorldId};
use throng_movement::World;
use throng_stored::{self as stored, Unreadable, Vector, narrow, required, vector};

impl SpawnOptions {
    /// Encodes the options for an NPC's registry entry, which outlasts the settings of `world`.
    pub fn store(&self, world: &World) -> Vec<u8> {
        let Self {
            world: id,
            feet,
            relocate,
            profile,
            ref appearance,
            yaw,
            mode,
            ref body,
            velocity,
        } = *self;
        stored::encode(&stored::Spawn {
            world: id.0,
            feet: feet.map(vector),
            relocate,
            profile: world.names().profiles.name(profile),
            appearance: Some(store_appearance(appearance, world.names())),
            yaw: yaw.map(u32::from),
            mode: mode.map(|mode| store_mode(mode, world.names())),
            attributes: appearance.attributes.clone(),
            body: body.as_deref().map(super::body::store),
            velocity: body.as_ref().map(|_| vector(velocity)),
        })
    }

    /// Changes stored options so that the NPC starts at a spawn point of another `world`.
    pub fn move_stored(bytes: &[u8], world: WorldId) -> Result<Vec<u8>, Unreadable> {
        Ok(stored::encode(&stored::Spawn {
            world: world.0,
            feet: None,
            ..stored::decode(bytes)?
        }))
    }

    /// Reads the options of a ticket or of an NPC. Also returns the profile's name, if the settings
    /// no longer have that profile.
    pub(crate) fn restore(
        bytes: &[u8],
        world: &World,
        character: CharacterId,
    ) -> Result<(Self, Option<String>), Unreadable> {
        if bytes.first() == Some(&encoding::FORMAT_VERSION) {
            return Ok((Self::decode(bytes, world.names())?, None));
        }
        let stored::Spawn {
            world: id,
            feet,
            relocate,
            profile,
            appearance,
            attributes,
            yaw,
            mode,
            body,
            velocity,
        } = stored::decode(bytes)?;
        let appearance = load_appearance(required(appearance)?, attributes, world.names())?;
        let mut resolver = NameResolver::new(world);
        let (profile, missing_profile) = resolver.own_profile(&profile, false);
        let mode = mode
            .map(|mode| load_mode(mode, &mut resolver))
            .transpose()?;
        resolver.log_missing(character);
        let options = Self {
            world: WorldId(id),
            feet: feet.map(Vector::load),
            relocate,
            profile,
            appearance,
            yaw: yaw.map(narrow).transpose()?,
            mode,
            body: body.map(super::body::load).transpose()?,
            velocity: velocity.unwrap_or_default().load(),
        };
        Ok((options, missing_profile))
    }
}
