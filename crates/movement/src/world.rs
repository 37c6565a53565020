//! A level and its rules, and the baked file that carries both.

use crate::{Bounds, Rules, RulesError, Vec3};
use ring::digest;
use serde::{Deserialize, Serialize};
use throng_collision::{Geometry, GeometryError, Level, WORLD_EXTENT_M};

const MAGIC: &[u8; 8] = b"THRONGLV";
const FORMAT_VERSION: u8 = 1;
/// Raised whenever the step gives other bits for the same input, so that mismatched builds refuse each other.
const STEP_VERSION: u32 = 1;

/// A world as plain data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blueprint {
    pub rules: Rules,
    /// Where characters start and respawn. There is at least one.
    pub spawn_points: Vec<Vec3>,
    /// A character that falls below this respawns.
    pub kill_height_m: f64,
    pub geometry: Geometry,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    #[error("this is not a baked Throng level")]
    NotBaked,
    #[error("the baked level has format version {0}, and this build reads version {FORMAT_VERSION}")]
    Version(u8),
    #[error("the baked level is truncated or corrupt")]
    Corrupt,
    #[error("the level needs a spawn point, and each must be above the kill height and within ±{WORLD_EXTENT_M} m")]
    SpawnPoints,
    #[error(transparent)]
    Geometry(#[from] GeometryError),
    #[error(transparent)]
    Rules(#[from] RulesError),
}

impl Blueprint {
    /// The file that [`World::load`] reads.
    pub fn bake(&self) -> Vec<u8> {
        let header = [&MAGIC[..], &[FORMAT_VERSION]].concat();
        let mut baked = postcard::to_extend(self, header).expect("a vector grows as needed");
        baked.extend_from_slice(digest::digest(&digest::SHA256, &baked).as_ref());
        baked
    }
}

/// What the step runs in. Share one between all characters.
pub struct World {
    pub(crate) level: Level,
    rules: Rules,
    spawn_points: Vec<Vec3>,
    kill_height_m: f64,
    hash: u64,
}

impl World {
    pub fn load(baked: &[u8]) -> Result<Self, WorldError> {
        match baked.strip_prefix(MAGIC).ok_or(WorldError::NotBaked)?.first() {
            Some(&FORMAT_VERSION) => {}
            Some(&version) => return Err(WorldError::Version(version)),
            None => return Err(WorldError::Corrupt),
        }
        let (content, checksum) = baked.split_last_chunk::<32>().ok_or(WorldError::Corrupt)?;
        if digest::digest(&digest::SHA256, content).as_ref() != checksum {
            return Err(WorldError::Corrupt);
        }
        let body = content.get(MAGIC.len() + 1..).unwrap_or_default();
        let Blueprint { rules, spawn_points, kill_height_m, geometry } =
            postcard::from_bytes(body).or(Err(WorldError::Corrupt))?;
        rules.check()?;
        let hash = digest::digest(&digest::SHA256, &[&checksum[..], &STEP_VERSION.to_le_bytes()].concat());
        let hash = u64::from_le_bytes(*hash.as_ref().first_chunk().expect("a digest has 32 bytes"));
        let world = Self { level: Level::new(geometry)?, rules, spawn_points, kill_height_m, hash };
        if world.spawn_points.is_empty() || !world.spawn_points.iter().all(|&point| world.holds(point)) {
            return Err(WorldError::SpawnPoints);
        }
        Ok(world)
    }

    /// Covers the level, the rules and the version of the step. Equal hashes mean equal simulations.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The box around the level's triangles.
    pub fn bounds(&self) -> Bounds {
        self.level.bounds()
    }

    /// Characters take the spawn points in turn, by id.
    pub fn spawn_point(&self, character: u64) -> Vec3 {
        self.spawn_points[(character % self.spawn_points.len() as u64) as usize]
    }

    /// Whether a character may be at `feet`: above the kill height, and within the supported range.
    pub fn holds(&self, feet: Vec3) -> bool {
        feet.y >= self.kill_height_m && feet.abs().cmple(Vec3::splat(WORLD_EXTENT_M)).all()
    }
}
