//! Sends one viewer the attributes of the characters that it tracks: all of them once, and then
//! what has changed.
//!
//! Each slot has one patch under way at a time, which is repeated until it has arrived. So the zone
//! always knows what the next patch is applied to.

use crate::packed_pose::PackedPose;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use throng_netcode::Acks;
use throng_protocol::{AppearanceRef, EncodedAttributes, SlotSet, SnapshotWriter};

/// Attributes of up to this size go in the same snapshot as their announcement, so that a name is
/// there when its character appears. It holds 8 attributes with 128 bytes of names and values.
pub(crate) const SMALL_BYTES: usize = 160;

/// An encoded appearance, of which only the attributes count here.
type Version = Option<Arc<[u8]>>;

fn attributes_in(version: &Version) -> EncodedAttributes<'_> {
    AppearanceRef(version.as_deref().unwrap_or_default()).attributes()
}

#[derive(Default)]
struct Known {
    /// What the client has, once the transfer under way has arrived.
    version: Version,
    /// The client was only sent a checksum, and says so if it lacks what that stands for.
    is_assumed: bool,
}

struct Transfer {
    slot: u8,
    patch: Vec<u8>,
    sent_bytes: usize,
    /// The snapshots that have its fragments, and whose fate is not known yet.
    sent_in: Vec<u16>,
    /// A later version, which waits for this transfer.
    next: Option<Version>,
}

#[derive(Default)]
pub(crate) struct AttributeTransfers {
    /// It has no row for a slot that has never had attributes.
    known: FxHashMap<u8, Known>,
    /// Oldest first.
    transfers: Vec<Transfer>,
}

impl AttributeTransfers {
    /// Starts afresh for a slot that has just been announced. If the client `may_have` the
    /// character from an earlier view, large attributes are sent only if it asks for them.
    pub(crate) fn begin(&mut self, slot: u8, packed: &PackedPose, may_have: bool) {
        self.forget(slot);
        let attributes = attributes_in(&packed.appearance);
        if attributes.0.is_empty() {
            return;
        }
        let is_assumed = may_have && attributes.0.len() > SMALL_BYTES;
        if !is_assumed {
            self.start(slot, attributes.patch_from(None));
        }
        let known = Known {
            version: packed.appearance.clone(),
            is_assumed,
        };
        self.known.insert(slot, known);
    }

    pub(crate) fn forget(&mut self, slot: u8) {
        if self.known.remove(&slot).is_some() {
            self.transfers.retain(|transfer| transfer.slot != slot);
        }
    }

    /// Takes a character's new appearance.
    pub(crate) fn change(&mut self, slot: u8, version: Version) {
        let mut transfers = self.transfers.iter_mut();
        if let Some(transfer) = transfers.find(|transfer| transfer.slot == slot) {
            transfer.next = Some(version);
            return;
        }
        let old = self.known.get(&slot).map(|known| &known.version);
        let old = old.map(attributes_in).unwrap_or_default();
        let new = attributes_in(&version);
        if old != new {
            self.start(slot, new.patch_from(Some(old)));
            self.known.entry(slot).or_default().version = version;
        }
    }

    fn start(&mut self, slot: u8, patch: Vec<u8>) {
        self.transfers.push(Transfer {
            slot,
            patch,
            sent_bytes: 0,
            sent_in: Vec::new(),
            next: None,
        });
    }

    /// Sends all the attributes that the client was wrongly assumed to have.
    pub(crate) fn supply(&mut self, lacking: &SlotSet) {
        for slot in (0..=u8::MAX).filter(|&slot| lacking.contains(slot)) {
            let Some(known) = self.known.get_mut(&slot).filter(|known| known.is_assumed) else {
                continue;
            };
            known.is_assumed = false;
            let mut overtaken = self.transfers.extract_if(.., |other| other.slot == slot);
            if let Some(next) = overtaken.next().and_then(|transfer| transfer.next) {
                known.version = next;
            }
            drop(overtaken);
            let patch = attributes_in(&known.version).patch_from(None);
            self.start(slot, patch);
        }
    }

    /// Ends the transfers that have arrived, and restarts those that have lost a fragment.
    pub(crate) fn apply_acks(&mut self, acks: Acks) {
        let mut waiting = Vec::new();
        self.transfers.retain_mut(|transfer| {
            let fate = |&sequence: &u16| acks.arrived(sequence);
            if transfer
                .sent_in
                .iter()
                .any(|sent| fate(sent) == Some(false))
            {
                transfer.sent_bytes = 0;
                transfer.sent_in.clear();
            }
            transfer.sent_in.retain(|sent| fate(sent).is_none());
            let has_arrived = !transfer.is_due() && transfer.sent_in.is_empty();
            if has_arrived && let Some(next) = transfer.next.take() {
                waiting.push((transfer.slot, next));
            }
            !has_arrived
        });
        for (slot, next) in waiting {
            self.change(slot, next);
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.transfers.is_empty()
    }

    pub(crate) fn has_any_due(&self) -> bool {
        self.transfers.iter().any(Transfer::is_due)
    }

    /// Writes the transfer that [`Self::begin`] has just started, if it is small.
    pub(crate) fn write_if_small(&mut self, slot: u8, writer: &mut SnapshotWriter, sequence: u16) {
        if let Some(transfer) = self.transfers.last_mut()
            && transfer.slot == slot
            && transfer.is_small()
        {
            transfer.write(writer, sequence);
        }
    }

    /// Fills the rest of a snapshot. Small patches go first, so that a change of health does not
    /// wait behind a crowd's descriptions.
    pub(crate) fn write(&mut self, writer: &mut SnapshotWriter, sequence: u16) {
        for is_small in [true, false] {
            for transfer in &mut self.transfers {
                if transfer.is_due() && transfer.is_small() == is_small {
                    transfer.write(writer, sequence);
                }
            }
        }
    }
}

impl Transfer {
    fn is_due(&self) -> bool {
        self.sent_bytes < self.patch.len()
    }

    fn is_small(&self) -> bool {
        self.patch.len() <= SMALL_BYTES + 1
    }

    fn write(&mut self, writer: &mut SnapshotWriter, sequence: u16) {
        let written = writer.fragment(self.slot, &self.patch, self.sent_bytes);
        if written > 0 {
            self.sent_bytes += written;
            self.sent_in.push(sequence);
        }
    }
}
