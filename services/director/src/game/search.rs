//! Gathers hosts' answers to `Locate` until they are whole.
//!
//! Gateways say which hosts know where their characters are, and name a dead or silent one until its last character has
//! another. So the answers are whole once those hosts have all answered, and a search that meets a failure waits for
//! the failover.

use super::Game;
use std::collections::{BTreeMap, BTreeSet};
use throng_ownership::{Epoch, NodeId};
use throng_rpc::cluster::{LocateRequest, LocateResponse, Sighting};
use tonic::Status;

/// Outlasts an NPC's failover, and a dead gateway's stay in the list of members.
const PATIENCE_US: u64 = 5_000_000;

pub struct Search {
    /// What to ask every host next.
    pub request: LocateRequest,
    /// The hosts to wait for.
    pub authorities: BTreeSet<NodeId>,
    first_request: LocateRequest,
    allows_partial: bool,
    /// Whether stored NPCs had yet to return to their zones when the hosts were asked.
    is_early: bool,
    gives_up_at_us: u64,
    /// Those of the first round, once a second is needed.
    earlier: Option<Found>,
    /// Each host's first answer about the past, which it may have forgotten by the end of a failover.
    past: BTreeMap<NodeId, Vec<Sighting>>,
}

pub struct Found {
    pub sightings: Vec<Sighting>,
    pub is_partial: bool,
}

pub enum SearchStep {
    Done(Found),
    AskNow,
    /// Something is failing over. Ask again after a moment.
    AskLater,
}

fn character_of(sighting: &Sighting) -> u64 {
    sighting.ghost.as_ref().map_or(0, |ghost| ghost.character)
}

fn epoch_of(sighting: &Sighting) -> Option<Epoch> {
    sighting.ghost.as_ref()?.epoch
}

/// Those that were in a world before `time_us`, a time to rewind to, but have been sighted only after it.
fn without_a_past(sightings: &[Sighting], time_us: u64) -> BTreeSet<u64> {
    if time_us == 0 {
        return BTreeSet::new();
    }
    let is_successor =
        |sighting: &&Sighting| epoch_of(sighting).is_some_and(|epoch| epoch.follows_a_zone());
    let mut characters: BTreeSet<_> = sightings
        .iter()
        .filter(is_successor)
        .map(character_of)
        .collect();
    for earlier in sightings
        .iter()
        .filter(|sighting| sighting.time_us <= time_us)
    {
        characters.remove(&character_of(earlier));
    }
    characters
}

impl Game {
    /// The hosts that know where characters are.
    pub fn authorities(&self) -> BTreeSet<NodeId> {
        self.authorities.values().flatten().copied().collect()
    }

    pub fn begin_search(
        &self,
        now_us: u64,
        request: LocateRequest,
        allows_partial: bool,
    ) -> Search {
        Search {
            first_request: request.clone(),
            request,
            authorities: self.authorities(),
            allows_partial,
            is_early: self.awaits_stored_npcs(),
            gives_up_at_us: now_us + PATIENCE_US,
            earlier: None,
            past: BTreeMap::new(),
        }
    }

    /// Takes the answers to `search.request`, of the hosts that gave one.
    pub fn advance_search(
        &self,
        now_us: u64,
        search: &mut Search,
        answers: BTreeMap<NodeId, LocateResponse>,
    ) -> Result<SearchStep, Status> {
        let awaited = std::mem::replace(&mut search.authorities, self.authorities());
        let is_answered = awaited
            .union(&search.authorities)
            .all(|host| answers.contains_key(host));
        let was_early = std::mem::replace(&mut search.is_early, self.awaits_stored_npcs());
        let is_whole = is_answered && self.has_heard_all() && !was_early;
        let earlier = search.earlier.take();
        if !is_whole && !search.allows_partial {
            if now_us >= search.gives_up_at_us {
                let culprit = if is_answered && self.has_hosts {
                    "a gateway"
                } else {
                    "a zone host"
                };
                return Err(Status::unavailable(format!(
                    "{culprit} does not answer, so characters may be missing"
                )));
            }
            if search.request.time_us != 0 && earlier.is_none() {
                for (host, answer) in answers {
                    search.past.entry(host).or_insert(answer.sightings);
                }
            }
            search.request = search.first_request.clone();
            return Ok(SearchStep::AskLater);
        }
        let is_first_round = earlier.is_none();
        let mut found = earlier.unwrap_or(Found {
            sightings: Vec::new(),
            is_partial: false,
        });
        found.is_partial |= !is_whole;
        if is_first_round {
            found
                .sightings
                .extend(search.past.values().flatten().cloned());
        }
        let mut distant = Vec::new();
        for answer in answers.into_values() {
            found.sightings.extend(answer.sightings);
            distant.extend(answer.distant_sightings);
        }
        self.keep_the_unsighted(&mut distant, &found.sightings);
        let mut unsure: BTreeSet<_> = distant.iter().map(character_of).collect();
        unsure.extend(without_a_past(&found.sightings, search.request.time_us));
        for named in &search.request.characters {
            unsure.remove(named);
        }
        if is_first_round && !unsure.is_empty() {
            // Another host may have them outside the box. Asked by id, it will say so.
            unsure.extend(&search.request.characters);
            search.request = LocateRequest {
                characters: Vec::from_iter(unsure),
                min: None,
                max: None,
                ..search.request
            };
            search.earlier = Some(found);
            return Ok(SearchStep::AskNow);
        }
        found.sightings.extend(distant);
        Ok(SearchStep::Done(found))
    }

    /// Keeps those of characters that are still in a world, and of which `sightings` has none as new.
    fn keep_the_unsighted(&self, distant: &mut Vec<Sighting>, sightings: &[Sighting]) {
        if distant.is_empty() {
            return;
        }
        let mut newest = BTreeMap::new();
        for sighting in sightings {
            let epoch = newest.entry(character_of(sighting)).or_default();
            *epoch = epoch_of(sighting).max(*epoch);
        }
        distant.retain(|sighting| {
            let character = character_of(sighting);
            self.roll.living(character).is_some()
                && newest
                    .get(&character)
                    .is_none_or(|&epoch| epoch < epoch_of(sighting))
        });
    }
}
