//! The characters in sight, and the slots by which the present view names them.

use crate::event::{Event, Events};
use crate::proxy::Proxy;
use rustc_hash::FxHashMap;
use throng_movement::World;
use throng_netcode::Acks;
use throng_protocol::{Entry, Header, ViewAcks};

struct Seen {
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
    simulates: bool,
    acks: Option<ViewAcks>,
    is_complete: bool,
    slots: Box<[Option<u64>; 256]>,
    seen: FxHashMap<u64, Seen>,
}

impl Sight {
    pub(crate) fn new(simulates: bool) -> Self {
        Self { simulates, acks: None, is_complete: false, slots: Box::new([None; 256]), seen: FxHashMap::default() }
    }

    pub(crate) fn acks(&self) -> Option<ViewAcks> {
        self.acks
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
                self.acks = Some(ViewAcks { view: header.view, snapshots: Acks::starting_at(header.sequence) });
                self.is_complete = false;
                self.slots.fill(None);
                self.seen.values_mut().for_each(|seen| seen.slot = None);
                Order::NewView
            }
        }
    }

    pub(crate) fn apply(&mut self, entry: Entry, events: &mut Events) {
        match entry {
            Entry::Update { slot, pose } => {
                // The slot is empty while its announcement is lost.
                if let Some(seen) = self.slots[usize::from(slot)].and_then(|character| self.seen.get_mut(&character)) {
                    seen.proxy.receive(pose);
                }
            }
            Entry::Announce { slot, character, pose } => {
                if self.slots[usize::from(slot)] != Some(character) {
                    self.vacate(slot, events);
                }
                let seen = self.seen.entry(character).or_insert_with(|| {
                    events.push(Event::Appeared { character });
                    Seen { proxy: Proxy::new(pose, self.simulates), slot: None }
                });
                seen.proxy.receive(pose);
                if let Some(old_slot) = seen.slot.replace(slot) {
                    self.slots[usize::from(old_slot)] = None;
                }
                self.slots[usize::from(slot)] = Some(character);
            }
            Entry::Remove { slot } => self.vacate(slot, events),
        }
    }

    fn vacate(&mut self, slot: u8, events: &mut Events) {
        if let Some(character) = self.slots[usize::from(slot)].take() {
            self.seen.remove(&character);
            events.push(Event::Disappeared { character });
        }
    }

    /// Drops whoever earlier views showed and this one, now complete, does not.
    pub(crate) fn complete(&mut self, events: &mut Events) {
        if !std::mem::replace(&mut self.is_complete, true) {
            let unannounced = self.seen.extract_if(|_, seen| seen.slot.is_none());
            unannounced.for_each(|(character, _)| events.push(Event::Disappeared { character }));
        }
    }

    pub(crate) fn advance(&mut self, world: &World, step_s: f64) {
        if self.simulates {
            self.seen.values_mut().for_each(|seen| seen.proxy.advance(world, step_s));
        }
    }

    pub(crate) fn proxies(&self) -> impl ExactSizeIterator<Item = (u64, &Proxy)> {
        self.seen.iter().map(|(&character, seen)| (character, &seen.proxy))
    }

    pub(crate) fn proxy(&self, character: u64) -> Option<&Proxy> {
        self.seen.get(&character).map(|seen| &seen.proxy)
    }
}
