//! `LevelData` is a level as plain data, which is baked into a file.

use crate::ladder::MAX_LADDERS;
use crate::platform::MAX_PLATFORMS;
use crate::{
    Bounds, ContactRule, Deck, Ladder, Navigation, Platform, PlatformError, Rules, RulesError,
    Tunables, Vec3,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use throng_collision::{Geometry, GeometryError, WORLD_EXTENT_M};

const MAGIC: &[u8; 8] = b"THRONGLV";
/// Version 2 adds ladders after all else, version 3 navigation after those, and version 4 the rules
/// of contact and the decks. A level has the lowest version that holds it, and so keeps its hash.
const FORMAT_VERSION: u8 = 4;
const VERSION_WITHOUT_CONTACT: u8 = 3;
const VERSION_WITHOUT_NAVIGATION: u8 = 2;
const VERSION_WITHOUT_LADDERS: u8 = 1;
/// Raised whenever the step gives other bits for the same input, so that mismatched builds refuse
/// each other.
const STEP_VERSION: u32 = 3;
pub(crate) const MAX_WATER_BOXES: usize = 4096;

/// The SHA-256 with which a baked level ends.
pub type Checksum = [u8; 32];

/// The checksum of what [`LevelData::bake`] wrote.
pub fn checksum_of(baked: &[u8]) -> Checksum {
    *baked.last_chunk().expect("a baked level has a checksum")
}

/// What [`crate::World::hash`] gives in this build, for the baked level with this checksum.
pub fn level_hash(checksum: &Checksum) -> u64 {
    short_hash(&[checksum, &STEP_VERSION.to_le_bytes()])
}

/// The first 64 bits of the SHA-256 of `pieces`.
pub fn short_hash(pieces: &[&[u8]]) -> u64 {
    let mut context = Sha256::new();
    for piece in pieces {
        context.update(piece);
    }
    let hash = context.finalize();
    u64::from_le_bytes(*hash.first_chunk().expect("a digest has 32 bytes"))
}

/// A level as plain data, before it is baked or loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LevelData {
    pub rules: Rules,
    /// Where characters start and respawn. There is at least one.
    pub spawn_points: Vec<Vec3>,
    /// A character that falls below this respawns.
    pub kill_height_m: f64,
    /// Boxes of water. The top of each is its surface.
    pub water: Vec<Bounds>,
    pub platforms: Vec<Platform>,
    /// The names of the [`crate::CustomMode`]s that whoever loads it must have.
    pub custom_modes: Vec<String>,
    pub geometry: Geometry,
    #[serde(skip)]
    pub ladders: Vec<Ladder>,
    #[serde(skip)]
    pub navigation: Navigation,
    #[serde(skip)]
    pub decks: Vec<Deck>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    #[error("this is not a baked Throng level")]
    NotBaked,
    #[error(
        "the baked level has format version {0}, and this build reads up to version {FORMAT_VERSION}"
    )]
    Version(u8),
    #[error("the baked level is truncated or corrupt")]
    Corrupt,
    #[error(
        "the level needs a spawn point, and each must be above the kill height and within ±{WORLD_EXTENT_M} m"
    )]
    SpawnPoints,
    #[error(
        "the level may have up to {MAX_WATER_BOXES} boxes of water, each with `min` below `max` on every axis"
    )]
    Water,
    #[error("the level has {0} platforms, and the limit is {MAX_PLATFORMS}")]
    TooManyPlatforms(usize),
    /// Platforms are counted from 1 here.
    #[error("platform {0}: {1}")]
    Platform(usize, PlatformError),
    #[error("the level has {0} ladders, and the limit is {MAX_LADDERS}")]
    TooManyLadders(usize),
    /// Ladders are counted from 1 here.
    #[error("ladder {0}: {1}")]
    Ladder(usize, &'static str),
    #[error("{0}")]
    Navigation(String),
    #[error("deck {0:?}: {1}")]
    Deck(String, String),
    #[error("the level uses the custom movement mode {0:?}, which this program does not have")]
    CustomMode(String),
    #[error("the cluster runs another version of the movement step than this program")]
    OtherStep,
    #[error(transparent)]
    Geometry(#[from] GeometryError),
    #[error(transparent)]
    Rules(#[from] RulesError),
}

fn put(baked: &mut Vec<u8>, part: &impl Serialize) {
    *baked = postcard::to_extend(part, std::mem::take(baked)).expect("a vector grows as needed");
}

fn take<T: DeserializeOwned>(baked: &mut &[u8]) -> Result<T, WorldError> {
    let (part, rest) = postcard::take_from_bytes(baked).or(Err(WorldError::Corrupt))?;
    *baked = rest;
    Ok(part)
}

impl LevelData {
    /// Reads what [`Self::bake`] wrote.
    pub fn from_baked(baked: &[u8]) -> Result<Self, WorldError> {
        let rest = baked.strip_prefix(MAGIC).ok_or(WorldError::NotBaked)?;
        let &version = rest.first().ok_or(WorldError::Corrupt)?;
        if !(VERSION_WITHOUT_LADDERS..=FORMAT_VERSION).contains(&version) {
            return Err(WorldError::Version(version));
        }
        let (content, checksum) = baked.split_last_chunk::<32>().ok_or(WorldError::Corrupt)?;
        if Sha256::digest(content) != *checksum {
            return Err(WorldError::Corrupt);
        }
        let rest = &mut content.get(MAGIC.len() + 1..).unwrap_or_default();
        let mut level_data: Self = take(rest)?;
        if version > VERSION_WITHOUT_LADDERS {
            level_data.ladders = take(rest)?;
        }
        if version > VERSION_WITHOUT_NAVIGATION {
            level_data.navigation = take(rest)?;
        }
        if version > VERSION_WITHOUT_CONTACT {
            for profile in level_data.rules.all_profiles_mut() {
                let rule = ContactRule::ALL.get(usize::from(take::<u8>(rest)?));
                profile.contact = *rule.ok_or(WorldError::Corrupt)?;
            }
            level_data.decks = take(rest)?;
        }
        Ok(level_data)
    }

    fn lowest_version(&self) -> u8 {
        let has_contact = |profile: &Tunables| profile.contact != ContactRule::Pass;
        if !self.decks.is_empty() || self.rules.all_profiles().any(has_contact) {
            FORMAT_VERSION
        } else if self.navigation != Navigation::default() {
            VERSION_WITHOUT_CONTACT
        } else if !self.ladders.is_empty() {
            VERSION_WITHOUT_NAVIGATION
        } else {
            VERSION_WITHOUT_LADDERS
        }
    }

    /// The file that [`crate::World::load`] reads.
    pub fn bake(&self) -> Vec<u8> {
        let version = self.lowest_version();
        let mut baked = Vec::new();
        put(&mut baked, &(MAGIC, version, self));
        if version > VERSION_WITHOUT_LADDERS {
            put(&mut baked, &self.ladders);
        }
        if version > VERSION_WITHOUT_NAVIGATION {
            put(&mut baked, &self.navigation);
        }
        if version > VERSION_WITHOUT_CONTACT {
            baked.extend(self.rules.all_profiles().map(|it| it.contact as u8));
            put(&mut baked, &self.decks);
        }
        baked.extend(Sha256::digest(&baked));
        baked
    }
}
