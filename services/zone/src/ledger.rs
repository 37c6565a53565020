//! Which zone of this host has each character, the newest epoch that it has seen, and the last record that it made.

use rustc_hash::FxHashMap;
use throng_ownership::{Epoch, Record, ZoneId};
use throng_rpc::cluster::LinkQuality;

/// How long an entry outlasts its character: longer than any session waits for a host, or any client for a gateway.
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
    /// For a session that resumes after its gateway has died, or logs in before its checkpoint is written.
    copy: Option<Record>,
    link: Option<LinkQuality>,
    changed_at_us: u64,
}

#[derive(Default)]
pub(crate) struct Ledger(FxHashMap<u64, Entry>);

impl Ledger {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn holding(&self, character: u64) -> Option<Holding> {
        self.0.get(&character)?.holding
    }

    pub(crate) fn copy(&self, character: u64) -> Option<&Record> {
        self.0.get(&character)?.copy.as_ref()
    }

    pub(crate) fn link(&self, character: u64) -> Option<LinkQuality> {
        self.0.get(&character)?.link
    }

    pub(crate) fn measured(&mut self, character: u64, link: Option<LinkQuality>) {
        if link.is_some() {
            self.0
                .entry(character)
                .and_modify(|entry| entry.link = link);
        }
    }

    /// Refuses epochs before `epoch` from now on. Returns the newest one seen, which is `epoch` unless that is old.
    pub(crate) fn fence(&mut self, now_us: u64, character: u64, epoch: Epoch) -> Epoch {
        let entry = self.0.entry(character).or_default();
        (entry.fence, entry.changed_at_us) = (entry.fence.max(epoch), now_us);
        entry.fence
    }

    /// Returns the holding that it replaces.
    pub(crate) fn hold(&mut self, character: u64, holding: Holding) -> Option<Holding> {
        self.0
            .entry(character)
            .or_default()
            .holding
            .replace(holding)
    }

    /// Takes the last record of a character that a zone has given up. One without a state is not worth keeping.
    pub(crate) fn vacate(&mut self, now_us: u64, record: &Record) {
        let entry = self.0.entry(record.character).or_default();
        entry
            .holding
            .take_if(|holding| holding.epoch == record.epoch());
        entry.changed_at_us = now_us;
        if !record.state.is_empty()
            && entry
                .copy
                .as_ref()
                .is_none_or(|copy| copy.rank() < record.rank())
        {
            entry.copy = Some(record.detached());
        }
    }

    /// Forgets characters that no running zone has held for a while.
    pub(crate) fn expire(&mut self, now_us: u64, is_running: impl Fn(ZoneId) -> bool) {
        self.0.retain(|_, entry| {
            entry
                .holding
                .is_some_and(|holding| is_running(holding.zone))
                || now_us < entry.changed_at_us + FENCE_US
        });
    }
}
