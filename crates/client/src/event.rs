use crate::{DialError, Goodbye, Quality, Reason, Vec3};
use std::collections::VecDeque;

/// A game that never reads its events loses the oldest past this many.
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
    NeedsNewPort,
    /// The session goes on over a new connection.
    Resumed,
    Appeared {
        character: u64,
    },
    Disappeared {
        character: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    #[error(transparent)]
    NeverConnected(DialError),
    #[error(transparent)]
    Goodbye(Goodbye),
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
            self.0.pop_front();
        }
        self.0.push_back(event);
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        self.0.pop_front()
    }
}
