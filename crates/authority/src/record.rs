//! A character's whole state, as it is handed between zones and stored.

use crate::Course;
use crate::budget::Budget;
use crate::conduct::Conduct;
use crate::verdict::Verdicts;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use throng_movement::State;
use throng_protocol::{Looks, Realm, Scheduled};

/// The first byte of every record, arrival and order.
const FORMAT_VERSION: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it has format version {0}, and this build reads version {FORMAT_VERSION}")]
    Version(u8),
    #[error("it is truncated or corrupt")]
    Corrupt,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastMove {
    pub(crate) number: u32,
    /// The owner's clock as far as it has been accounted for, forced time included.
    pub(crate) clock_us: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) state: State,
    /// The login that the rest belongs to. Another keeps only the place, cooldowns, speed changes and errands.
    pub(crate) login: u64,
    /// The connection whose session times it holds.
    pub(crate) connection: u64,
    /// The world time at which its last input was applied.
    pub(crate) heard_at_us: u64,
    pub(crate) last_move: Option<LastMove>,
    pub(crate) budget: Budget,
    /// How long the present run of forced updates has lasted.
    pub(crate) forced_us: u64,
    /// Time that the owner has let pass unsimulated during its present fall.
    pub(crate) hung_us: u64,
    /// Earliest first.
    pub(crate) effects: Vec<Scheduled>,
    /// For each effect, the session time at which it applies whatever the owner's clock says.
    pub(crate) effect_deadlines_us: Vec<u64>,
    pub(crate) verdicts: Verdicts,
    pub(crate) realm: Realm,
    pub(crate) looks: Looks,
    /// The errands that it has carried out lately, oldest first.
    pub(crate) errands: VecDeque<Done>,
    /// The triggers that it is in, by id.
    pub(crate) triggers: Vec<u16>,
    pub(crate) conduct: Conduct,
    pub(crate) course: Option<Box<Course>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Done {
    #[serde(with = "postcard::fixint::le")]
    pub(crate) errand: u64,
    pub(crate) unix_s: u32,
}

/// Replaces the contents of `out`.
pub(crate) fn encode(value: &impl Serialize, out: &mut Vec<u8>) {
    out.clear();
    postcard::to_io(&(FORMAT_VERSION, value), out).expect("a vector grows as needed");
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    match bytes.split_first() {
        Some((&FORMAT_VERSION, body)) => postcard::from_bytes(body).or(Err(Unreadable::Corrupt)),
        Some((&version, _)) => Err(Unreadable::Version(version)),
        None => Err(Unreadable::Corrupt),
    }
}
