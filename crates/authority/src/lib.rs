//! The authority over one character: it repeats the owner's moves, checks the result and corrects the owner.
//!
//! Budgets and silences are measured by when inputs reached the gateway, so a slow zone blames no client, and
//! replaying the same inputs on the same record gives the same character on any host.

mod budget;
mod character;
mod journal;
mod order;
mod record;
#[cfg(test)]
mod tests;
mod verdict;

pub use character::{Character, Finding, Moment, Tally};
pub use journal::{Incident, Replay, Stride};
pub use order::{Arrival, Order};
pub use record::Unreadable;
