//! `World` is a loaded level with its rules and objects.

use crate::deck::Decks;
use crate::extent::is_in_range;
use crate::ladder::MAX_LADDERS;
use crate::level_change::LevelChange;
use crate::level_data::{Checksum, MAX_WATER_BOXES, checksum_of, level_hash};
use crate::object_table::{ObjectTable, ground_of};
use crate::platform::{MAX_PLATFORMS, Mover};
use crate::{
    Bounds, ContactRule, CustomMode, CustomModes, Ladder, LevelData, MAX_OBJECT_ID, Names,
    Navigation, Object, PlatformPose, Rect, Rules, State, Tunables, Vec3, WorldError,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use throng_collision::scalar::max;
use throng_collision::{Level, WORLD_EXTENT_M};

/// An owner that has been put somewhere must know the doors and platforms within this distance
/// before it moves. The rest arrive while it covers that.
const NEARBY_OBJECTS_M: f64 = 24.0;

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
    geometry_hash: u64,
    /// Set around the time at which one version of the level replaces another.
    pub(crate) change: Option<LevelChange>,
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
        let mut data = LevelData::from_baked(baked)?;
        data.rules.check()?;
        let settings = data.settings();
        let geometry_hash = data.geometry_hash();
        let level = Level::new(std::mem::take(&mut data.geometry))?;
        Self::of_geometry(data, level, geometry_hash)?.with_settings(
            settings,
            &checksum_of(baked),
            modes,
        )
    }

    /// What a client has before its first level: no geometry, the default settings and a hash of 0.
    #[doc(hidden)]
    pub fn empty() -> Self {
        let rules = Rules::default();
        Self {
            level: Arc::default(),
            platforms: Arc::default(),
            objects: ObjectTable::default(),
            load_number: next_revision(),
            revision: next_revision(),
            custom_modes: CustomModes::new(),
            names: Arc::new(Names::new(&rules, &[])),
            rules,
            profiles: Vec::new(),
            widest_contact_radius_m: 0.0,
            water: Arc::default(),
            ladders: Arc::default(),
            navigation: Arc::default(),
            spawn_points: [Vec3::ZERO].into(),
            kill_height_m: -WORLD_EXTENT_M,
            hash: 0,
            geometry_hash: 0,
            change: None,
        }
    }

    /// A world of `level` and of what else in `data` is no setting.
    pub(crate) fn of_geometry(
        data: LevelData,
        level: Level,
        geometry_hash: u64,
    ) -> Result<Self, WorldError> {
        let LevelData {
            water,
            platforms,
            ladders,
            navigation,
            decks,
            ..
        } = data;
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
        Ok(Self {
            level: Arc::new(level),
            platforms: (1..).zip(platforms).map(mover).collect::<Result<_, _>>()?,
            objects: ObjectTable::new(Decks::load(decks)?),
            water: water.into(),
            ladders: ladders.into(),
            navigation: Arc::new(navigation),
            geometry_hash,
            ..Self::empty()
        })
    }

    /// A world that shares this one's geometry, and has no objects. `checksum` is that of the baked
    /// level with this geometry and these `settings`.
    pub(crate) fn with_settings(
        &self,
        settings: LevelData,
        checksum: &Checksum,
        modes: &CustomModes,
    ) -> Result<Self, WorldError> {
        let LevelData {
            rules,
            spawn_points,
            kill_height_m,
            custom_modes,
            ..
        } = settings;
        rules.check()?;
        let mode = |name: String| {
            modes
                .iter()
                .find(|mode| mode.name() == name)
                .cloned()
                .ok_or(WorldError::CustomMode(name))
        };
        let world = Self {
            names: Arc::new(Names::new(&rules, &custom_modes)),
            custom_modes: custom_modes
                .into_iter()
                .map(mode)
                .collect::<Result<_, _>>()?,
            objects: ObjectTable::new(self.objects.decks.clone()),
            revision: next_revision(),
            profiles: rules.all_profiles().cloned().collect(),
            widest_contact_radius_m: rules
                .all_profiles()
                .filter(|profile| profile.contact != ContactRule::Pass)
                .fold(0.0, |widest_m, profile| max(widest_m, profile.radius_m)),
            hash: level_hash(checksum),
            rules,
            spawn_points: spawn_points.into(),
            kill_height_m,
            change: None,
            ..self.clone()
        };
        let points = &world.spawn_points;
        if points.is_empty() || !points.iter().all(|&point| world.is_in_bounds(point)) {
            return Err(WorldError::SpawnPoints);
        }
        Ok(world)
    }

    /// Equal for two levels that differ only in their settings and spawn points.
    #[doc(hidden)]
    pub fn geometry_hash(&self) -> u64 {
        self.geometry_hash
    }

    #[doc(hidden)]
    pub fn custom_modes(&self) -> &CustomModes {
        &self.custom_modes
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
            if let Some(change) = &mut self.change {
                Arc::make_mut(&mut change.other).set_object(id, object.clone());
            }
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
