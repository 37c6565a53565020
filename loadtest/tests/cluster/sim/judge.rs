//! The invariants of ownership, checked at every snapshot and every published frame.

use super::Cluster;
use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use throng_authority::Character;
use throng_movement::State;
use throng_ownership::{Epoch, NodeId, Record};
use throng_protocol::is_newer_u32;
use throng_replication::Frame;

/// How long two owners' frames may overlap. Scenes prefer the newer meanwhile.
const LEASE_US: u64 = 600_000;
const NPC_LEASE_US: u64 = 3_000_000;

struct Ownership {
    host: NodeId,
    sequence: u64,
    last_move: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Judge {
    /// The state in the newest record of each character.
    pub(crate) states: BTreeMap<u64, State>,
    ownerships: BTreeMap<(u64, Epoch), Ownership>,
    first_published_us: BTreeMap<(u64, Epoch), u64>,
    /// Several faults at once can keep a session from hearing of its successor for a while.
    pub(super) allows_rival_sessions: bool,
}

impl Judge {
    pub(super) fn published(&mut self, now_us: u64, frame: &Frame) {
        let (character, epoch, lease_us) = (
            frame.character,
            frame.epoch,
            if frame.appearance_ref().is_npc {
                NPC_LEASE_US
            } else {
                LEASE_US
            },
        );
        self.first_published_us
            .entry((character, epoch))
            .or_insert(now_us);
        let later = self
            .first_published_us
            .range((Excluded((character, epoch)), Unbounded));
        for (&(_, newer), &since_us) in later.take_while(|((other, _), _)| *other == character) {
            let is_excused = self.allows_rival_sessions
                && Epoch {
                    hop: epoch.hop,
                    ..newer
                } != epoch;
            assert!(
                is_excused || now_us <= since_us + lease_us,
                "a stale owner published {character}: {epoch:?} after {newer:?}"
            );
        }
    }
}

impl Cluster {
    /// Judges a snapshot's record, and keeps what it says with the player that plays the character.
    pub(super) fn note(&mut self, host: NodeId, record: &Record) {
        if self.setup.is_metered {
            return;
        }
        let (id, epoch, sequence) = (record.character, record.epoch(), record.sequence);
        let character = Character::attach(
            &self.definition.world,
            id,
            epoch.login,
            &record.state,
            &[],
            0,
        )
        .unwrap();
        let last_move = character.last_move();
        if let Some(before) = self.judge.ownerships.insert(
            (id, epoch),
            Ownership {
                host,
                sequence,
                last_move,
            },
        ) {
            assert_eq!(before.host, host, "{id} has two owners in {epoch:?}");
            let went_back = before
                .last_move
                .zip(last_move)
                .is_some_and(|(before, now)| is_newer_u32(before, now));
            assert!(
                before.sequence <= sequence && !went_back,
                "the moves of {id} were applied out of order"
            );
        }
        let is_newest = self
            .judge
            .ownerships
            .range((id, epoch)..)
            .nth(1)
            .is_none_or(|((other, _), _)| *other != id);
        self.judge
            .states
            .extend(is_newest.then(|| (id, character.state().clone())));
        for player in self
            .players
            .iter_mut()
            .filter(|player| is_newest && player.character == id)
        {
            player.authority = Some((last_move, character.state().clone()));
        }
    }

    /// How much of anything is left in any gateway or host.
    pub(crate) fn leftovers(&self) -> usize {
        let in_gateways = self
            .gateways
            .values()
            .map(|node| node.logic.footprint())
            .map(|(peers, sessions)| peers + sessions);
        in_gateways
            .chain(self.hosts.values().map(|node| node.logic.footprint()))
            .sum::<usize>()
            + self.footprint().0
    }
}
