//! `World` is a loaded level with its rules and objects. `LevelData` is the same level as plain
//! data, which is baked into a file.

use crate::deck::Decks;
use crate::extent::is_in_range;
use crate::ladder::MAX_LADDERS;
use crate::object_table::{ObjectTable, ground_of};
use crate::platform::{MAX_PLATFORMS, Mover};
use crate::{
    Bounds, ContactRule, CustomMode, CustomModes, Deck, Ladder, MAX_OBJECT_ID, Names, Navigation,
    Object, Platform, PlatformError, PlatformPose, Rect, Rules, RulesError, State, Tunables, Vec3,
};
use ring::digest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use throng_collision::scalar::max;
use throng_collision::{Geometry, GeometryError, Level, WORLD_EXTENT_M};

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
/// An owner that has been put somewhere must know the doors and platforms within this distance
/// before it moves. The rest arrive while it covers that.
const NEARBY_OBJECTS_M: f64 = 24.0;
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
        if digest::digest(&digest::SHA256, content).as_ref() != checksum {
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

    /// The file that [`World::load`] reads.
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
        baked.extend_from_slice(digest::digest(&digest::SHA256, &baked).as_ref());
        baked
    }
}

/// What the step runs in: a level, and the objects that the game has set in it. Clones share the
/// level.
#[derive(Clone)]
pub struct World {
    pub(crate) level: Arc<Level>,
    /// The level's own platforms.
    platforms: Arc<[Arc<Mover>]>,
    pub(crate) objects: ObjectTable,
    /// Differs for every load, so that a cache can tell when its triangles are stale.
    pub(crate) load_number: u64,
    /// Changes with every change of an object too.
    pub(crate) revision: u64,
    pub(crate) custom_modes: CustomModes,
    rules: Rules,
    names: Arc<Names>,
    /// By profile index.
    profiles: Vec<Tunables>,
    widest_contact_radius_m: f64,
    water: Arc<[Bounds]>,
    ladders: Arc<[Ladder]>,
    navigation: Arc<Navigation>,
    spawn_points: Arc<[Vec3]>,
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
            ladders,
            navigation,
            decks,
        } = LevelData::from_baked(baked)?;
        rules.check()?;
        navigation.check().map_err(WorldError::Navigation)?;
        if water.len() > MAX_WATER_BOXES
            || !water.iter().all(|water| water.min.cmplt(water.max).all())
        {
            return Err(WorldError::Water);
        } else if platforms.len() > MAX_PLATFORMS {
            return Err(WorldError::TooManyPlatforms(platforms.len()));
        } else if ladders.len() > MAX_LADDERS {
            return Err(WorldError::TooManyLadders(ladders.len()));
        }
        for (number, ladder) in (1..).zip(&ladders) {
            let check = ladder.check();
            check.map_err(|cause| WorldError::Ladder(number, cause))?;
        }
        let mover = |(number, platform)| match Mover::new(platform) {
            Ok(mover) => Ok(Arc::new(mover)),
            Err(error) => Err(WorldError::Platform(number, error)),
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
            platforms: (1..).zip(platforms).map(mover).collect::<Result<_, _>>()?,
            custom_modes: custom_modes
                .into_iter()
                .map(mode)
                .collect::<Result<_, _>>()?,
            level: Arc::new(Level::new(geometry)?),
            objects: ObjectTable::new(Decks::load(decks)?),
            load_number: next_revision(),
            revision: next_revision(),
            profiles: rules.all_profiles().cloned().collect(),
            widest_contact_radius_m: rules
                .all_profiles()
                .filter(|profile| profile.contact != ContactRule::Pass)
                .fold(0.0, |widest_m, profile| max(widest_m, profile.radius_m)),
            hash: u64::from_le_bytes(*hash.as_ref().first_chunk().expect("a digest has 32 bytes")),
            rules,
            water: water.into(),
            ladders: ladders.into(),
            navigation: Arc::new(navigation),
            spawn_points: spawn_points.into(),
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

    /// Whether any profile pushes or blocks.
    #[doc(hidden)]
    pub fn has_contact(&self) -> bool {
        self.widest_contact_radius_m > 0.0
    }

    pub(crate) fn widest_contact_radius_m(&self) -> f64 {
        self.widest_contact_radius_m
    }

    pub fn water(&self) -> &[Bounds] {
        &self.water
    }

    #[doc(hidden)]
    pub fn touches_water(&self, bounds: &Bounds) -> bool {
        self.water.iter().any(|water| water.touches(bounds))
    }

    pub fn ladders(&self) -> &[Ladder] {
        &self.ladders
    }

    pub fn navigation(&self) -> &Navigation {
        &self.navigation
    }

    /// The fixed geometry, without platforms and doors.
    #[doc(hidden)]
    pub fn level(&self) -> &Level {
        &self.level
    }

    /// For drawing: the level's triangles that touch `bounds`, and maybe a few more. They are solid
    /// from both sides.
    pub fn triangles(&self, bounds: &Bounds) -> Vec<[Vec3; 3]> {
        self.level.triangles(bounds)
    }

    /// For drawing: a platform's triangles, around its pivot.
    pub fn platform_triangles(&self, platform: u16) -> Option<Vec<[Vec3; 3]>> {
        self.mover(Some(platform.into()))
            .map(|mover| mover.level.triangles(&mover.level.bounds()))
    }

    /// How many platforms the level itself has.
    pub fn platform_count(&self) -> u16 {
        self.platforms.len() as u16
    }

    /// Where to draw one of the level's platforms. They are numbered from 0.
    pub fn platform_pose(&self, platform: u16, time_us: u64) -> Option<PlatformPose> {
        self.base_pose(platform.into(), time_us)
    }

    /// Where a character's [`State::platform`] is, which may be the level's or an object.
    pub fn base_pose(&self, platform: u32, time_us: u64) -> Option<PlatformPose> {
        self.mover(Some(platform)).map(|mover| mover.pose(time_us))
    }

    pub(crate) fn mover(&self, platform: Option<u32>) -> Option<&Mover> {
        match self.platforms.get(platform? as usize) {
            Some(mover) => Some(mover),
            None => self.objects.mover(platform?),
        }
    }

    /// The platforms and closed doors whose range touches `bounds`, whenever they exist. Their
    /// order is the same for any `bounds`.
    pub(crate) fn movers_near(&self, bounds: Bounds) -> impl Iterator<Item = (u32, &Arc<Mover>)> {
        let of_objects = self.objects.movers_near(ground_of(&bounds));
        (0..)
            .zip(self.platforms.iter())
            .chain(of_objects.map(|(platform, mover)| (*platform, mover)))
            .filter(move |(_, mover)| mover.range.touches(&bounds))
    }

    /// An object without phases is removed. Ignores an id beyond [`MAX_OBJECT_ID`].
    #[doc(hidden)]
    pub fn set_object(&mut self, id: u32, object: Object) {
        if id <= MAX_OBJECT_ID {
            self.objects.set(id, object);
            self.revision = next_revision();
        }
    }

    pub fn object(&self, id: u32) -> Option<&Object> {
        self.objects.get(id)
    }

    /// The objects, by rising id.
    pub fn objects(&self) -> impl Iterator<Item = (u32, &Object)> {
        self.objects.iter()
    }

    /// The ids of the objects that may reach into `area` at some time, in rising order.
    #[doc(hidden)]
    pub fn objects_near(&self, area: Rect) -> Vec<u32> {
        self.objects.near(area)
    }

    /// Equal on the owner and the authority once the owner has the doors and platforms around it.
    #[doc(hidden)]
    pub fn nearby_objects_checksum(&self, state: &State) -> u32 {
        self.objects
            .checksum_near(state.feet, NEARBY_OBJECTS_M, state.time_us)
    }

    /// Where an object is at `time_us`. A platform's block is turned by its own yaw, and then by
    /// that of its route.
    pub fn object_pose(&self, id: u32, time_us: u64) -> Option<PlatformPose> {
        let block = self.object(id)?.shape_at(time_us)?.block();
        let mut movers = self.objects.movers_of(id).iter().map(|(_, mover)| &**mover);
        let mover = movers.find(|mover| mover.life_us.contains(&time_us));
        Some(block.pose_on(mover, time_us))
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

    pub(crate) fn nearest_in_bounds(&self, feet: Vec3) -> Vec3 {
        let extent = Vec3::splat(WORLD_EXTENT_M);
        feet.max(Vec3::NEG_INFINITY.with_y(self.kill_height_m))
            .clamp(-extent, extent)
    }

    /// Whether a character may be at `feet`: above the kill height, and within the supported range.
    pub fn is_in_bounds(&self, feet: Vec3) -> bool {
        feet.y >= self.kill_height_m && is_in_range(feet)
    }
}
