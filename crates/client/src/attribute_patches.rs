//! Puts the fragments of attribute patches together, and remembers which slots' attributes the
//! client must ask for.

use rustc_hash::FxHashMap;
use throng_protocol::{Fragment, SlotSet};

/// No patch is this long, even one that removes the most attributes and adds as many.
const MAX_PATCH_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct AttributePatches {
    partial: FxHashMap<u8, Vec<u8>>,
    lacking: SlotSet,
}

impl AttributePatches {
    pub(crate) fn lacking(&self) -> Option<SlotSet> {
        (!self.lacking.is_empty()).then_some(self.lacking)
    }

    /// Starts afresh for a slot that has been announced or emptied.
    pub(crate) fn reset(&mut self, slot: u8, is_lacking: bool) {
        self.partial.remove(&slot);
        self.lacking.set(slot, is_lacking);
    }

    /// Returns the patch that `fragment` completes. After a lost fragment, the zone starts again.
    pub(crate) fn add(&mut self, slot: u8, fragment: Fragment) -> Option<Vec<u8>> {
        let mut patch = self.partial.remove(&slot).unwrap_or_default();
        if fragment.offset == 0 {
            patch.clear();
        }
        if patch.len() != usize::from(fragment.offset) || patch.len() > MAX_PATCH_BYTES {
            return None;
        }
        patch.extend_from_slice(fragment.bytes);
        if !fragment.is_last {
            self.partial.insert(slot, patch);
            return None;
        }
        let replaces_all = patch.first() == Some(&1);
        if replaces_all {
            self.lacking.set(slot, false);
        }
        Some(patch)
    }
}
