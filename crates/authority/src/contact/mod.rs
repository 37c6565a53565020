//! The authority's side of contact between characters. An owner says whom it met in each move, and
//! `checks.rs` holds that against the recent poses in `history.rs`. NPCs meet the latest poses.

mod checks;
mod history;

pub use history::ContactHistory;
