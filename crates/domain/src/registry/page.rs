//! The store hands out the registry in pages, in the order in which its entries changed.

use super::entry::RegistryEntry;
use crate::time::WorldTime;

/// How far a reader has got through the changes of the store's registry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// When the store's registry was first read. It is new whenever the store has lost entries.
    pub store_began_at: WorldTime,
    /// The number of the last change that has been read.
    pub change: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RegistryPage {
    pub entries: Vec<RegistryEntry>,
    /// Asks for the changes after this page.
    pub bookmark: Bookmark,
    /// The page reaches the store's newest change.
    pub is_last: bool,
}
