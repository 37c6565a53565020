//! The object index finds the registry's doors and platforms by place, and lists their latest
//! changes. With it, a client costs only as much as the objects around it.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use throng_domain::registry::{EntryBody, ObjectEntry, RegistryEntry};
use throng_domain::{ObjectId, Rect, WorldId};
use throng_grid::LooseGrid;

/// A client that has missed more changes than this looks at all objects around it instead.
const KEPT_CHANGES: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct ObjectChange {
    pub(crate) world: WorldId,
    pub(crate) id: ObjectId,
    /// The ground that the object covered before the change, and covers after it.
    pub(crate) reaches: [Option<Rect>; 2],
}

#[derive(Default)]
pub(crate) struct ObjectIndex {
    /// It has no row for a world without doors and platforms.
    grids: FxHashMap<WorldId, LooseGrid>,
    latest: VecDeque<ObjectChange>,
    changes: u64,
}

pub(crate) fn object_entry(entry: &RegistryEntry) -> Option<&ObjectEntry> {
    match &entry.body {
        Some(EntryBody::Object(object)) => Some(object),
        _ => None,
    }
}

impl ObjectIndex {
    pub(crate) fn apply(&mut self, change: ObjectChange) {
        let [old, new] = change.reaches;
        if old.is_none() && new.is_none() {
            return;
        }
        let grid = self.grids.entry(change.world).or_default();
        grid.replace(change.id.0, old, new);
        if grid.is_empty() {
            self.grids.remove(&change.world);
        }
        if self.latest.len() == KEPT_CHANGES {
            self.latest.pop_front();
        }
        self.latest.push_back(change);
        self.changes += 1;
    }

    pub(crate) fn has_any_in(&self, world: WorldId) -> bool {
        self.grids.contains_key(&world)
    }

    pub(crate) fn touching(&self, world: WorldId, area: Rect) -> Vec<(u32, Rect)> {
        let grid = self.grids.get(&world);
        grid.map_or_else(Vec::new, |grid| grid.touching(area))
    }

    /// How many changes there have been.
    pub(crate) fn changes(&self) -> u64 {
        self.changes
    }

    /// The changes after the first `count`, unless some of them have been forgotten.
    pub(crate) fn since(&self, count: u64) -> Option<impl Iterator<Item = &ObjectChange>> {
        let missed = usize::try_from(self.changes - count).ok()?;
        let first = self.latest.len().checked_sub(missed)?;
        Some(self.latest.range(first..))
    }
}
