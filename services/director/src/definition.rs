//! A `Definition` holds what a director is started with: its levels, and how their worlds are
//! divided.

use crate::level::Level;
use anyhow::ensure;
use std::sync::Arc;
use throng_domain::{Layout, WorldId};
use throng_movement::{CustomModes, LevelData, World};
use throng_netcode::{MAX_VISIBLE, MIN_VISIBLE};
use throng_rpc::v1::WorldInfo;

/// Each zone hears from every zone within sight, and their number grows with the square of this
/// ratio.
const MAX_ZONES_IN_A_RADIUS: f64 = 4.0;

#[derive(Clone)]
pub struct Definition {
    /// The main world's level.
    pub world: Arc<World>,
    pub layout: Layout,
    /// The main world, as the API describes it.
    pub info: WorldInfo,
    /// The first level is the main world's, and has no name.
    pub levels: Vec<Level>,
    /// Orders the directors of a rollout. One with a lower revision yields to one with a higher.
    pub revision: u32,
}

impl Definition {
    pub fn new(level: LevelData, layout: Layout, modes: &CustomModes) -> anyhow::Result<Self> {
        let Layout {
            zone_size_m,
            view_radius_m,
            max_visible,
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
            (MIN_VISIBLE..=MAX_VISIBLE).contains(&max_visible),
            "--max-visible is {max_visible}, but must be from {MIN_VISIBLE} to {MAX_VISIBLE}"
        );
        ensure!(
            (10..=60).contains(&tick_hz),
            "--tick-rate is {tick_hz}, but must be from 10 to 60"
        );
        let main = Level::new("", level, modes)?;
        Ok(Self {
            world: main.world.clone(),
            layout,
            info: world_info(layout, WorldId::MAIN, main.version.hash, main.baked.len()),
            levels: vec![main],
            revision: 0,
        })
    }

    /// Adds a level that worlds can be created from.
    pub fn add_level(
        &mut self,
        name: &str,
        level: LevelData,
        modes: &CustomModes,
    ) -> anyhow::Result<()> {
        ensure!(
            self.levels.iter().all(|level| level.name != name),
            "each level needs a name of its own"
        );
        self.levels.push(Level::new(name, level, modes)?);
        self.levels[1..].sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }
}

pub(crate) fn world_info(layout: Layout, world: WorldId, hash: u64, bytes: usize) -> WorldInfo {
    WorldInfo {
        world: world.0,
        hash,
        zone_size_m: layout.zone_size_m,
        view_radius_m: layout.view_radius_m,
        max_visible: layout.max_visible.into(),
        tick_hz: layout.tick_hz,
        baked_level_bytes: bytes as u64,
    }
}
