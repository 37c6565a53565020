//! The types that Throng's services share: ids, times, records, and the messages between them.
//!
//! This crate knows nothing of gRPC, protobuf or physics. `throng-rpc` converts these types to and
//! from the wire. Moves, snapshots and a character's state are opaque bytes here.

mod affinity;
mod epoch;
mod event;
mod ids;

pub mod messages;
mod placement;
mod prefetch;
mod record;
pub mod registry;
mod time;
mod topology;
mod trace;
mod zone;

pub use affinity::Affinity;
pub use epoch::{Epoch, LoginId};
pub use event::{Action, Event, EventKind};
pub use ids::{
    CharacterId, CommandId, DirectorId, GatewayId, HostId, LevelId, NodeId, ObjectId, PartyId,
    WorldId,
};
pub use messages::host_stream::{Input, InputContent, LinkQuality};
pub use placement::{Placement, actor_for, gateway_for_npc};
pub use prefetch::{PREFETCH_BATCH, prefetch, prefetch_range};
pub use record::{ASLEEP_HEARTBEAT, Checkpoint, CommandAck, Record, Report};
pub use std::time::Duration;
pub use throng_grid::Rect;
pub use throng_netcode::{LevelPart, LevelVersion};
pub use time::{WorldTime, micros};
pub use topology::{
    Assignment, MEMBER_LIFE, Member, REFRESH_INTERVAL, Role, Topology, TopologyCache, Usage,
    ZoneLoad,
};
pub use trace::{SpanRecord, Trace};
pub use zone::{Layout, SquareRange, ZoneGrid, ZoneId};
