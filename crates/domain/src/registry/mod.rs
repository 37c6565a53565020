//! The registry: the levels, worlds, objects and NPCs that the game has created, and what it has removed.
//!
//! Directors keep it in the store and pass it to gateways, which pass it to hosts and clients.
//! Every service holds a copy. The later version of an entry wins, so copies that have been given
//! the same entries agree, whatever the order.

mod entry;
mod level;
mod page;
mod replica;
mod tombstones;

pub use entry::{
    EntryBody, Erasure, NpcEntry, ObjectEntry, RegistryEntry, RegistryKey, WorldEntry,
};
pub use level::{LevelEntry, PastVersion, StagedVersion};
pub use page::{Bookmark, RegistryPage};
pub use replica::Registry;
pub use tombstones::{TOMBSTONE_LIFE, is_outdated, may_have_missed};
