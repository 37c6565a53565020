//! A character's last few moves, kept so that a correction can be explained and run again.

use crate::Unreadable;
use crate::compact::{decode, encode};
use serde::{Deserialize, Serialize};
use throng_movement::{Effect, Input, State, Vec3};
use throng_protocol::Reason;

/// A journal holds between one and two times this many moves.
const PAGE_MOVES: usize = 32;

/// The arguments of one call to the step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stride {
    /// None for a forced update.
    pub number: Option<u32>,
    pub input: Input,
    pub duration_us: u32,
    pub time_us: u64,
    pub effects: Box<[Effect]>,
}

/// Running `moves` from `state` ends where the authority did, bit for bit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replay {
    pub world_hash: u64,
    pub state: State,
    pub moves: Vec<Stride>,
}

impl Replay {
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        decode(bytes)
    }
}

/// What has gone wrong since owner and authority last agreed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Mishaps {
    pub(crate) lost_moves: u64,
    pub(crate) forced_us: u64,
    pub(crate) cut_us: u64,
}

#[derive(Default)]
struct Page {
    start: State,
    moves: Vec<Stride>,
}

#[derive(Default)]
pub(crate) struct Journal {
    older: Page,
    newer: Page,
    pub(crate) mishaps: Mishaps,
}

impl Journal {
    /// Notes a move that is about to run from `state`.
    pub(crate) fn note(&mut self, state: &State, stride: Stride) -> &Stride {
        if self.newer.moves.len() == PAGE_MOVES {
            std::mem::swap(&mut self.older, &mut self.newer);
            self.newer.moves.clear();
        }
        if self.newer.moves.is_empty() {
            self.newer.start.clone_from(state);
        }
        self.newer.moves.push_mut(stride)
    }

    /// Call it when something other than a move has changed the state.
    pub(crate) fn forget_moves(&mut self) {
        self.older.moves.clear();
        self.newer.moves.clear();
    }

    pub(crate) fn replay(&self, world_hash: u64) -> Option<Replay> {
        let pages = [&self.older, &self.newer];
        let state = pages
            .iter()
            .find(|page| !page.moves.is_empty())?
            .start
            .clone();
        Some(Replay {
            world_hash,
            state,
            moves: pages.iter().flat_map(|page| &page.moves).cloned().collect(),
        })
    }
}

/// One correction.
#[derive(Debug, PartialEq)]
pub struct Incident {
    pub character: u64,
    pub reason: Reason,
    /// Where the owner said that its feet were, or where they were before a relocation.
    pub from: Vec3,
    pub to: Vec3,
    /// Kept for a large one.
    pub replay: Option<Replay>,
    pub(crate) mishaps: Mishaps,
}

impl Incident {
    pub fn explanation(&self) -> String {
        let Mishaps {
            lost_moves,
            forced_us,
            cut_us,
        } = self.mishaps;
        // A character that has just changed zone has brought its reason along, but no figures.
        let figure = |count: u64, unit: &str| {
            if count > 0 {
                format!(" ({count}{unit})")
            } else {
                String::new()
            }
        };
        let mismatch = |what: &str| {
            format!(
                "Mismatch: the same moves gave the client another {what}, and no move was lost or cut. \
                 The client changes its own state, or runs other movement code."
            )
        };
        match self.reason {
            Reason::Loss => format!(
                "Loss: moves never arrived in any packet{}, so the server ran the next one's input for their time.",
                figure(lost_moves, " of them")
            ),
            Reason::ForcedUpdate => format!(
                "Forced update: the client was silent, so the server moved the character on without input{}.",
                figure(forced_us / 1000, " ms")
            ),
            Reason::Budget => format!(
                "Budget: the client's moves covered more time than had passed, so the server cut them short{}. \
                 Its clock runs fast, or its packets came in a burst.",
                figure(cut_us / 1000, " ms")
            ),
            Reason::Effect => {
                "Effect: the server applied an effect before the client had heard of it.".into()
            }
            Reason::Forced => {
                "Forced: the game, or `failed_check_share`, asked for a correction.".into()
            }
            Reason::Teleport => "Teleport: the game moved the character.".into(),
            Reason::Respawn => "Respawn: the character had left the world.".into(),
            Reason::Velocity => mismatch("velocity"),
            Reason::Mode => mismatch("movement mode"),
            _ => mismatch("position"),
        }
    }
}
