//! A zone's own characters. Most ticks have nothing to do for an NPC, and pass it over without touching its memory.

use crate::resident::Resident;
use rustc_hash::FxHashMap;

struct Seat {
    /// The first tick that must look at it. Any change from outside brings that forward.
    due_tick: u64,
    resident: Box<Resident>,
}

impl Seat {
    fn disturb(&mut self) -> &mut Resident {
        self.due_tick = 0;
        &mut self.resident
    }
}

#[derive(Default)]
pub(super) struct Residents(FxHashMap<u64, Seat>);

impl Residents {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn get(&self, character: u64) -> Option<&Resident> {
        self.0.get(&character).map(|seat| &*seat.resident)
    }

    pub(super) fn get_mut(&mut self, character: u64) -> Option<&mut Resident> {
        self.0.get_mut(&character).map(Seat::disturb)
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Resident> {
        self.0.values_mut().map(Seat::disturb)
    }

    pub(super) fn insert(&mut self, resident: Resident) {
        self.0.insert(
            resident.id,
            Seat {
                due_tick: 0,
                resident: Box::new(resident),
            },
        );
    }

    pub(super) fn remove(&mut self, character: u64) -> Option<Box<Resident>> {
        self.0.remove(&character).map(|seat| seat.resident)
    }

    /// Each with the tick at which it is next due, for the caller to put off.
    pub(super) fn due(&mut self, tick: u64) -> impl Iterator<Item = (&mut Resident, &mut u64)> {
        self.0
            .values_mut()
            .filter(move |seat| seat.due_tick <= tick)
            .map(|seat| (&mut *seat.resident, &mut seat.due_tick))
    }

    /// Drops those that are due, and that `keep` rejects.
    pub(super) fn retain_due(&mut self, tick: u64, mut keep: impl FnMut(&mut Resident) -> bool) {
        self.0
            .retain(|_, seat| seat.due_tick > tick || keep(&mut seat.resident));
    }
}
