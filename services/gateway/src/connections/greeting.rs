//! A greeting is a client's first message, on which the gateway welcomes or refuses it.

use throng_netcode::{Admission, Goodbye, PROTOCOL_VERSION};

pub(crate) struct Greeting {
    version: u8,
    /// The hash of the level that the client has loaded, if it is to be checked.
    level_hash: Option<u64>,
    /// A packet with the moves that the client's last connection left unanswered, or nothing.
    pub(crate) unanswered: Vec<u8>,
}

impl Greeting {
    pub(crate) fn hello(version: u8, level_hash: u64) -> Self {
        Self {
            version,
            level_hash: Some(level_hash),
            unanswered: Vec::new(),
        }
    }

    /// A resuming client's level is not checked, since it may have gone to another after its ticket
    /// was made. Corrections name the level that it needs.
    pub(crate) fn resume(version: u8, unanswered: Vec<u8>) -> Self {
        Self {
            version,
            level_hash: None,
            unanswered,
        }
    }

    /// Why the client cannot play, if it cannot.
    pub(super) fn refusal(&self, admission: &Admission, is_superseded: bool) -> Option<Goodbye> {
        if self.version != PROTOCOL_VERSION {
            Some(Goodbye::WrongVersion)
        } else if self
            .level_hash
            .is_some_and(|hash| hash != admission.level_hash)
        {
            Some(Goodbye::WrongWorld)
        } else if is_superseded {
            Some(Goodbye::Replaced)
        } else {
            None
        }
    }
}
