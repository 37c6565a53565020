use crate::{DialError, Goodbye, Quality, Reason, Vec3};
use std::collections::VecDeque;

/// A game that never reads its events loses the oldest past this many, messages last.
const MAX_EVENTS: usize = 4096;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The character is in the world, and [`crate::Client::owner`] has its state.
    Joined,
    Disconnected(Disconnect),
    /// The authority moved the owner. Both positions are of the present, after replay.
    Corrected {
        reason: Reason,
        from: Vec3,
        to: Vec3,
    },
    Jumped,
    /// It lost its floor without jumping.
    LeftLedge,
    Landed,
    /// It has come to be inside the level, and cannot be pushed out.
    Stuck,
    /// The authority has dealt with a move that was first sent at this time.
    Answered {
        sent_at_us: u64,
    },
    /// A ping has been answered, as one is every 5 s. The loss is that of the way down.
    LinkMeasured(Quality),
    /// Another zone, or another host, has taken the character over.
    HandedOff,
    /// The gateway is silent. Close the socket and go on with a new one, in case the old port is what fails.
    /// A [`crate::Session`] does that by itself.
    NeedsNewPort,
    /// The session goes on over a new connection.
    Resumed,
    Appeared {
        character: u64,
    },
    Disappeared {
        character: u64,
    },
    /// [`crate::Proxy::attributes`] has other values than when the character appeared, or last had this event.
    AttributesChanged {
        character: u64,
    },
    /// Bytes from the game's backend. Each comes once, in the order sent.
    Message(Vec<u8>),
    /// [`crate::World::objects`] has news of a door or a platform, which may take effect a moment later.
    ObjectChanged {
        object: u16,
    },
    /// The character has been teleported to another world, and [`crate::Client::world`] is that one now.
    EnteredWorld {
        world: u32,
    },
    /// The character is in a world whose level the client lacks. It stands still until [`crate::Client::add_level`].
    NeedsLevel {
        world: u32,
        level_hash: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    #[error(transparent)]
    NeverConnected(DialError),
    #[error(transparent)]
    Goodbye(Goodbye),
    #[error("the game has removed the character: {0}")]
    Kicked(String),
    #[error("the gateway closed the connection")]
    Closed,
    #[error("the gateway has stopped answering, and no other took the session over")]
    TimedOut,
    #[error("the client logged out")]
    LoggedOut,
}

#[derive(Default)]
pub(crate) struct Events(VecDeque<Event>);

impl Events {
    pub(crate) fn push(&mut self, event: Event) {
        if self.0.len() == MAX_EVENTS {
            self.0.remove(self.0.iter().position(|old| !matches!(old, Event::Message(_))).unwrap_or(0));
        }
        self.0.push_back(event);
    }

    /// Returns whether there was any.
    pub(crate) fn remove_all(&mut self, event: &Event) -> bool {
        let before = self.0.len();
        self.0.retain(|other| other != event);
        self.0.len() < before
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        self.0.pop_front()
    }
}
