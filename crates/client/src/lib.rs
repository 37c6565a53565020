//! The client library that a game calls. A [`Session`] predicts the player's own character (the
//! owner), and tracks every other character in sight (the proxies).
//!
//! The library starts no thread and never blocks. A session resumes by itself when a gateway dies
//! or the player's address changes. Units are metres, seconds and radians; Y is up, and the axes
//! are right-handed.
//!
//! The game's backend hands the game a ticket. Then:
//!
//! ```no_run
#![doc = include_str!("../examples/first_frame.rs")]
//! ```
//!
//! [`Client`] is a session without a socket or a clock, and [`Simulation`] moves a character with
//! no cluster.

mod actions;
mod attribute_patches;
mod blend;
mod body_motion;
mod client;
mod combining;
mod contacts;
mod drawing;
mod event;
mod far;
mod fetching;
mod frame;
mod gateway_connection;
mod instance;
mod levels;
mod messages;
mod motion;
mod options;
mod owner;
mod pacing;
mod playback;
mod proxy;
mod proxy_table;
mod redundancy;
mod session;
mod simulation;
mod smoothing;
mod view_clock;
mod world_clock;

pub use actions::ActionError;
pub use client::Client;
pub use drawing::{DrawnBody, DrawnObject, DrawnPose};
pub use event::{Disconnect, Event, Stats};
pub use fetching::{LevelCache, LevelProgress, SharedLevels};
pub use instance::{Instance, InstanceShape};
pub use options::{Options, Smoothing, SmoothingMode};
pub use proxy::Proxy;
pub use session::{ConnectError, Session};
pub use simulation::Simulation;
pub use throng_movement::{
    Block, Bounds, Capsule, Contact, ContactRule, CustomMode, Input, Ladder, Mode, Object,
    PlatformPose, Probe, Quat, Shape, State, Tunables, Vec3, World, WorldError,
};
pub use throng_netcode::{
    DialError, Dropped, Goodbye, MAX_DATAGRAM_BYTES, MAX_VISIBLE, Quality, TicketError,
    TraceContext, Transmit, WebAccess,
};
pub use throng_protocol::{Animation, Attributes, BodyShape, Reason, Seat};
