//! A world as the director serves it.

use anyhow::ensure;
use bytes::Bytes;
use std::sync::Arc;
use throng_movement::{CustomModes, World};
use throng_rpc::MAIN_WORLD;
use throng_rpc::v1::{GetWorldResponse, WorldInfo};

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
pub struct Definition {
    pub world: Arc<World>,
    pub info: WorldInfo,
    baked: Bytes,
}

impl Definition {
    pub fn new(baked: Vec<u8>, layout: Layout, modes: &CustomModes) -> anyhow::Result<Self> {
        let Layout { zone_size_m, view_radius_m, tick_hz } = layout;
        ensure!((8.0..=65_536.0).contains(&zone_size_m), "--zone-size is {zone_size_m}, but must be from 8 to 65536");
        let widest_m = zone_size_m * MAX_ZONES_IN_A_RADIUS;
        ensure!(
            (1.0..=widest_m).contains(&view_radius_m),
            "--view-radius is {view_radius_m}, but must be from 1 to {widest_m}, which is four times --zone-size"
        );
        ensure!((10..=60).contains(&tick_hz), "--tick-rate is {tick_hz}, but must be from 10 to 60");
        let world = World::load_with(&baked, modes)?;
        let (hash, baked_level_bytes) = (world.hash(), baked.len() as u64);
        let info = WorldInfo { world: MAIN_WORLD, hash, zone_size_m, view_radius_m, tick_hz, baked_level_bytes };
        Ok(Self { world: Arc::new(world), info, baked: baked.into() })
    }

    /// The messages that carry it, each well under gRPC's limit.
    pub(crate) fn parts(&self) -> Vec<GetWorldResponse> {
        let part = |(index, chunk)| GetWorldResponse {
            info: (index == 0).then_some(self.info),
            chunk: self.baked.slice_ref(chunk),
        };
        self.baked.chunks(CHUNK_BYTES).enumerate().map(part).collect()
    }
}
