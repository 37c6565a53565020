//! The authority over one character: it repeats the owner's moves, checks the result and corrects the owner.
//!
//! Budgets and silences are measured by when inputs reached the gateway, so a slow zone blames no client, and
//! replaying the same inputs on the same record gives the same character on any host.

mod budget;
mod character;
mod compact;
mod conduct;
mod course;
mod journal;
mod order;
mod record;
#[cfg(test)]
mod tests;
mod verdict;

pub use character::{Character, Finding, Moment, Tally};
pub use course::{Course, Goal};
pub use journal::{Incident, Replay, Stride};
pub use order::{Arrival, Change, Order};
pub use throng_rpc::stored::Unreadable;

/// What a game may want to hear of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Happening {
    Joined,
    /// This and the next have the id of a trigger.
    Entered(u16),
    Exited(u16),
    /// With whom it was chasing, or 0.
    Arrived {
        target: u64,
    },
    Landed {
        speed_m_s: f64,
    },
    Suspected(&'static str),
}
