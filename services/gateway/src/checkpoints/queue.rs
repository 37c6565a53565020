//! Which checkpoints are to be written, and which again after a failover of the store.

use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use throng_rpc::Facts;
use throng_rpc::cluster::Fact;
use throng_rpc::cluster::fact_key::Kind;
use throng_store::Checkpoint;

/// Checkpoints that may wait for a store that is down, and as many again that are kept for a failover.
const MAX_ENTRIES: usize = 200_000;
/// For how long a primary may take writes that its successor lacks. Sentinel usually gives it 30 s.
const KEEP_US: u64 = 300_000_000;

#[derive(Clone)]
pub(super) struct Entry {
    pub(super) checkpoint: Checkpoint,
    /// When the facts that it was checked against were last whole.
    pub(super) facts_read_at_us: Option<u64>,
}

impl Entry {
    pub(super) fn new(checkpoint: &Checkpoint, facts_read_at_us: Option<u64>) -> Self {
        let checkpoint = Checkpoint {
            record: checkpoint.record.detached(),
            is_playing: checkpoint.is_playing,
        };
        Self {
            checkpoint,
            facts_read_at_us,
        }
    }
}

#[derive(Default)]
pub(super) struct Queue {
    /// The newest for each world and character, as the store keeps them.
    waiting: FxHashMap<(u32, u64), Entry>,
    writing: Vec<Entry>,
    /// Sessions' last checkpoints, with when they were written. No later one would make up for their loss.
    departed: VecDeque<(u64, Entry)>,
    /// The store's count of connections, at the last batch.
    connections: u64,
    /// The last change of the facts that it has looked at.
    seen_change: u64,
    shed: u64,
}

impl Queue {
    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.departed.is_empty()
    }

    /// How many have been given up for lack of room, since the last call.
    pub(super) fn take_shed(&mut self) -> u64 {
        std::mem::take(&mut self.shed)
    }

    pub(super) fn add(&mut self, entry: Entry) {
        let order = |entry: &Entry| (entry.checkpoint.record.rank(), !entry.checkpoint.is_playing);
        let record = &entry.checkpoint.record;
        let key = (record.zone().world, record.character);
        match self.waiting.get(&key) {
            Some(held) if order(held) > order(&entry) => {}
            None if self.waiting.len() >= MAX_ENTRIES => self.shed += 1,
            _ => _ = self.waiting.insert(key, entry),
        }
    }

    /// The store refuses these too, but only until it forgets the tombstone or the world is created again.
    pub(super) fn drop_erased(&mut self, facts: &Facts) {
        let seen_change = std::mem::replace(&mut self.seen_change, facts.changes());
        let erasing = || {
            facts
                .since(seen_change)
                .map(|(fact, _)| fact)
                .filter(|fact| fact.erasure.is_some())
        };
        if erasing().next().is_none() {
            return;
        }
        self.waiting
            .retain(|_, entry| !facts.has_erased(&entry.checkpoint.record));
        self.writing
            .retain(|entry| !facts.has_erased(&entry.checkpoint.record));
        // These are many, and a character's tombstone outlasts them.
        let ends_world = |fact: &&Fact| fact.key().kind() == Kind::World && fact.expires_us > 0;
        let worlds: FxHashSet<_> = erasing()
            .filter(ends_world)
            .map(|fact| fact.key().world)
            .collect();
        if !worlds.is_empty() {
            self.departed
                .retain(|(_, entry)| !worlds.contains(&entry.checkpoint.record.zone().world));
        }
    }

    /// Either [`Self::written`] or [`Self::failed`] must follow.
    pub(super) fn take_batch(&mut self, now_us: u64, connections: u64) -> Vec<Entry> {
        if std::mem::replace(&mut self.connections, connections) != connections {
            for (_, entry) in std::mem::take(&mut self.departed) {
                self.add(entry);
            }
        }
        while self
            .departed
            .pop_front_if(|(written_at_us, _)| now_us >= *written_at_us + KEEP_US)
            .is_some()
        {}
        self.writing = self.waiting.drain().map(|(_, entry)| entry).collect();
        self.writing.clone()
    }

    pub(super) fn written(&mut self, now_us: u64) {
        let last = self
            .writing
            .drain(..)
            .filter(|entry| !entry.checkpoint.is_playing);
        self.departed.extend(last.map(|entry| (now_us, entry)));
        self.departed
            .drain(..self.departed.len().saturating_sub(MAX_ENTRIES));
    }

    pub(super) fn failed(&mut self) {
        for entry in std::mem::take(&mut self.writing) {
            self.add(entry);
        }
    }
}
