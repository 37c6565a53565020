//! The levels that a director serves.

use anyhow::ensure;
use bytes::Bytes;
use std::sync::Arc;
use throng_movement::{CustomModes, World};
use throng_rpc::v1::{GetWorldResponse, WorldInfo};
use throng_rpc::{MAIN_WORLD, library_hash};
use throng_worlds::NamedLevel;

const CHUNK_BYTES: usize = 1 << 20;
/// Each zone hears from every zone within sight, and their number grows with the square of this.
const MAX_ZONES_IN_A_RADIUS: f64 = 4.0;

/// How a world is divided, seen and ticked.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub zone_size_m: f64,
    pub view_radius_m: f64,
    pub tick_hz: u32,
}

#[derive(Clone)]
pub(crate) struct Level {
    pub(crate) name: String,
    pub(crate) world: Arc<World>,
    pub(crate) baked: Bytes,
}

#[derive(Clone)]
pub struct Definition {
    /// This and the next are of world 0.
    pub world: Arc<World>,
    pub info: WorldInfo,
    /// The first is that of world 0, and has no name.
    pub(crate) levels: Vec<Level>,
}

impl Definition {
    pub fn new(baked: Vec<u8>, layout: Layout, modes: &CustomModes) -> anyhow::Result<Self> {
        let Layout {
            zone_size_m,
            view_radius_m,
            tick_hz,
        } = layout;
        ensure!(
            (8.0..=65_536.0).contains(&zone_size_m),
            "--zone-size is {zone_size_m}, but must be from 8 to 65536"
        );
        let widest_m = zone_size_m * MAX_ZONES_IN_A_RADIUS;
        ensure!(
            (1.0..=widest_m).contains(&view_radius_m),
            "--view-radius is {view_radius_m}, but must be from 1 to {widest_m}, which is four times --zone-size"
        );
        ensure!(
            (10..=60).contains(&tick_hz),
            "--tick-rate is {tick_hz}, but must be from 10 to 60"
        );
        let world = Arc::new(World::load_with(&baked, modes)?);
        let (hash, baked_level_bytes) = (world.hash(), baked.len() as u64);
        let info = WorldInfo {
            world: MAIN_WORLD,
            hash,
            zone_size_m,
            view_radius_m,
            tick_hz,
            baked_level_bytes,
        };
        Ok(Self {
            levels: vec![Level {
                name: String::new(),
                world: world.clone(),
                baked: baked.into(),
            }],
            world,
            info,
        })
    }

    /// Adds a level that worlds can be created from.
    pub fn add_level(
        &mut self,
        name: &str,
        baked: Vec<u8>,
        modes: &CustomModes,
    ) -> anyhow::Result<()> {
        ensure!(
            self.levels.iter().all(|level| level.name != name),
            "each level needs a name of its own"
        );
        self.levels.push(Level {
            name: name.into(),
            world: Arc::new(World::load_with(&baked, modes)?),
            baked: baked.into(),
        });
        self.levels[1..].sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    pub fn levels(&self) -> Vec<Arc<World>> {
        self.levels
            .iter()
            .map(|level| level.world.clone())
            .collect()
    }

    pub fn named_levels(&self) -> Vec<NamedLevel> {
        self.levels
            .iter()
            .map(|level| NamedLevel {
                name: level.name.clone(),
                world: level.world.clone(),
            })
            .collect()
    }

    /// Of all its levels.
    pub fn hash(&self) -> u64 {
        library_hash(
            self.levels
                .iter()
                .map(|level| (&*level.name, level.world.hash())),
        )
    }

    pub(crate) fn level(&self, name: &str) -> Option<&Level> {
        self.levels.iter().find(|level| level.name == name)
    }

    pub(crate) fn describe(&self, world: u32, level: &Level) -> WorldInfo {
        WorldInfo {
            world,
            hash: level.world.hash(),
            baked_level_bytes: level.baked.len() as u64,
            ..self.info
        }
    }

    /// The messages that carry a level, each well under gRPC's limit.
    pub(crate) fn parts(&self, world: u32, level: &Level) -> Vec<GetWorldResponse> {
        let part = |(index, chunk)| GetWorldResponse {
            info: (index == 0).then(|| self.describe(world, level)),
            chunk: level.baked.slice_ref(chunk),
        };
        level
            .baked
            .chunks(CHUNK_BYTES)
            .enumerate()
            .map(part)
            .collect()
    }
}
