//! What a game calls. A [`Session`] predicts the player's own character, and tracks everyone in sight.
//!
//! It starts no thread and never blocks. It resumes by itself when a gateway dies or the player's address changes.
//! Metres, seconds and radians; Y is up, and the axes are right-handed.
//!
//! The game's backend hands the game a baked level and a ticket. Then:
//!
//! ```no_run
#![doc = include_str!("../examples/first_frame.rs")]
//! ```
//!
//! [`Client`] is the same without a socket or a clock, and [`Simulation`] moves a character with no cluster.

mod client;
mod combining;
mod drawing;
mod event;
mod link;
mod mail;
mod options;
mod owner;
mod pacing;
mod playback;
mod proxy;
mod redundancy;
mod scenery;
mod session;
mod sight;
mod simulation;
mod smoothing;
mod view_clock;
mod world_clock;

pub use client::Client;
pub use drawing::{DrawnObject, DrawnPose};
pub use event::{Disconnect, Event, Stats};
pub use mail::ActionError;
pub use options::{Options, Smoothing, SmoothingMode};
pub use proxy::Proxy;
pub use session::{ConnectError, Session};
pub use simulation::Simulation;
pub use throng_movement::{
    Block, Bounds, CustomMode, Input, Mode, Object, PlatformPose, Shape, State, Tunables, Vec3,
    World, WorldError,
};
pub use throng_netcode::{
    DialError, Dropped, Goodbye, MAX_DATAGRAM_BYTES, Quality, TicketError, TraceContext, Transmit,
};
pub use throng_protocol::{Attributes, Reason};
