//! Inputs: everything that a gateway passes to a character's zone, in one numbered sequence.

use crate::ids::CommandId;
use crate::trace::Trace;
use bytes::Bytes;
use std::time::Duration;

/// One entry of a session's input log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    /// Counts the inputs of a session, from 1.
    pub sequence: u64,
    /// When the input reached the gateway, counted from the start of the session.
    pub session_time: Duration,
    pub content: InputContent,
    /// For how long the gateway itself has stalled since the input before.
    pub gateway_stall: Duration,
    pub trace: Option<Box<Trace>>,
    /// Set only when the client's link has just been measured.
    pub link: Option<LinkQuality>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum InputContent {
    /// The client has sent nothing for a while. For an NPC, this is its gateway's heartbeat.
    #[default]
    Silence,
    /// A client's packet of moves, exactly as it was decrypted. Only the zone decodes it.
    Moves(Bytes),
    /// An encoded command from the game, such as a teleport.
    Command(CommandId, Bytes),
    /// The character is about to leave the world.
    Logout,
}

impl Input {
    /// Whether dropping the input does no harm, because a client repeats its moves.
    pub fn may_be_shed(&self) -> bool {
        matches!(self.content, InputContent::Silence | InputContent::Moves(_))
    }
}

/// The quality of the network between a client and its gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkQuality {
    pub round_trip_us: u32,
    /// The share of the client's packets that did not arrive.
    pub loss: f32,
}
