//! Remembers which snapshots had each slot's last pitch and status. Those are sent only when they
//! change, so a lost one must be sent again.

use rustc_hash::FxHashMap;
use throng_protocol::{Details, Status};

#[derive(Default)]
struct Sent {
    pitch_in: Option<u16>,
    status_in: Option<u16>,
    /// None if it was lost.
    status: Option<Status>,
}

/// It has no row for a slot that has only ever had the defaults.
#[derive(Default)]
pub(crate) struct SentDetails(FxHashMap<u8, Sent>);

impl SentDetails {
    /// Whether the client has been sent `status` for this slot.
    pub(crate) fn has(&self, slot: u8, status: Status) -> bool {
        let sent = self.0.get(&slot);
        sent.map_or(Some(Status::default()), |sent| sent.status) == Some(status)
    }

    pub(crate) fn note(&mut self, slot: u8, details: &Details, sequence: u16) {
        if details.announcement.is_some() {
            self.0.remove(&slot);
        }
        if details.pitch.is_none() && details.status.is_none() {
            return;
        }
        let sent = self.0.entry(slot).or_insert(Sent {
            status: Some(Status::default()),
            ..Sent::default()
        });
        if details.pitch.is_some() {
            sent.pitch_in = Some(sequence);
        }
        if details.status.is_some() {
            sent.status_in = Some(sequence);
            sent.status = details.status;
        }
    }

    /// Notes that a snapshot was lost. Returns whether it had the slot's pitch, and its status.
    pub(crate) fn lose(&mut self, slot: u8, sequence: u16) -> (bool, bool) {
        let Some(sent) = self.0.get_mut(&slot) else {
            return (false, false);
        };
        let had_status = sent.status_in == Some(sequence);
        if had_status {
            sent.status = None;
        }
        (sent.pitch_in == Some(sequence), had_status)
    }
}
