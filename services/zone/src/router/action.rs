//! What the router asks its shell to do.

use crate::state::messages::ZoneMessage;
use crate::tick::Zone;
use throng_domain::messages::{GhostBatch, HostToGateway};
use throng_domain::{Duration, GatewayId, HostId, Record, ZoneId};
use throng_navigation::PathJob;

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
}
