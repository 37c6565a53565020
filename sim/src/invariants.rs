//! These checks run on every snapshot and every published frame: a character has one authority in
//! each epoch, its moves apply in order, and a replaced authority soon stops publishing it.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use throng_authority::Character;
use throng_domain::{CharacterId, Duration, Epoch, HostId, Record, WorldTime};
use throng_movement::{State, World};
use throng_protocol::is_newer_u32;
use throng_replication::PackedPose;

/// How long the frames of two authorities may overlap. Scenes prefer the newer meanwhile.
const PLAYER_OVERLAP: Duration = Duration::from_millis(350);
const NPC_OVERLAP: Duration = Duration::from_secs(3);
const BODY_OVERLAP: Duration = Duration::from_secs(14);

/// What the last snapshot of a character in one epoch said.
struct Authority {
    host: HostId,
    sequence: u64,
    last_move: Option<u32>,
}

pub(crate) struct Invariants {
    /// The state in the newest record of each character.
    pub(crate) states: BTreeMap<CharacterId, State>,
    authorities: BTreeMap<(CharacterId, Epoch), Authority>,
    first_published: BTreeMap<(CharacterId, Epoch), WorldTime>,
    allows_rival_sessions: bool,
}

impl Invariants {
    pub(crate) fn new(allows_rival_sessions: bool) -> Self {
        Self {
            states: BTreeMap::new(),
            authorities: BTreeMap::new(),
            first_published: BTreeMap::new(),
            allows_rival_sessions,
        }
    }

    pub(crate) fn check_published(&mut self, now: WorldTime, packed: &PackedPose) {
        let character = packed.character;
        let epoch = packed.epoch;
        let appearance = packed.appearance_without_attributes();
        let overlap = if appearance.body.is_some() {
            BODY_OVERLAP
        } else if appearance.is_npc {
            NPC_OVERLAP
        } else {
            PLAYER_OVERLAP
        };
        self.first_published
            .entry((character, epoch))
            .or_insert(now);
        let later = self
            .first_published
            .range((Excluded((character, epoch)), Unbounded));
        for (&(_, newer), &since) in later.take_while(|((other, _), _)| *other == character) {
            let is_excused = self.allows_rival_sessions && !newer.is_same_session(epoch);
            assert!(
                is_excused || now <= since + overlap,
                "a stale authority published {character}: {epoch:?} after {newer:?}"
            );
        }
    }

    /// Checks a snapshot's record. Returns the decoded character, unless it has a later epoch.
    pub(crate) fn check_record(
        &mut self,
        world: &World,
        host: HostId,
        record: &Record,
    ) -> Option<Character> {
        let id = record.character;
        let epoch = record.epoch;
        let character =
            Character::attach(world, id, epoch.login, &record.state, &[], WorldTime::ZERO).unwrap();
        let last_move = character.last_move();
        let authority = Authority {
            host,
            sequence: record.sequence,
            last_move,
        };
        if let Some(before) = self.authorities.insert((id, epoch), authority) {
            assert_eq!(before.host, host, "{id} has two authorities in {epoch:?}");
            let went_back = before
                .last_move
                .zip(last_move)
                .is_some_and(|(earlier, later)| is_newer_u32(earlier, later));
            assert!(
                before.sequence <= record.sequence && !went_back,
                "the moves of {id} were applied out of order"
            );
        }
        let next = self.authorities.range((id, epoch)..).nth(1);
        if next.is_some_and(|((other, _), _)| *other == id) {
            return None;
        }
        self.states.insert(id, character.state().clone());
        Some(character)
    }
}
