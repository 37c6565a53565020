//! Tracks the characters in sight, and the slots by which the current view names them. A view is
//! one zone's stream of snapshots; each handoff or resume starts a new one.

use crate::Vec3;
use crate::event::{Event, Events};
use crate::frame::Frame;
use crate::proxy::Proxy;
use rustc_hash::FxHashMap;
use throng_netcode::Acks;
use throng_protocol::{Entry, Header, ViewAcks};

struct Tracked {
    character: u64,
    proxy: Proxy,
    /// None for a character of an earlier view that the current view has yet to announce.
    slot: Option<u8>,
}

/// How a snapshot relates to those applied before it.
#[derive(PartialEq, Eq)]
pub(crate) enum SnapshotOrder {
    Stale,
    Next,
    NewView,
}

pub(crate) struct ProxyTable {
    acks: Option<ViewAcks>,
    wants_steady_updates: bool,
    is_complete: bool,
    /// The longest of the proxies' waits for a pose, as of the last frame.
    longest_wait_s: f64,
    tracked: Vec<Tracked>,
    /// Indices into `tracked`, by slot. Updates are most of a client's work, so they use this array
    /// and not the map.
    slots: Box<[Option<u32>; 256]>,
    /// Indices into `tracked`, by character.
    indices: FxHashMap<u64, u32>,
}

impl ProxyTable {
    pub(crate) fn new(wants_steady_updates: bool) -> Self {
        Self {
            acks: None,
            wants_steady_updates,
            is_complete: false,
            longest_wait_s: 0.0,
            tracked: Vec::new(),
            slots: Box::new([None; 256]),
            indices: FxHashMap::default(),
        }
    }

    pub(crate) fn acks(&self) -> Option<ViewAcks> {
        self.acks
    }

    /// What to acknowledge on a new connection, whose views count from 1, until its first snapshot.
    pub(crate) fn acks_of_no_view(&self) -> ViewAcks {
        ViewAcks {
            view: 0,
            snapshots: Acks::starting_at(0),
            wants_steady_updates: self.wants_steady_updates,
        }
    }

    /// Makes the next snapshot start a view, whatever its number.
    pub(crate) fn reset_for_new_connection(&mut self) {
        self.acks = None;
    }

    /// Acknowledges a snapshot, unless a later one has been applied.
    pub(crate) fn acknowledge(&mut self, header: &Header) -> SnapshotOrder {
        match &mut self.acks {
            Some(acks) if acks.view == header.view => {
                if acks.snapshots.take(header.sequence) {
                    SnapshotOrder::Next
                } else {
                    SnapshotOrder::Stale
                }
            }
            Some(acks) if header.view.wrapping_sub(acks.view).cast_signed() < 0 => {
                SnapshotOrder::Stale
            }
            _ => {
                self.acks = Some(ViewAcks {
                    view: header.view,
                    snapshots: Acks::starting_at(header.sequence),
                    wants_steady_updates: self.wants_steady_updates,
                });
                self.is_complete = false;
                self.clear_slots();
                SnapshotOrder::NewView
            }
        }
    }

    /// Pulls the proxies in these slots into the CPU cache. The reads of this short loop overlap,
    /// whereas each update would wait for its own cache miss.
    pub(crate) fn prefetch(&self, slots: impl Iterator<Item = u8>) {
        let indices = slots.filter_map(|slot| self.slots[usize::from(slot)]);
        for index in indices {
            self.tracked[index as usize].proxy.prefetch();
        }
    }

    pub(crate) fn apply(&mut self, entry: Entry, events: &mut Events) {
        match entry {
            Entry::Update { slot, pose } => {
                // The slot is empty while its announcement is lost.
                if let Some(index) = self.slots[usize::from(slot)] {
                    self.tracked[index as usize].proxy.receive(pose);
                }
            }
            Entry::Announce {
                slot,
                character,
                attributes,
                pose,
            } => {
                if self.slots[usize::from(slot)]
                    .is_some_and(|index| self.tracked[index as usize].character != character)
                {
                    self.vacate(slot, events);
                }
                let is_known = self.indices.contains_key(&character);
                let index = *self.indices.entry(character).or_insert_with(|| {
                    events.push(Event::Appeared { character });
                    self.tracked.push(Tracked {
                        character,
                        proxy: Proxy::new(pose),
                        slot: None,
                    });
                    self.tracked.len() as u32 - 1
                });
                let tracked = &mut self.tracked[index as usize];
                tracked.proxy.receive(pose);
                let have_attributes_changed = tracked.proxy.set_attributes(attributes);
                if have_attributes_changed && is_known {
                    events.push(Event::AttributesChanged { character });
                }
                if let Some(old_slot) = tracked.slot.replace(slot) {
                    self.slots[usize::from(old_slot)] = None;
                }
                self.slots[usize::from(slot)] = Some(index);
            }
            Entry::Remove { slot } => self.vacate(slot, events),
        }
    }

    fn vacate(&mut self, slot: u8, events: &mut Events) {
        if let Some(index) = self.slots[usize::from(slot)].take() {
            self.forget(index, events);
        }
    }

    /// Drops a character that no slot names.
    fn forget(&mut self, index: u32, events: &mut Events) {
        let character = self.tracked.swap_remove(index as usize).character;
        self.indices.remove(&character);
        events.push(Event::Disappeared { character });
        if let Some(moved) = self.tracked.get(index as usize) {
            self.indices.insert(moved.character, index);
            if let Some(slot) = moved.slot {
                self.slots[usize::from(slot)] = Some(index);
            }
        }
    }

    /// Marks the view complete, and drops the characters of earlier views that it has not
    /// announced.
    pub(crate) fn complete(&mut self, events: &mut Events) {
        if !self.is_complete {
            self.is_complete = true;
            self.forget_unannounced(events);
        }
    }

    /// Drops the characters of earlier views that are too far for this view ever to announce,
    /// before they are extrapolated astray.
    pub(crate) fn forget_unannounced_beyond(
        &mut self,
        eye: Vec3,
        radius_m: f64,
        events: &mut Events,
    ) {
        for index in (0..self.tracked.len()).rev() {
            let tracked = &self.tracked[index];
            if tracked.slot.is_none() && tracked.proxy.feet().distance(eye) > radius_m {
                self.forget(index as u32, events);
            }
        }
    }

    pub(crate) fn forget_all(&mut self, events: &mut Events) {
        self.clear_slots();
        self.forget_unannounced(events);
    }

    fn clear_slots(&mut self) {
        self.slots.fill(None);
        for tracked in &mut self.tracked {
            tracked.slot = None;
        }
    }

    pub(crate) fn forget_unannounced(&mut self, events: &mut Events) {
        for index in (0..self.tracked.len()).rev() {
            if self.tracked[index].slot.is_none() {
                self.forget(index as u32, events);
            }
        }
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        self.longest_wait_s = 0.0;
        for tracked in &mut self.tracked {
            tracked.proxy.advance(frame);
            self.longest_wait_s = self.longest_wait_s.max(tracked.proxy.wait_s());
        }
    }

    pub(crate) fn longest_wait_s(&self) -> f64 {
        self.longest_wait_s
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        self.tracked
            .iter()
            .map(|tracked| (tracked.character, &tracked.proxy))
    }

    pub(crate) fn get(&self, character: u64) -> Option<&Proxy> {
        self.indices
            .get(&character)
            .map(|&index| &self.tracked[index as usize].proxy)
    }
}
