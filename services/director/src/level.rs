//! A `Level` is one version of a level in every form that a director needs: loaded, baked for
//! `GetWorld`, and in compressed parts for the store.

use bytes::Bytes;
use std::sync::Arc;
use throng_domain::{LevelPart, LevelVersion};
use throng_movement::{CustomModes, LevelData, World, WorldError, checksum_of, short_hash};

#[derive(Clone)]
pub struct Level {
    /// Empty for the main world's level.
    pub name: String,
    pub version: LevelVersion,
    pub world: Arc<World>,
    pub(crate) baked: Bytes,
    /// The settings, and then the geometry.
    parts: [Bytes; 2],
}

fn describe(bytes: &[u8]) -> LevelPart {
    LevelPart {
        hash: short_hash(&[bytes]),
        bytes: bytes.len() as u32,
    }
}

impl Level {
    /// Checks and compresses a level. It gets the director's custom modes, whatever it was baked with.
    pub fn new(name: &str, data: LevelData, modes: &CustomModes) -> Result<Self, WorldError> {
        Self::with_geometry_part(name, data, None, modes)
    }

    /// `geometry_part` saves compressing the geometry of `data` again.
    fn with_geometry_part(
        name: &str,
        mut data: LevelData,
        geometry_part: Option<Bytes>,
        modes: &CustomModes,
    ) -> Result<Self, WorldError> {
        data.custom_modes = modes.iter().map(|mode| mode.name().to_owned()).collect();
        let baked = data.bake();
        let world = World::load_with(&baked, modes)?;
        let settings = Bytes::from(data.settings_part());
        let geometry = geometry_part.unwrap_or_else(|| data.geometry_part().into());
        Ok(Self {
            name: name.to_owned(),
            version: LevelVersion {
                hash: world.hash(),
                checksum: checksum_of(&baked),
                geometry_hash: world.geometry_hash(),
                settings: describe(&settings),
                geometry: describe(&geometry),
            },
            world: Arc::new(world),
            baked: baked.into(),
            parts: [settings, geometry],
        })
    }

    /// Loads a stored version from its settings and its geometry.
    pub fn from_parts(
        name: &str,
        version: LevelVersion,
        parts: [Bytes; 2],
        modes: &CustomModes,
    ) -> Result<Self, WorldError> {
        let baked = LevelData::from_parts(&parts[0], &parts[1])?.bake();
        if checksum_of(&baked) != version.checksum {
            return Err(WorldError::Corrupt);
        }
        Ok(Self {
            name: name.to_owned(),
            version,
            world: Arc::new(World::load_with(&baked, modes)?),
            baked: baked.into(),
            parts,
        })
    }

    /// The stored version with these `parts`, under the movement settings of `settings`.
    pub fn with_rules_of(
        name: &str,
        parts: [Bytes; 2],
        settings: LevelData,
        modes: &CustomModes,
    ) -> Result<Self, WorldError> {
        let [old_settings, geometry] = parts;
        let mut data = LevelData::from_parts(&old_settings, &geometry)?;
        data.rules = settings.rules;
        Self::with_geometry_part(name, data, Some(geometry), modes)
    }

    /// Each part's hash and bytes.
    pub fn parts(&self) -> impl Iterator<Item = (u64, Bytes)> + use<> {
        let hashes = self.version.parts().map(|part| part.hash);
        hashes.into_iter().zip(self.parts.clone())
    }
}
