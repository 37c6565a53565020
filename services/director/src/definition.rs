//! A `Definition` holds the levels that a director serves, and how their worlds are divided.

use anyhow::ensure;
use bytes::Bytes;
use std::sync::Arc;
use throng_domain::{Layout, WorldHash, WorldId};
use throng_movement::{CustomModes, World};
use throng_rpc::v1::{GetWorldResponse, WorldInfo};
use throng_worlds::NamedLevel;

const CHUNK_BYTES: usize = 1 << 20;
/// Each zone hears from every zone within sight, and their number grows with the square of this
/// ratio.
const MAX_ZONES_IN_A_RADIUS: f64 = 4.0;

#[derive(Clone)]
pub(crate) struct Level {
    pub(crate) name: String,
    pub(crate) world: Arc<World>,
    pub(crate) baked: Bytes,
}

#[derive(Clone)]
pub struct Definition {
    /// The main world's level.
    pub world: Arc<World>,
    pub layout: Layout,
    /// The main world, as the API describes it.
    pub info: WorldInfo,
    /// The first level is the main world's, and has no name.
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

        let info = WorldInfo {
            world: WorldId::MAIN.0,
            hash: world.hash(),
            zone_size_m,
            view_radius_m,
            tick_hz,
            baked_level_bytes: baked.len() as u64,
        };
        Ok(Self {
            levels: vec![Level {
                name: String::new(),
                world: world.clone(),
                baked: baked.into(),
            }],
            world,
            layout,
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

    /// The hash of all the levels.
    pub fn hash(&self) -> WorldHash {
        WorldHash::of_levels(
            self.levels
                .iter()
                .map(|level| (&*level.name, level.world.hash())),
        )
    }

    pub(crate) fn level(&self, name: &str) -> Option<&Level> {
        self.levels.iter().find(|level| level.name == name)
    }

    pub(crate) fn describe(&self, world: WorldId, level: &Level) -> WorldInfo {
        WorldInfo {
            world: world.0,
            hash: level.world.hash(),
            baked_level_bytes: level.baked.len() as u64,
            ..self.info
        }
    }

    /// The messages that carry a level, each well under gRPC's limit.
    pub(crate) fn parts(&self, world: WorldId, level: &Level) -> Vec<GetWorldResponse> {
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
