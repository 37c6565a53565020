//! Defines the events that a client reports to the game, and the queue that holds and counts them.

use crate::{DialError, Goodbye, MAX_VISIBLE, Quality, Reason, Vec3};
use std::collections::VecDeque;

/// A game that never reads its events loses the oldest past this many. Messages from the backend
/// are the last to be dropped. A whole crowd may disappear and another appear between two frames.
const MAX_EVENTS: usize = 4096 + 2 * MAX_VISIBLE as usize;
/// Few frames have more.
const USUAL_EVENTS: usize = 8;

/// Something that has happened in a session, as [`crate::Client::poll_event`] returns it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The character is in the world, and [`crate::Client::owner`] has its state.
    Joined,
    /// The session has ended for good, and everyone else has disappeared. To play again, get a new
    /// ticket.
    Disconnected(Disconnect),
    /// The authority moved the owner. `from` and `to` are its current position before and after the
    /// replay of unanswered moves.
    Corrected {
        reason: Reason,
        from: Vec3,
        to: Vec3,
    },
    /// The game has turned the character, with its spawn or a teleport. It faces this way until the
    /// input's yaw next changes, so turn the camera to it.
    Turned {
        yaw_rad: f64,
    },
    Jumped,
    /// The owner lost its floor without jumping.
    LeftLedge,
    Landed,
    /// The owner is inside the level's geometry, and cannot be pushed out.
    Stuck,
    /// The authority has dealt with a move that was first sent at this time.
    Answered {
        sent_at_us: u64,
    },
    /// The gateway has answered a ping, which is sent every 5 s. The loss is that of packets from
    /// the gateway to the client.
    LinkMeasured(Quality),
    /// Another zone, or another host, has taken the character over.
    HandedOff,
    /// No gateway answers. Close the socket and go on with a new one, in case the old port is
    /// what fails. A [`crate::Session`] does that by itself.
    NeedsNewPort,
    /// The session goes on over a new connection.
    Resumed,
    /// Another character has come into sight.
    Appeared {
        character: u64,
    },
    Disappeared {
        character: u64,
    },
    /// [`crate::Proxy::attributes`] has changed since the character appeared or last had this
    /// event.
    AttributesChanged {
        character: u64,
    },
    /// Bytes from the game's backend. Each comes once, in the order sent.
    Message(Vec<u8>),
    /// [`crate::Proxy::animation`] has been set since the character appeared, perhaps to the same
    /// number.
    AnimationChanged {
        character: u64,
    },
    /// A door or a platform in [`crate::World::objects`] has changed, come near or been left behind.
    /// A change may take effect a moment later.
    ObjectChanged {
        object: u32,
    },
    /// The character has been teleported to another world, and [`crate::Client::world`] is that one
    /// now.
    EnteredWorld {
        world: u32,
    },
    /// The character is in a level that the client lacks. It stands still until that has been
    /// fetched, or given to [`crate::Client::add_level`].
    NeedsLevel {
        world: u32,
        level_hash: u64,
    },
    /// [`crate::Client::world`] has another level or other settings: the first that was fetched, a
    /// patch, or another world's. Draw it anew, and look up its abilities' flags again.
    LevelChanged {
        level_hash: u64,
    },
}

/// Why a session has ended. Its text is fit for a log or a dialog.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Disconnect {
    #[error(transparent)]
    NeverConnected(DialError),
    #[error("the ticket has expired")]
    TicketExpired,
    #[error(transparent)]
    Goodbye(Goodbye),
    #[error("the cluster's level cannot be loaded: {0}")]
    UnusableLevel(String),
    #[error("the game has removed the character: {0}")]
    Kicked(String),
    #[error("the gateway closed the connection")]
    Closed,
    #[error("the gateway has stopped answering, and no other took the session over")]
    TimedOut,
    #[error("the client logged out")]
    LoggedOut,
}

impl Disconnect {
    /// The reason as one word, for a script to branch on.
    pub fn label(&self) -> &'static str {
        match self {
            Self::NeverConnected(DialError::NoAnswer(_)) => "no_answer",
            Self::NeverConnected(_)
            | Self::Goodbye(Goodbye::Unavailable | Goodbye::Overloaded | Goodbye::ShuttingDown) => {
                "unavailable"
            }
            Self::TicketExpired => "ticket_expired",
            Self::UnusableLevel(_) | Self::Goodbye(Goodbye::WrongWorld) => "wrong_level",
            Self::Goodbye(Goodbye::WrongVersion) => "wrong_version",
            Self::Goodbye(Goodbye::Replaced) => "replaced",
            Self::Kicked(_) | Self::Goodbye(Goodbye::Removed) => "kicked",
            Self::TimedOut => "timed_out",
            Self::LoggedOut => "logged_out",
            Self::Closed | Self::Goodbye(_) => "closed",
        }
    }
}

/// How a session is going. The counts are since it began.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The link's quality at the last ping. It is zero until the first, half a second after
    /// joining.
    pub link: Quality,
    /// Both byte counts are of UDP payloads.
    pub sent_bytes: u64,
    pub received_bytes: u64,
    /// Corrections of wrong predictions. Teleports and respawns do not count.
    pub corrections: u64,
    pub handoffs: u64,
    pub resumes: u64,
}

#[derive(Default)]
pub(crate) struct Events {
    queue: VecDeque<Event>,
    pub(crate) stats: Stats,
}

impl Events {
    pub(crate) fn push(&mut self, event: Event) {
        match event {
            Event::LinkMeasured(quality) => self.stats.link = quality,
            Event::Corrected { reason, .. } => {
                self.stats.corrections += u64::from(!reason.is_relocation())
            }
            Event::HandedOff => self.stats.handoffs += 1,
            Event::Resumed => self.stats.resumes += 1,
            _ => {}
        }
        if self.queue.len() == MAX_EVENTS {
            let is_expendable = |old: &Event| !matches!(old, Event::Message(_));
            let oldest = self.queue.iter().position(is_expendable).unwrap_or(0);
            self.queue.remove(oldest);
        }
        self.queue.push_back(event);
    }

    /// Removes every event equal to `event`, and returns whether there was any.
    pub(crate) fn remove_all(&mut self, event: &Event) -> bool {
        let before = self.queue.len();
        self.queue.retain(|other| other != event);
        self.queue.len() < before
    }

    pub(crate) fn pop(&mut self) -> Option<Event> {
        let event = self.queue.pop_front();
        if event.is_none() {
            // A ring that a crowd has grown would otherwise cycle through cold memory for good.
            self.queue.shrink_to(USUAL_EVENTS);
        }
        event
    }
}
