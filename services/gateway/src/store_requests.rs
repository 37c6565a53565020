//! Store requests are the reads and writes that sessions ask for, until the shell collects them.

use crate::session_start::SessionStart;
use throng_domain::{CharacterId, Checkpoint, Epoch, Record, Trace, WorldId};

/// A request for a character's stored record.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub world: WorldId,
    pub character: CharacterId,
    pub trace: Option<Trace>,
    /// The first epoch of the session that asks.
    pub(crate) epoch: Epoch,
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
