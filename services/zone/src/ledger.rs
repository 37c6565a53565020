//! Which zone of this host has each character, and the newest epoch that the host has seen for it.

use rustc_hash::FxHashMap;
use throng_ownership::{Epoch, ZoneId};

/// How long an epoch is remembered after its character has gone: longer than any session waits for a host.
const FENCE_US: u64 = 30_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Holding {
    pub(crate) epoch: Epoch,
    pub(crate) zone: ZoneId,
}

#[derive(Default)]
struct Entry {
    fence: Epoch,
    holding: Option<Holding>,
    changed_at_us: u64,
}

#[derive(Default)]
pub(crate) struct Ledger(FxHashMap<u64, Entry>);

impl Ledger {
    pub(crate) fn holding(&self, character: u64) -> Option<Holding> {
        self.0.get(&character)?.holding
    }

    /// Refuses epochs before `epoch` from now on. Returns the newest one seen, which is `epoch` unless that is old.
    pub(crate) fn fence(&mut self, now_us: u64, character: u64, epoch: Epoch) -> Epoch {
        let entry = self.0.entry(character).or_default();
        (entry.fence, entry.changed_at_us) = (entry.fence.max(epoch), now_us);
        entry.fence
    }

    /// Returns the holding that it replaces.
    pub(crate) fn hold(&mut self, character: u64, holding: Holding) -> Option<Holding> {
        self.0.entry(character).or_default().holding.replace(holding)
    }

    pub(crate) fn vacate(&mut self, now_us: u64, character: u64, epoch: Epoch) {
        if let Some(entry) = self.0.get_mut(&character)
            && entry.holding.take_if(|holding| holding.epoch == epoch).is_some()
        {
            entry.changed_at_us = now_us;
        }
    }

    /// Forgets characters that no running zone has held for a while.
    pub(crate) fn expire(&mut self, now_us: u64, is_running: impl Fn(ZoneId) -> bool) {
        self.0.retain(|_, entry| {
            entry.holding.is_some_and(|holding| is_running(holding.zone)) || now_us < entry.changed_at_us + FENCE_US
        });
    }
}
