//! A greeting is a client's first message, on which the gateway welcomes or refuses it.

use throng_netcode::{Goodbye, PROTOCOL_VERSION};

pub(crate) struct Greeting {
    version: u8,
    /// A packet with the moves that the client's last connection left unanswered, or nothing.
    pub(crate) unanswered: Vec<u8>,
}

impl Greeting {
    pub(crate) fn new(version: u8, unanswered: Vec<u8>) -> Self {
        Self {
            version,
            unanswered,
        }
    }

    /// Why the client cannot play, if it cannot. Its level is no reason, since it can fetch another.
    pub(super) fn refusal(&self, is_superseded: bool) -> Option<Goodbye> {
        if self.version != PROTOCOL_VERSION {
            Some(Goodbye::WrongVersion)
        } else if is_superseded {
            Some(Goodbye::Replaced)
        } else {
            None
        }
    }
}
