//! `World` is a loaded level with its rules and objects. `LevelData` is the same level as plain
//! data, which is baked into a file.

use crate::object::platforms_of;
use crate::platform::{MAX_PLATFORMS, Mover};
use crate::{
    Bounds, CustomMode, CustomModes, MAX_OBJECT_ID, Names, Object, Platform, PlatformError,
    PlatformPose, Rules, RulesError, Tunables, Vec3,
};
use ring::digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use throng_collision::{Geometry, GeometryError, Level, WORLD_EXTENT_M};

const MAGIC: &[u8; 8] = b"THRONGLV";
const FORMAT_VERSION: u8 = 1;
/// Raised whenever the step gives other bits for the same input, so that mismatched builds refuse
/// each other.
const STEP_VERSION: u32 = 2;
const MAX_WATER_BOXES: usize = 4096;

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
    /// The names of the [`CustomMode`]s that whoever loads it must have.
    pub custom_modes: Vec<String>,
    pub geometry: Geometry,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    #[error("this is not a baked Throng level")]
    NotBaked,
    #[error(
        "the baked level has format version {0}, and this build reads version {FORMAT_VERSION}"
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
    #[error("the level uses the custom movement mode {0:?}, which this program does not have")]
    CustomMode(String),
    #[error(transparent)]
    Geometry(#[from] GeometryError),
    #[error(transparent)]
    Rules(#[from] RulesError),
}

impl LevelData {
    /// Reads what [`Self::bake`] wrote.
    pub fn from_baked(baked: &[u8]) -> Result<Self, WorldError> {
        match baked
            .strip_prefix(MAGIC)
            .ok_or(WorldError::NotBaked)?
            .first()
        {
            Some(&FORMAT_VERSION) => {}
            Some(&version) => return Err(WorldError::Version(version)),
            None => return Err(WorldError::Corrupt),
        }
        let (content, checksum) = baked.split_last_chunk::<32>().ok_or(WorldError::Corrupt)?;
        if digest::digest(&digest::SHA256, content).as_ref() != checksum {
            return Err(WorldError::Corrupt);
        }
        postcard::from_bytes(content.get(MAGIC.len() + 1..).unwrap_or_default())
            .or(Err(WorldError::Corrupt))
    }

    /// The file that [`World::load`] reads.
    pub fn bake(&self) -> Vec<u8> {
        let header = [&MAGIC[..], &[FORMAT_VERSION]].concat();
        let mut baked = postcard::to_extend(self, header).expect("a vector grows as needed");
        baked.extend_from_slice(digest::digest(&digest::SHA256, &baked).as_ref());
        baked
    }
}

/// What the step runs in: a level, and the objects that the game has set in it. Clones share the
/// level.
#[derive(Clone)]
pub struct World {
    pub(crate) level: Arc<Level>,
    /// By platform number: the level's own platforms, and then those of objects.
    pub(crate) platforms: BTreeMap<u16, Arc<Mover>>,
    objects: BTreeMap<u16, Arc<Object>>,
    /// Changes with every load and every change of an object, so that a cache can tell when it is
    /// stale.
    pub(crate) revision: u64,
    pub(crate) custom_modes: CustomModes,
    rules: Rules,
    names: Arc<Names>,
    /// By profile index.
    profiles: Vec<Tunables>,
    water: Vec<Bounds>,
    spawn_points: Vec<Vec3>,
    kill_height_m: f64,
    hash: u64,
}

fn next_revision() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

impl World {
    pub fn load(baked: &[u8]) -> Result<Self, WorldError> {
        Self::load_with(baked, &CustomModes::new())
    }

    /// Loads a level for a game that has custom modes. Modes that the level does not name are left
    /// out.
    pub fn load_with(baked: &[u8], modes: &CustomModes) -> Result<Self, WorldError> {
        let LevelData {
            rules,
            spawn_points,
            kill_height_m,
            water,
            platforms,
            custom_modes,
            geometry,
        } = LevelData::from_baked(baked)?;
        rules.check()?;
        if water.len() > MAX_WATER_BOXES
            || !water.iter().all(|water| water.min.cmplt(water.max).all())
        {
            return Err(WorldError::Water);
        } else if platforms.len() > MAX_PLATFORMS {
            return Err(WorldError::TooManyPlatforms(platforms.len()));
        }
        let mover = |(index, platform): (u16, _)| match Mover::new(platform) {
            Ok(mover) => Ok((index, Arc::new(mover))),
            Err(error) => Err(WorldError::Platform(usize::from(index) + 1, error)),
        };
        let mode = |name: String| {
            modes
                .iter()
                .find(|mode| mode.name() == name)
                .cloned()
                .ok_or(WorldError::CustomMode(name))
        };
        let hash = digest::digest(
            &digest::SHA256,
            &[&baked[baked.len() - 32..], &STEP_VERSION.to_le_bytes()].concat(),
        );
        let world = Self {
            names: Arc::new(Names::new(&rules, &custom_modes)),
            platforms: (0..).zip(platforms).map(mover).collect::<Result<_, _>>()?,
            custom_modes: custom_modes
                .into_iter()
                .map(mode)
                .collect::<Result<_, _>>()?,
            level: Arc::new(Level::new(geometry)?),
            objects: BTreeMap::new(),
            revision: next_revision(),
            profiles: std::iter::once(&rules.movement)
                .chain(rules.profiles.values())
                .cloned()
                .collect(),
            hash: u64::from_le_bytes(*hash.as_ref().first_chunk().expect("a digest has 32 bytes")),
            rules,
            water,
            spawn_points,
            kill_height_m,
        };
        if world.spawn_points.is_empty()
            || !world
                .spawn_points
                .iter()
                .all(|&point| world.is_in_bounds(point))
        {
            return Err(WorldError::SpawnPoints);
        }
        Ok(world)
    }

    /// Covers the level, the rules and the version of the step. Equal hashes mean equal
    /// simulations.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    #[doc(hidden)]
    pub fn names(&self) -> &Arc<Names> {
        &self.names
    }

    /// The settings of a profile, or the default ones if there is no such profile.
    pub fn tunables(&self, profile: u8) -> &Tunables {
        self.profiles
            .get(usize::from(profile))
            .unwrap_or(&self.rules.movement)
    }

    pub fn water(&self) -> &[Bounds] {
        &self.water
    }

    /// For drawing: the level's triangles that touch `bounds`, and maybe a few more. They are solid
    /// from both sides.
    pub fn triangles(&self, bounds: &Bounds) -> Vec<[Vec3; 3]> {
        self.level.triangles(bounds)
    }

    /// For drawing: a platform's triangles, around its pivot.
    pub fn platform_triangles(&self, platform: u16) -> Option<Vec<[Vec3; 3]>> {
        self.mover(Some(platform))
            .map(|mover| mover.level.triangles(&mover.level.bounds()))
    }

    /// How many platforms the level itself has.
    pub fn platform_count(&self) -> u16 {
        self.platforms
            .range(..MAX_PLATFORMS as u16)
            .next_back()
            .map_or(0, |(last, _)| last + 1)
    }

    /// Where to draw a platform. Platforms are numbered from 0.
    pub fn platform_pose(&self, platform: u16, time_us: u64) -> Option<PlatformPose> {
        self.mover(Some(platform)).map(|mover| mover.pose(time_us))
    }

    pub(crate) fn mover(&self, platform: Option<u16>) -> Option<&Mover> {
        self.platforms.get(&platform?).map(AsRef::as_ref)
    }

    /// Ignores an id beyond [`MAX_OBJECT_ID`].
    #[doc(hidden)]
    pub fn set_object(&mut self, id: u16, object: Object) {
        if id <= MAX_OBJECT_ID {
            for platform in platforms_of(id) {
                self.platforms.remove(&platform);
            }
            self.platforms.extend(
                object
                    .movers(id)
                    .map(|(platform, mover)| (platform, Arc::new(mover))),
            );
            self.objects.insert(id, Arc::new(object));
            self.revision = next_revision();
        }
    }

    /// The objects, by rising id.
    pub fn objects(&self) -> impl Iterator<Item = (u16, &Object)> {
        self.objects.iter().map(|(&id, object)| (id, &**object))
    }

    /// Where an object is at `time_us`. A platform's block is turned by its own yaw, and then by
    /// that of its route.
    pub fn object_pose(&self, id: u16, time_us: u64) -> Option<PlatformPose> {
        let block = self.objects.get(&id)?.shape_at(time_us)?.block();
        let mover = self
            .platforms
            .range(platforms_of(id))
            .find(|(_, mover)| mover.life_us.contains(&time_us));
        let moved = mover.map_or(PlatformPose::new(block.centre, 0.0), |(_, mover)| {
            mover.pose(time_us)
        });
        Some(PlatformPose::new(
            moved.pivot,
            moved.yaw_rad + block.yaw_rad,
        ))
    }

    pub(crate) fn custom_mode(&self, index: u8) -> Option<&dyn CustomMode> {
        self.custom_modes.get(usize::from(index)).map(AsRef::as_ref)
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
    pub fn is_in_bounds(&self, feet: Vec3) -> bool {
        feet.y >= self.kill_height_m && feet.abs().cmple(Vec3::splat(WORLD_EXTENT_M)).all()
    }
}
