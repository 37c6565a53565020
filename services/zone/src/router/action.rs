//! What the router asks its shell to do.

use crate::state::messages::ZoneMessage;
use crate::tick::Zone;
use throng_domain::messages::{GhostBatch, HostToGateway};
use throng_domain::{Duration, GatewayId, HostId, Record, ZoneId};
use throng_movement::{Bounds, CustomModes, Rect, Vec3, WORLD_EXTENT_M, World, WorldError};
use throng_navigation::PathJob;
use throng_worlds::LoadJob;

/// How long another host has to accept a handoff. Gateways wait longer for a silent character, so a
/// failed handoff is usually taken back before it becomes a failover.
pub const HANDOFF_TIMEOUT: Duration = Duration::from_millis(300);

pub enum RouterAction {
    /// Give the new zone a mailbox and a thread to run on.
    StartZone(ZoneId, Box<Zone>),
    /// A zone's messages must reach it in order. A full mailbox sheds all but ticks and inputs.
    SendToZone(ZoneId, ZoneMessage),
    StopZone(ZoneId),
    SendToGateway(GatewayId, HostToGateway),
    SendGhosts(HostId, GhostBatch),
    /// Run these away from the zones' threads. Each answers its NPC by itself.
    FindPaths(Vec<PathJob>),
    /// Call the other host. If it refuses, or takes longer than [`HANDOFF_TIMEOUT`], pass the
    /// record to [`Router::handoff_failed`](crate::Router::handoff_failed).
    OfferHandoff(HostId, Record),
    /// Run this away from the zones' threads, and pass the outcome to
    /// [`Router::level_loaded`](crate::Router::level_loaded).
    LoadLevel(Box<LevelJob>),
}

pub struct LevelJob {
    pub load: LoadJob,
    /// The ground of the zones that will run the version.
    pub areas: Vec<Rect>,
}

impl LevelJob {
    /// As [`LoadJob::run`]. It also indexes the areas, which no tick must have to do all at once.
    pub fn run(
        &self,
        settings_part: &[u8],
        geometry_part: Vec<u8>,
        modes: &CustomModes,
    ) -> Result<World, WorldError> {
        let world = self.load.run(settings_part, geometry_part, modes)?;
        for Rect { min, max } in &self.areas {
            world.level().prepare(&Bounds {
                min: Vec3::new(min[0], -WORLD_EXTENT_M, min[1]),
                max: Vec3::new(max[0], WORLD_EXTENT_M, max[1]),
            });
        }
        Ok(world)
    }
}
