//! A character keeps its last few moves, so that a large correction can be run again offline.

use crate::encoding::{decode, encode};
use serde::{Deserialize, Serialize};
use throng_movement::{
    Cache, CharacterContacts, Effect, Input, State, StepArguments, StepEvents, World,
    step_among_others,
};
use throng_stored::Unreadable;

/// A full history holds between one and two pages of this many moves.
const PAGE_MOVES: usize = 32;

/// The arguments of one call to the movement step. The field names are keys in JSON files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplayMove {
    /// `None` for a forced update.
    pub number: Option<u32>,
    pub input: Input,
    pub duration_us: u32,
    pub time_us: u64,
    pub effects: Box<[Effect]>,
    /// Absent if it meets no other character.
    #[serde(default)]
    pub contacts: Option<Box<CharacterContacts>>,
}

impl ReplayMove {
    pub fn step(&self, world: &World, cache: &mut Cache, state: &mut State) -> StepEvents {
        let arguments = StepArguments {
            input: self.input,
            duration_us: self.duration_us,
            time_us: self.time_us,
            effects: &self.effects,
            contacts: self.contacts.as_deref().unwrap_or(&CharacterContacts::NONE),
        };
        step_among_others(world, cache, state, arguments)
    }
}

/// Running `moves` from `state` ends where the authority did, bit for bit. The field names are keys
/// in JSON files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    pub world_hash: u64,
    pub state: State,
    pub moves: Vec<ReplayMove>,
}

impl Replay {
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        decode(bytes)
    }
}

#[derive(Default)]
struct Page {
    start: State,
    moves: Vec<ReplayMove>,
}

/// The last moves, in two pages so that the state is copied only once a page.
#[derive(Default)]
pub(crate) struct MoveHistory {
    older: Page,
    newer: Page,
}

impl MoveHistory {
    /// Adds a move that is about to run from `state`.
    pub(crate) fn push(&mut self, state: &State, next: ReplayMove) -> &ReplayMove {
        if self.newer.moves.len() == PAGE_MOVES {
            std::mem::swap(&mut self.older, &mut self.newer);
            self.newer.moves.clear();
        }
        if self.newer.moves.is_empty() {
            self.newer.start.clone_from(state);
        }
        self.newer.moves.push_mut(next)
    }

    pub(crate) fn prefetch_next(&self) {
        let next = self.newer.moves.as_ptr_range().end;
        throng_domain::prefetch_range(next..next.wrapping_add(2));
    }

    /// Must be called when something other than a move has changed the state.
    pub(crate) fn clear(&mut self) {
        self.older.moves.clear();
        self.newer.moves.clear();
    }

    pub(crate) fn replay(&self, world_hash: u64) -> Option<Replay> {
        let pages = [&self.older, &self.newer];
        let first = pages.iter().find(|page| !page.moves.is_empty())?;
        Some(Replay {
            world_hash,
            state: first.start.clone(),
            moves: pages.iter().flat_map(|page| &page.moves).cloned().collect(),
        })
    }
}
