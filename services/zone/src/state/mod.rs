//! The state of one zone, which the stages of a tick work on, and the messages into and out of it.

pub(crate) mod bodies;
mod door_changes;
pub(crate) mod entities;
pub(crate) mod entity;
pub(crate) mod far_poses;
pub mod messages;
pub(crate) mod metrics;
pub(crate) mod npc_turns;
pub(crate) mod objects;
pub(crate) mod outbox;
pub(crate) mod output;
pub(crate) mod overload;
mod pages;
pub(crate) mod pose_clock;
pub(crate) mod publication;
pub(crate) mod replies;
mod results;
pub(crate) mod scene;
pub(crate) mod settings;
pub(crate) mod spans;
mod zone;

pub(crate) use zone::ZoneState;
