//! A client's copies of its pages, which say who is in each slot.

use super::proxies::FarProxies;
use crate::event::Events;
use rustc_hash::FxHashMap;
use throng_netcode::{PageUpdate, Roster};
use throng_protocol::{Cell, Malformed, PAGE_SLOTS, RosterEntry, Stamp, read_page_poses};

/// Twice what a gateway chooses for one client.
const MAX_PAGES: usize = 2048;

struct Page {
    cell: Cell,
    edition: u8,
    /// Indices into [`FarProxies`].
    slots: [Option<u32>; PAGE_SLOTS],
}

impl Page {
    fn apply(&mut self, slot: u8, entry: RosterEntry, far: &mut FarProxies, events: &mut Events) {
        let held = &mut self.slots[usize::from(slot)];
        let left = match entry {
            RosterEntry::Assign {
                character,
                profile,
                status,
            } => {
                let index = far.acquire(character);
                far.describe(index, profile, status, events);
                held.replace(index)
            }
            RosterEntry::Animate(animation) => {
                if let Some(index) = *held {
                    far.animate(index, animation, events);
                }
                None
            }
            RosterEntry::Moved | RosterEntry::Gone => held.take(),
        };
        if let Some(index) = left {
            far.release(index, entry == RosterEntry::Gone);
        }
    }

    fn close(&self, far: &mut FarProxies) {
        for &index in self.slots.iter().flatten() {
            far.release(index, false);
        }
    }
}

/// By the gateway's numbers for them.
#[derive(Default)]
pub(super) struct Pages(FxHashMap<u16, Box<Page>>);

impl Pages {
    /// `present` is about the world time.
    pub(super) fn apply(
        &mut self,
        update: &PageUpdate,
        present: Stamp,
        far: &mut FarProxies,
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let (page, rosters) = match &update.roster {
            Roster::Closed => {
                self.close(update.page, far);
                return Ok(());
            }
            &Roster::Whole(mut roster) => {
                self.close(update.page, far);
                if self.0.len() == MAX_PAGES {
                    return Err(Malformed);
                }
                let page = Box::new(Page {
                    cell: Cell::take_from_roster(&mut roster)?,
                    edition: update.edition,
                    slots: [None; PAGE_SLOTS],
                });
                (self.0.entry(update.page).or_insert(page), &[roster][..])
            }
            Roster::Changes(rosters) => {
                // After a loss, the gateway sends what is missing once it hears of that.
                let Some(page) = self.0.get_mut(&update.page) else {
                    return Ok(());
                };
                let missing = usize::from(update.edition.wrapping_sub(page.edition));
                if !(1..=rosters.len()).contains(&missing) {
                    return Ok(());
                }
                page.edition = update.edition;
                (page, &rosters[rosters.len() - missing..])
            }
        };
        for roster in rosters {
            for (slot, entry) in RosterEntry::read_all(roster, present)? {
                page.apply(slot, entry, far, events);
            }
        }
        // Of several editions' poses for a slot, the earlier may be those of another character.
        let mut placed_slots = 0u64;
        for next in read_page_poses(update.poses, present)?.iter().rev() {
            if placed_slots >> next.slot & 1 == 0
                && let Some(index) = page.slots[usize::from(next.slot)]
            {
                placed_slots |= 1 << next.slot;
                let pose = next.pose.to_pose(page.cell, next.stamp);
                far.place(index, pose, next.pose.posture.is_carried);
            }
        }
        Ok(())
    }

    fn close(&mut self, number: u16, far: &mut FarProxies) {
        if let Some(page) = self.0.remove(&number) {
            page.close(far);
        }
    }

    pub(super) fn close_all(&mut self, far: &mut FarProxies) {
        for page in std::mem::take(&mut self.0).values() {
            page.close(far);
        }
    }
}
