//! This module converts the values that format 1 stored. `io::migration` reads and writes them.
//!
//! Format 1 stored numbers where format 2 stores names. A `Survey` collects the level hashes in the
//! store, `search` finds the settings behind each, and `History` then names each number.

pub(crate) mod convert;
pub(crate) mod format1;
mod history;
mod search;
mod survey;
mod values;

pub(crate) use history::History;
pub(crate) use survey::Survey;
pub(crate) use values::{migrated_entry, migrated_record};
