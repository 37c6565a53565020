//! The characters in sight, and the slots by which the present view names them.

use crate::Vec3;
use crate::event::{Event, Events};
use crate::proxy::{Frame, Proxy};
use rustc_hash::FxHashMap;
use throng_netcode::Acks;
use throng_protocol::{Entry, Header, ViewAcks};

struct Seen {
    character: u64,
    proxy: Proxy,
    /// None for a character of an earlier view that this one has yet to announce.
    slot: Option<u8>,
}

/// How a snapshot relates to those taken before it.
#[derive(PartialEq, Eq)]
pub(crate) enum Order {
    Stale,
    Next,
    NewView,
}

pub(crate) struct Sight {
    acks: Option<ViewAcks>,
    wants_steady_updates: bool,
    is_complete: bool,
    /// The longest of the proxies' waits for a pose, as of the last frame.
    longest_wait_s: f64,
    seen: Vec<Seen>,
    /// Into `seen`, by slot. Updates are most of a client's work, and go through this and not the map.
    slots: Box<[Option<u32>; 256]>,
    /// Into `seen`, by character.
    indices: FxHashMap<u64, u32>,
}

impl Sight {
    pub(crate) fn new(wants_steady_updates: bool) -> Self {
        let (seen, indices) = Default::default();
        Self {
            acks: None,
            wants_steady_updates,
            is_complete: false,
            longest_wait_s: 0.0,
            seen,
            slots: Box::new([None; 256]),
            indices,
        }
    }

    pub(crate) fn acks(&self) -> Option<ViewAcks> {
        self.acks
    }

    /// Makes ready for a new connection, whose views count from 1. Returns what to acknowledge until the first.
    pub(crate) fn start_over(&mut self) -> ViewAcks {
        *self.acks.insert(ViewAcks {
            view: 0,
            snapshots: Acks::starting_at(0),
            wants_steady_updates: self.wants_steady_updates,
        })
    }

    /// Acknowledges a snapshot, unless a later one has been taken.
    pub(crate) fn take(&mut self, header: &Header) -> Order {
        match &mut self.acks {
            Some(acks) if acks.view == header.view => {
                if acks.snapshots.take(header.sequence) {
                    Order::Next
                } else {
                    Order::Stale
                }
            }
            Some(acks) if header.view.wrapping_sub(acks.view).cast_signed() < 0 => Order::Stale,
            _ => {
                self.acks = Some(ViewAcks {
                    view: header.view,
                    snapshots: Acks::starting_at(header.sequence),
                    wants_steady_updates: self.wants_steady_updates,
                });
                self.is_complete = false;
                self.slots.fill(None);
                self.seen.iter_mut().for_each(|seen| seen.slot = None);
                Order::NewView
            }
        }
    }

    /// Reads the proxies in order. Updates come in no order, and each would otherwise wait for memory in turn.
    pub(crate) fn prefetch(&self) {
        std::hint::black_box(
            self.seen
                .iter()
                .fold(0, |sum, seen| sum ^ seen.proxy.received_time_us()),
        );
    }

    pub(crate) fn apply(&mut self, entry: Entry, events: &mut Events) {
        match entry {
            Entry::Update { slot, pose } => {
                // The slot is empty while its announcement is lost.
                if let Some(index) = self.slots[usize::from(slot)] {
                    self.seen[index as usize].proxy.receive(pose);
                }
            }
            Entry::Announce {
                slot,
                character,
                attributes,
                pose,
            } => {
                if self.slots[usize::from(slot)]
                    .is_some_and(|index| self.seen[index as usize].character != character)
                {
                    self.vacate(slot, events);
                }
                let is_known = self.indices.contains_key(&character);
                let index = *self.indices.entry(character).or_insert_with(|| {
                    events.push(Event::Appeared { character });
                    self.seen.push(Seen {
                        character,
                        proxy: Proxy::new(pose),
                        slot: None,
                    });
                    self.seen.len() as u32 - 1
                });
                let seen = &mut self.seen[index as usize];
                seen.proxy.receive(pose);
                if seen.proxy.set_attributes(attributes) && is_known {
                    events.push(Event::AttributesChanged { character });
                }
                if let Some(old_slot) = seen.slot.replace(slot) {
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
        let character = self.seen.swap_remove(index as usize).character;
        self.indices.remove(&character);
        events.push(Event::Disappeared { character });
        if let Some(moved) = self.seen.get(index as usize) {
            self.indices.insert(moved.character, index);
            moved
                .slot
                .inspect(|&slot| self.slots[usize::from(slot)] = Some(index));
        }
    }

    /// Drops whoever earlier views showed and this one, now complete, does not.
    pub(crate) fn complete(&mut self, events: &mut Events) {
        if !std::mem::replace(&mut self.is_complete, true) {
            self.forget_unannounced(events);
        }
    }

    /// Drops whoever earlier views showed and this one never will, before they are extrapolated astray.
    pub(crate) fn forget_unannounced_beyond(
        &mut self,
        eye: Vec3,
        radius_m: f64,
        events: &mut Events,
    ) {
        for index in (0..self.seen.len()).rev() {
            let seen = &self.seen[index];
            if seen.slot.is_none() && seen.proxy.feet().distance(eye) > radius_m {
                self.forget(index as u32, events);
            }
        }
    }

    pub(crate) fn forget_all(&mut self, events: &mut Events) {
        self.slots.fill(None);
        self.seen.iter_mut().for_each(|seen| seen.slot = None);
        self.forget_unannounced(events);
    }

    pub(crate) fn forget_unannounced(&mut self, events: &mut Events) {
        for index in (0..self.seen.len()).rev() {
            if self.seen[index].slot.is_none() {
                self.forget(index as u32, events);
            }
        }
    }

    pub(crate) fn advance(&mut self, frame: &Frame) {
        self.longest_wait_s = 0.0;
        for seen in &mut self.seen {
            seen.proxy.advance(frame);
            self.longest_wait_s = self.longest_wait_s.max(seen.proxy.wait_s());
        }
    }

    pub(crate) fn longest_wait_s(&self) -> f64 {
        self.longest_wait_s
    }

    pub(crate) fn proxies(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        self.seen.iter().map(|seen| (seen.character, &seen.proxy))
    }

    pub(crate) fn proxy(&self, character: u64) -> Option<&Proxy> {
        self.indices
            .get(&character)
            .map(|&index| &self.seen[index as usize].proxy)
    }
}
