//! A character is *pinned* in a view if it is in the viewer's party, or within its own view range.
//! The view then keeps it at any distance, and ahead of all others.

use crate::packed_pose::PackedPose;
use std::collections::{BTreeMap, BTreeSet};

/// The entries of a scene that some view might pin.
#[derive(Default)]
pub(crate) struct Pinnable {
    by_party: BTreeSet<(u64, u32)>,
    view_ranges_cm: BTreeMap<u32, f32>,
}

impl Pinnable {
    /// Returns whether the character has a party or a view range.
    pub(crate) fn insert(&mut self, index: u32, packed: &PackedPose) -> bool {
        let appearance = packed.appearance_without_attributes();
        if appearance.party != 0 {
            self.by_party.insert((appearance.party, index));
        }
        if appearance.view_range_m != 0 {
            let range_cm = f32::from(appearance.view_range_m) * 100.0;
            self.view_ranges_cm.insert(index, range_cm);
        }
        appearance.party != 0 || appearance.view_range_m != 0
    }

    /// `packed` has the appearance with which the entry was inserted.
    pub(crate) fn remove(&mut self, index: u32, packed: &PackedPose) {
        let party = packed.appearance_without_attributes().party;
        self.by_party.remove(&(party, index));
        self.view_ranges_cm.remove(&index);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_party.is_empty() && self.view_ranges_cm.is_empty()
    }

    pub(crate) fn members_of(&self, party: u64) -> impl Iterator<Item = u32> {
        let members = self.by_party.range((party, 0)..=(party, u32::MAX));
        members.map(|&(_, index)| index)
    }

    /// Those with a view range that are not in `party`, each with that range.
    pub(crate) fn ranged_outside(&self, party: u64) -> impl Iterator<Item = (u32, f32)> {
        let ranged = self.view_ranges_cm.iter();
        ranged
            .filter(move |&(&index, _)| !self.by_party.contains(&(party, index)))
            .map(|(&index, &range_cm)| (index, range_cm))
    }
}
