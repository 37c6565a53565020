//! Store requests are the reads and writes that sessions ask for, until the shell collects them.

use crate::session_start::SessionStart;
use bytes::Bytes;
use throng_domain::{CharacterId, Checkpoint, Epoch, LoginId, Record, Trace, WorldId};

/// A request for a character's stored record.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub world: WorldId,
    pub character: CharacterId,
    pub trace: Option<Trace>,
    /// The login whose ticket has left its attributes in the store, if it has.
    pub attributes_of: Option<LoginId>,
    /// The first epoch of the session that asks.
    pub(crate) epoch: Epoch,
}

/// The store's answer to a [`Lookup`].
#[derive(Default)]
pub struct Stored {
    pub record: Option<Record>,
    pub attributes: Option<Bytes>,
}

#[derive(Default)]
pub(crate) struct StoreRequests {
    lookups: Vec<Lookup>,
    checkpoints: Vec<Checkpoint>,
}

impl StoreRequests {
    pub(crate) fn look_up(&mut self, login: &SessionStart, trace: Option<Trace>) {
        self.lookups.push(Lookup {
            world: login.zone.world,
            character: login.character,
            trace,
            attributes_of: login.has_stored_attributes.then_some(login.epoch.login),
            epoch: login.epoch,
        });
    }

    /// Saves the record of a character that plays on.
    pub(crate) fn save(&mut self, record: Record) {
        self.checkpoints.push(Checkpoint {
            record,
            is_playing: true,
        });
    }

    /// Saves a session's last record in a world.
    pub(crate) fn save_last(&mut self, record: Record) {
        self.checkpoints.push(Checkpoint {
            record,
            is_playing: false,
        });
    }

    pub(crate) fn take_lookups(&mut self) -> Vec<Lookup> {
        std::mem::take(&mut self.lookups)
    }

    pub(crate) fn take_checkpoints(&mut self) -> Vec<Checkpoint> {
        std::mem::take(&mut self.checkpoints)
    }
}
